package runfold

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"runfold/collector/internal/plugin"
)

// A request starts over when its instance is replaced during its uploads, but only so often.
const maxAttempts = 3

var (
	errStopped = errors.New("the processor is not running")
	errFull    = errors.New("the roots and summaries not yet delivered fill max_held_mib")
)

// ConsumeTraces returns once the payloads are stored and the next consumer has the batch.
// Receivers tell the sender to retry on any error that is not marked permanent.
func (p *tracesProcessor) ConsumeTraces(ctx context.Context, traces ptrace.Traces) error {
	partition := partitionOf(ctx, p.config.MetadataKeys)
	committed, err := p.process(ctx, traces, partition)
	if err == nil && committed.Changed {
		traces, err = unmarshal(committed.Batch)
	}
	if err != nil {
		p.metrics.add(refusedRequests, 1)
		err = fmt.Errorf("runfold: %w", err)
		if refusal, refused := errors.AsType[*plugin.Refusal](err); refused && !refusal.Retryable {
			return permanent(err)
		}
		return err
	}
	if committed.Changed {
		p.resends.removeFrom(traces, partition)
		if traces.SpanCount() == 0 {
			return nil
		}
	}
	err = p.next.ConsumeTraces(ctx, traces)
	// A sender that has stopped waiting sends again too.
	if (err != nil || ctx.Err() != nil) && !consumererror.IsPermanent(err) {
		p.resends.expect(committed.Roots, partition)
	}
	return err
}

func (p *tracesProcessor) process(ctx context.Context, traces ptrace.Traces, partition string) (plugin.Committed, error) {
	p.serving.RLock()
	defer p.serving.RUnlock()
	if !p.running {
		return plugin.Committed{}, errStopped
	}
	if p.host.heldBytes() > int64(p.config.MaxHeldMiB)*mib {
		return plugin.Committed{}, errFull
	}
	batch, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
	if err != nil {
		return plugin.Committed{}, err
	}
	// It would trap at every retry, and take the open runs with it each time.
	if len(batch)/mib >= int(p.config.PluginMemoryMiB/2) {
		return plugin.Committed{}, &plugin.Refusal{Message: fmt.Sprintf("a batch of %d MiB is over half of plugin_memory_mib", len(batch)/mib)}
	}
	for attempt := 1; ; attempt++ {
		committed, err := p.pass(ctx, batch, partition)
		if !errors.Is(err, errReplaced) || attempt == maxAttempts {
			return committed, err
		}
	}
}

// pass takes a batch through both phases. The plugin is free for others between them.
func (p *tracesProcessor) pass(ctx context.Context, batch []byte, partition string) (plugin.Committed, error) {
	ticket, committed, err := p.host.prepare(batch, partition)
	if ticket == nil {
		return committed, err
	}
	stored, results := p.store.Save(ctx, ticket.Prepared)
	for n, job := range ticket.Jobs {
		p.host.report(ticket.owner, job, results[n])
	}
	if err := ctx.Err(); err != nil {
		p.host.abort(ticket)
		return plugin.Committed{}, err
	}
	return p.host.commit(ticket, stored)
}

// permanent answers with INVALID_ARGUMENT or 400, where the receivers' default is INTERNAL or 500.
func permanent(err error) error {
	return consumererror.NewPermanent(status.Error(codes.InvalidArgument, err.Error()))
}

func unmarshal(batch []byte) (ptrace.Traces, error) {
	return (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(batch)
}
