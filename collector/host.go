package runfold

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"runfold/collector/internal/plugin"
)

var errReplaced = errors.New("the plugin was replaced during the request")

// host owns the plugin's one instance and its waiting roots. It lets one call in at a time, does
// no I/O while it holds the lock, and replaces the instance after a trap or for a new plugin.
type host struct {
	storeURL string
	outbox   *outbox
	logger   *zap.Logger
	metrics  *metrics

	mutex        sync.Mutex
	plugin       *plugin.Plugin
	rules        []byte
	instance     *plugin.Instance // nil from a trap until a new one has started
	trappedAt    time.Time
	waiting      map[uint64]parcel
	waitingBytes atomic.Int64
}

// ticket is an open ticket, which only the instance that gave it knows.
type ticket struct {
	plugin.Prepared
	owner     *plugin.Instance
	partition string
}

func newHost(storeURL string, outbox *outbox, logger *zap.Logger, metrics *metrics) *host {
	return &host{storeURL: storeURL, outbox: outbox, logger: logger, metrics: metrics, waiting: map[uint64]parcel{}}
}

// with runs calls on the instance. After a trap the roots leave as they are, and the next call,
// at the latest a tick's, starts a new instance.
func (h *host) with(calls func(*plugin.Instance) error) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.instance == nil {
		if err := h.restart(); err != nil {
			h.logger.Error("The plugin could not be started again", zap.Error(err))
			return err
		}
	}
	err := calls(h.instance)
	if trap := h.instance.Trapped(); trap != nil {
		h.logger.Error("The plugin trapped. Waiting roots leave without totals, and open runs will be partial. If its memory is at plugin_memory_mib, raise that.",
			zap.Uint64("memory_mib", h.instance.MemoryBytes()/mib), zap.Int("roots", len(h.waiting)), zap.Error(trap))
		h.metrics.add(traps, 1)
		h.trappedAt = time.Now()
		h.releaseAll()
		h.setInstance(nil)
		return errors.New("the plugin trapped and starts again; send the request again")
	}
	return err
}

// withOwner is `with` for what belongs to one instance.
func (h *host) withOwner(owner *plugin.Instance, calls func() error) error {
	return h.with(func(instance *plugin.Instance) error {
		if instance != owner {
			return errReplaced
		}
		return calls()
	})
}

func (h *host) restart() error {
	instance, _, err := h.start(h.plugin, h.rules)
	if err == nil {
		h.setInstance(instance)
		// A trap here is seen by the call that follows.
		_ = instance.Crashed(h.trappedAt)
	}
	return err
}

func (h *host) start(compiled *plugin.Plugin, rules []byte) (*plugin.Instance, plugin.RulesInfo, error) {
	instance, err := compiled.Start(h.storeURL)
	if err != nil {
		return nil, plugin.RulesInfo{}, err
	}
	info, err := instance.Configure(rules)
	if err != nil {
		instance.Close()
		return nil, info, err
	}
	return instance, info, nil
}

func (h *host) setInstance(instance *plugin.Instance) {
	if h.instance != nil {
		if counters, err := h.instance.Counters(); err == nil {
			h.metrics.publish(counters)
		}
		h.instance.Close()
	}
	h.metrics.restartCounters()
	h.instance = instance
}

// install moves the open runs to a new plugin, which it owns unless it fails. It waits for no
// upload: the snapshot aborts the open tickets, and their requests start over.
func (h *host) install(compiled *plugin.Plugin, rules []byte) (plugin.RulesInfo, error) {
	instance, info, err := h.start(compiled, rules)
	if err != nil {
		return info, err
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.instance != nil {
		var snapshot []byte
		if snapshot, err = h.instance.Snapshot(); err == nil {
			err = instance.Restore(snapshot)
		}
	} else if h.plugin != nil {
		err = instance.Crashed(h.trappedAt)
	}
	if err != nil {
		instance.Close()
		return info, fmt.Errorf("it cannot take over the open runs: %w", err)
	}
	h.setInstance(instance)
	if h.plugin != nil {
		h.plugin.Close()
	}
	h.plugin, h.rules = compiled, rules
	return info, nil
}

// configure tries rules on a spare instance first, so that rules which trap lose no run.
func (h *host) configure(rules []byte) (plugin.RulesInfo, error) {
	spare, info, err := h.start(h.plugin, rules)
	if err != nil {
		return info, err
	}
	spare.Close()
	return info, h.with(func(instance *plugin.Instance) error {
		_, err := instance.Configure(rules)
		if err == nil {
			h.rules = rules
		}
		return err
	})
}

// resume begins where an earlier process left off, as far as that is known.
func (h *host) resume(saved savedState) error {
	for _, parcel := range saved.Undelivered {
		h.outbox.add(parcel)
	}
	begin := (*plugin.Instance).Crashed
	switch {
	case saved.Snapshot != nil:
		err := h.with(func(instance *plugin.Instance) error { return instance.Restore(saved.Snapshot) })
		if err == nil {
			h.logger.Info("Restored the open runs")
			return nil
		}
		h.logger.Error("Open runs were not restored, and will be partial", zap.Error(err))
	case saved.Lost:
		h.logger.Warn("The last stop saved no open runs; they will be partial")
	default:
		begin = (*plugin.Instance).StateLost
	}
	return h.with(func(instance *plugin.Instance) error { return begin(instance, time.Now()) })
}

// suspend returns the last snapshot, or nil after a trap.
func (h *host) suspend() (snapshot []byte) {
	_ = h.with(func(instance *plugin.Instance) (err error) {
		h.releaseAll()
		snapshot, err = instance.Snapshot()
		return err
	})
	return snapshot
}

func (h *host) close() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.setInstance(nil)
	if h.plugin != nil {
		h.plugin.Close()
	}
}

// prepare returns an open ticket or, when there is nothing to store, commits at once.
func (h *host) prepare(batch []byte, partition string) (open *ticket, committed plugin.Committed, err error) {
	err = h.with(func(instance *plugin.Instance) error {
		prepared, err := instance.Prepare(batch, partition, time.Now())
		if err != nil {
			return err
		}
		if open = (&ticket{prepared, instance, partition}); len(prepared.Payloads)+len(prepared.Jobs) == 0 {
			committed, err = h.commitLocked(open, nil)
			open = nil
		}
		return err
	})
	return open, committed, err
}

func (h *host) commit(open *ticket, stored []plugin.Stored) (committed plugin.Committed, err error) {
	err = h.withOwner(open.owner, func() (err error) {
		committed, err = h.commitLocked(open, stored)
		return err
	})
	return committed, err
}

func (h *host) commitLocked(open *ticket, stored []plugin.Stored) (plugin.Committed, error) {
	committed, err := open.owner.Commit(open.Ticket, stored, time.Now())
	for _, root := range committed.Roots {
		h.waitingBytes.Add(int64(len(root.Batch) - len(h.waiting[root.ID].Batch)))
		h.waiting[root.ID] = parcel{open.partition, root.Batch}
	}
	return committed, err
}

func (h *host) abort(open *ticket) {
	_ = h.withOwner(open.owner, func() error { return open.owner.Abort(open.Ticket, time.Now()) })
}

func (h *host) report(owner *plugin.Instance, job plugin.Job, result plugin.JobResult) {
	_ = h.withOwner(owner, func() error { return owner.Report(job.ID, result, time.Now()) })
}

// work asks what is due, puts the spans in the outbox and returns the jobs.
func (h *host) work(ask func(*plugin.Instance, time.Time) (plugin.Work, error)) (jobs []plugin.Job, owner *plugin.Instance, more bool) {
	_ = h.with(func(instance *plugin.Instance) error {
		work, err := ask(instance, time.Now())
		jobs, owner, more = work.Jobs, instance, work.More
		for _, delivery := range work.Deliveries {
			if delivery.Summary != nil {
				h.outbox.add(parcel{delivery.Partition, delivery.Summary})
			} else if root, held := h.waiting[delivery.Root]; held {
				stamped, err := instance.Stamp(root.Batch, delivery.Totals)
				if err != nil {
					h.logger.Error("A root leaves without its totals", zap.Error(err))
					stamped = root.Batch
				}
				h.release(delivery.Root, stamped)
			}
		}
		return err
	})
	return jobs, owner, more
}

func (h *host) release(id uint64, batch []byte) {
	root := h.waiting[id]
	h.outbox.add(parcel{root.Partition, batch})
	h.waitingBytes.Add(-int64(len(root.Batch)))
	delete(h.waiting, id)
}

func (h *host) releaseAll() {
	for id, root := range h.waiting {
		h.release(id, root.Batch)
	}
}

func (h *host) heldBytes() int64 { return h.waitingBytes.Load() + h.outbox.bytes.Load() }

func (h *host) publishCounters() {
	_ = h.with(func(instance *plugin.Instance) error {
		counters, err := instance.Counters()
		if err == nil {
			h.metrics.publish(append(counters,
				plugin.Counter{Series: pluginMemory, Value: instance.MemoryBytes()},
				plugin.Counter{Series: heldBytes, Value: uint64(h.heldBytes())},
				plugin.Counter{Series: undeliveredSpans, Value: uint64(h.outbox.spans.Load())},
			))
		}
		return err
	})
}
