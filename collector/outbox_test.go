package runfold

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor/processortest"
)

func named(t *testing.T, partition, name string) parcel {
	traces := ptrace.NewTraces()
	traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty().SetName(name)
	batch, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
	require.NoError(t, err)
	return parcel{partition, batch}
}

func TestARefusalHoldsBackOnlyItsOwnSpans(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var mutex sync.Mutex
	var taken []string
	next, err := consumer.NewTraces(func(ctx context.Context, traces ptrace.Traces) error {
		var names []string
		removeSpans(traces, func(span ptrace.Span) bool { names = append(names, span.Name()); return false })
		if slices.Contains(client.FromContext(ctx).Metadata.Get("tenant"), "down") {
			return errors.New("try later")
		}
		if slices.Contains(names, "malformed") {
			return consumererror.NewPermanent(errors.New("never"))
		}
		mutex.Lock()
		defer mutex.Unlock()
		if taken = append(taken, names...); len(taken) == 2 {
			cancel()
		}
		return nil
	})
	require.NoError(t, err)
	settings := processortest.NewNopSettings(NewFactory().Type())
	metrics, err := newMetrics(settings)
	require.NoError(t, err)

	outbox, waiting := newOutbox(next, settings.Logger, metrics), named(t, "tenant=down", "waiting")
	outbox.add(waiting)
	for _, name := range []string{"before", "malformed", "after"} {
		outbox.add(named(t, "tenant=up", name))
	}
	require.Equal(t, []parcel{waiting}, outbox.stop(ctx))
	require.Equal(t, []string{"before", "after"}, taken)
	require.EqualValues(t, len(waiting.Batch), outbox.bytes.Load())
}
