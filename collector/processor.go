package runfold

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/processor"
	"go.uber.org/zap"

	"runfold/collector/internal/plugin"
	"runfold/collector/internal/store"
)

const tickInterval = 250 * time.Millisecond

// tracesProcessor is one pipeline's processor. This file has its life cycle, and request.go the
// way of a batch through it.
type tracesProcessor struct {
	settings processor.Settings
	config   *Config
	next     consumer.Traces

	metrics *metrics
	store   *store.Store
	state   *stateFile // nil without the `state` setting
	outbox  *outbox
	host    *host
	jobs    *jobRunner
	resends expectedResends

	// Each request holds `serving` for reading, so that a stop can wait for the open tickets.
	serving sync.RWMutex
	running bool

	loops     sync.WaitGroup
	stopLoops context.CancelFunc
}

func (p *tracesProcessor) Capabilities() consumer.Capabilities {
	return consumer.Capabilities{MutatesData: false}
}

func (p *tracesProcessor) Start(ctx context.Context, _ component.Host) (err error) {
	defer func() {
		if err != nil {
			p.release()
		}
	}()
	logger := p.settings.Logger
	if p.metrics, err = newMetrics(p.settings); err != nil {
		return err
	}
	if p.config.State != "" {
		if p.state, err = lockStateFile(p.config.State, p.settings.ID); err != nil {
			return fmt.Errorf("state: %w", err)
		}
	}
	location, err := store.ParseLocation(p.config.Store)
	if err == nil {
		p.store, err = store.Open(ctx, location, store.Options{
			Timeout:  p.config.StoreTimeout,
			Parallel: p.config.ParallelUploads,
			OnError: func(key string, err error) {
				logger.Warn("The store failed", zap.String("key", key), zap.Error(err))
			},
		})
	}
	if err != nil {
		return fmt.Errorf("store: %w", err)
	}
	p.outbox = newOutbox(p.next, logger, p.metrics)
	p.host = newHost(location.URL(), p.outbox, logger, p.metrics)
	files := newReloader(p.config, p.host, logger, p.metrics)
	if err := files.load(); err != nil {
		return err
	}
	// Last, so that a start that fails leaves the state for the next.
	if err := p.resume(); err != nil {
		return err
	}

	p.jobs = newJobRunner(p.store.Run, p.config.StoreTimeout)
	loopContext, stopLoops := context.WithCancel(context.Background())
	p.stopLoops = stopLoops
	p.loops.Go(func() { every(loopContext, tickInterval, p.tick) })
	p.loops.Go(func() { every(loopContext, pollInterval, files.poll) })
	p.serving.Lock()
	defer p.serving.Unlock()
	p.running = true
	return nil
}

func (p *tracesProcessor) resume() error {
	var saved savedState
	if p.state != nil {
		var err error
		if saved, err = p.state.take(p.settings.Logger); err != nil {
			return fmt.Errorf("state: %w", err)
		}
	}
	p.resends.roots = saved.Resends
	return p.host.resume(saved)
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
			do()
		}
	}
}

func (p *tracesProcessor) tick() {
	p.doWork((*plugin.Instance).Tick)
	p.host.publishCounters()
}

func (p *tracesProcessor) doWork(ask func(*plugin.Instance, time.Time) (plugin.Work, error)) {
	for more := true; more; {
		var jobs []plugin.Job
		var owner *plugin.Instance
		jobs, owner, more = p.host.work(ask)
		for _, job := range jobs {
			p.jobs.start(job, func(result plugin.JobResult) { p.host.report(owner, job, result) })
		}
	}
}

// Shutdown lets the waiting roots go and saves the rest. It closes no run.
func (p *tracesProcessor) Shutdown(ctx context.Context) error {
	p.serving.Lock()
	wasRunning := p.running
	p.running = false
	p.serving.Unlock()
	if !wasRunning {
		return nil
	}
	defer p.release()
	p.stopLoops()
	p.loops.Wait()

	ctx, cancel := context.WithTimeout(ctx, p.config.ShutdownTimeout)
	defer cancel()
	p.doWork((*plugin.Instance).Drain)
	p.jobs.stop(ctx)
	p.host.publishCounters()
	snapshot := p.host.suspend()
	undelivered := p.outbox.stop(ctx)

	var err error
	if p.state != nil {
		saved := savedState{Lost: snapshot == nil, Snapshot: snapshot, Undelivered: undelivered, Resends: p.resends.all()}
		if err = p.state.save(saved); err == nil {
			p.settings.Logger.Info("Saved the open runs", zap.Int("undelivered_spans", len(undelivered)))
			return nil
		}
		err = fmt.Errorf("state: %w", err)
	}
	if len(undelivered) > 0 {
		p.metrics.add(droppedSpans, int64(len(undelivered)))
		err = errors.Join(err, fmt.Errorf("%d roots and summaries are lost: the next consumer refused them, and no `state` was saved", len(undelivered)))
	}
	return err
}

// release frees whatever Start got as far as making.
func (p *tracesProcessor) release() {
	if p.host != nil {
		p.host.close()
	}
	if p.store != nil {
		_ = p.store.Close()
	}
	if p.state != nil {
		p.state.unlock()
	}
	if p.metrics != nil {
		p.metrics.close()
	}
}
