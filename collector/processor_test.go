package runfold

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor/processortest"
)

// What the binary cannot show from outside. e2e/collector has the rest.

func started(t *testing.T, next consumer.Traces, change func(*Config)) *tracesProcessor {
	config := defaultConfig()
	config.Plugin, config.Store = "../dist/runfold.wasm", "discard://"
	change(config)
	require.NoError(t, config.Validate())
	factory := NewFactory()
	processor, err := factory.CreateTraces(t.Context(), processortest.NewNopSettings(factory.Type()), config, next)
	require.NoError(t, err)
	require.NoError(t, processor.Shutdown(t.Context()), "a stop without a start")
	require.NoError(t, processor.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { _ = processor.Shutdown(context.Background()) })
	return processor.(*tracesProcessor)
}

// modelCall is a span of a run, which is its root if the id is 0.
func modelCall(trace, id byte, name string) ptrace.Traces {
	traces := ptrace.NewTraces()
	span := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.SetName(name)
	span.SetTraceID(pcommon.TraceID{1, trace})
	span.SetSpanID(pcommon.SpanID{1, id})
	if id != 0 {
		span.SetParentSpanID(pcommon.SpanID{1})
	}
	span.Attributes().PutStr("gen_ai.operation.name", "chat")
	span.Attributes().PutStr("gen_ai.input.messages", strings.Repeat("a", 2000))
	return traces
}

func TestConcurrentRequestsAndAStopLoseNothing(t *testing.T) {
	sink := new(consumertest.TracesSink)
	processor := started(t, sink, func(*Config) {})
	var senders sync.WaitGroup
	for trace := range byte(16) {
		senders.Go(func() {
			for id := range byte(50) {
				if err := processor.ConsumeTraces(t.Context(), modelCall(trace, id, "chat")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	require.NoError(t, processor.Shutdown(t.Context()))
	require.Equal(t, 16*50, sink.SpanCount())
	require.ErrorIs(t, processor.ConsumeTraces(t.Context(), modelCall(0, 1, "chat")), errStopped)
}

func TestOrdinaryTrafficIsPassedOnAsTheSameValue(t *testing.T) {
	traces := ptrace.NewTraces()
	traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty().SetName("GET /")
	traces.MarkReadOnly()
	var passed ptrace.Traces
	next, err := consumer.NewTraces(func(_ context.Context, traces ptrace.Traces) error { passed = traces; return nil })
	require.NoError(t, err)
	require.NoError(t, started(t, next, func(*Config) {}).ConsumeTraces(t.Context(), traces))
	require.True(t, passed == traces)
}

func TestHeldRootsAreBoundedAndTheirLossIsAnError(t *testing.T) {
	processor := started(t, consumertest.NewErr(errors.New("down")), func(config *Config) {
		config.MaxHeldMiB, config.ShutdownTimeout = 1, 100*time.Millisecond
	})
	require.NoError(t, processor.ConsumeTraces(t.Context(), modelCall(1, 0, strings.Repeat("x", mib))))
	err := processor.ConsumeTraces(t.Context(), modelCall(2, 0, "chat"))
	require.ErrorIs(t, err, errFull)
	require.False(t, consumererror.IsPermanent(err))
	require.ErrorContains(t, processor.Shutdown(t.Context()), "1 roots and summaries are lost")
}

func TestABatchThatCannotFitIsRefusedForGood(t *testing.T) {
	processor := started(t, consumertest.NewNop(), func(config *Config) { config.PluginMemoryMiB = 32 })
	err := processor.ConsumeTraces(t.Context(), modelCall(1, 1, strings.Repeat("x", 16*mib)))
	require.ErrorContains(t, err, "plugin_memory_mib")
	require.True(t, consumererror.IsPermanent(err))
}

func TestARequestSurvivesATrapDuringItsUploads(t *testing.T) {
	sink := new(consumertest.TracesSink)
	processor := started(t, sink, func(config *Config) { config.PluginMemoryMiB = 32 })
	batch, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(modelCall(1, 1, "chat"))
	require.NoError(t, err)
	open, _, err := processor.host.prepare(batch, "")
	require.NoError(t, err)

	_, _, err = processor.host.prepare(make([]byte, 32*mib), "")
	require.ErrorContains(t, err, "trapped")
	_, err = processor.host.commit(open, nil)
	require.ErrorIs(t, err, errReplaced, "the new instance must not be given the old one's ticket")
	committed, err := processor.pass(t.Context(), batch, "")
	require.NoError(t, err)
	require.Contains(t, string(committed.Batch), "gen_ai.input.messages.ref")
}
