package plugin

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// These tests check each layout of types.go against the built component.

const componentPath = "../../../dist/runfold.wasm"

var now = time.Unix(1_800_000_000, 0)

var compiled = sync.OnceValues(func() (*Plugin, error) {
	component, err := os.ReadFile(componentPath)
	if err != nil {
		return nil, err
	}
	return Compile(component, Options{MemoryMiB: 64, CacheDir: UserCacheDir()})
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, rules string) *Instance {
	instance := must(must(compiled()).Start("s3://traces/agents"))
	t.Cleanup(instance.Close)
	must(instance.Configure([]byte(rules)))
	return instance
}

// run is a model call with a text payload and a structured one, under a root that may be missing.
func run(trace byte, rootStatus ...ptrace.StatusCode) []byte {
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	add := func(id byte, operation string) ptrace.Span {
		span := spans.AppendEmpty()
		span.SetTraceID(pcommon.TraceID{trace})
		span.SetSpanID(pcommon.SpanID{id})
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(now))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(now))
		span.Attributes().PutStr("gen_ai.operation.name", operation)
		return span
	}
	call := add(2, "chat")
	call.SetParentSpanID(pcommon.SpanID{1})
	call.Attributes().PutStr("gen_ai.input.messages", strings.Repeat("a", 2000))
	call.Attributes().PutEmptySlice("gen_ai.output.messages").AppendEmpty().SetStr(strings.Repeat("b", 2000))
	for _, status := range rootStatus {
		add(1, "invoke_agent").Status().SetCode(status)
	}
	return must((&ptrace.ProtoMarshaler{}).MarshalTraces(traces))
}

func commit(instance *Instance, prepared Prepared, ok bool) (Committed, error) {
	var results []Stored
	for _, payload := range prepared.Payloads {
		results = append(results, Stored{ok, sha256.Sum256(payload.Body)})
	}
	return instance.Commit(prepared.Ticket, results, now)
}

func TestRulesAndTheirProblems(t *testing.T) {
	instance := start(t, "{}")
	info := must(instance.Configure([]byte(`{"version": "mine"}`)))
	require.Equal(t, "mine", info.Version)
	require.NotContains(t, []string{info.Hash, info.PricesVersion}, "")
	require.Regexp(t, `^\d+\.\d+\.\d+`, info.PluginVersion)

	_, err := instance.Configure([]byte(`{"anomalies": {"max_trns": 3}, "runs": {"setle": "1s"}}`))
	var problems Problems
	require.ErrorAs(t, err, &problems)
	require.Equal(t, []string{"anomalies", "max_trns"}, problems[0].Path)
	require.Contains(t, problems[0].Suggestion, "max_turns")
	require.NotEmpty(t, problems[len(problems)-1].Message)
}

func TestRunsFromPrepareToDelivery(t *testing.T) {
	instance := start(t, "{}")
	prepared := must(instance.Prepare(slices.Concat(run(1, ptrace.StatusCodeError), run(2, ptrace.StatusCodeError), run(3)), "acme", now))
	require.Len(t, prepared.Payloads, 6)
	require.Equal(t, strings.Repeat("a", 2000), string(prepared.Payloads[0].Body))
	require.JSONEq(t, `["`+strings.Repeat("b", 2000)+`"]`, string(prepared.Payloads[1].Body))
	require.Len(t, prepared.Jobs, 2)
	for _, job := range prepared.Jobs {
		require.Equal(t, Put, job.Action)
		require.Contains(t, job.Key, "/keep/0")
		require.NoError(t, instance.Report(job.ID, Done, now))
	}

	committed := must(commit(instance, prepared, true))
	last := prepared.Payloads[5]
	require.Contains(t, string(committed.Batch), fmt.Sprintf("s3://traces/agents/%s/%x.json", last.Folder, sha256.Sum256(last.Body)))
	require.Len(t, committed.Roots, 2)
	require.Contains(t, must(instance.Counters()), Counter{Series{Name: "waiting_roots", Gauge: true}, 2})

	successor := start(t, "{}")
	require.NoError(t, successor.Restore(must(instance.Snapshot())))
	drained := must(successor.Drain(now))
	require.Len(t, drained.Deliveries, 2)
	for _, root := range committed.Roots {
		delivery := drained.Deliveries[slices.IndexFunc(drained.Deliveries, func(d Delivery) bool { return d.Root == root.ID })]
		require.Equal(t, "acme", delivery.Partition)
		require.Contains(t, string(must(successor.Stamp(root.Batch, delivery.Totals))), "agent.run.outcome")
	}
	require.Contains(t, string(drained.Jobs[len(drained.Jobs)-1].Body), `"failed"`)
	require.Contains(t, must(successor.Counters()), Counter{Series{"runs", "outcome", "failed", false}, 2})

	idle := must(successor.Tick(now.Add(time.Hour)))
	require.Len(t, idle.Deliveries, 1)
	require.Contains(t, string(idle.Deliveries[0].Summary), "agent.run.summary")
}

func TestRefusalsSayWhetherToRetry(t *testing.T) {
	instance := start(t, `{"payloads": {"on_store_error": "retry"}}`)
	var refusal *Refusal
	_, err := commit(instance, must(instance.Prepare(run(1), "", now)), false)
	require.ErrorAs(t, err, &refusal)
	require.True(t, refusal.Retryable)

	_, err = instance.Prepare([]byte("\x0a\x7fcut short"), "", now)
	require.ErrorAs(t, err, &refusal)
	require.False(t, refusal.Retryable)
	require.NotEmpty(t, refusal.Message)
	require.ErrorAs(t, start(t, "{}").Restore([]byte("no snapshot")), &refusal)
}

func TestNoCallLeaksMemory(t *testing.T) {
	instance, batch := start(t, "{}"), run(1)
	round := func() {
		for range 500 {
			must(commit(instance, must(instance.Prepare(batch, "acme", now)), true))
			require.NoError(t, instance.Abort(must(instance.Prepare(batch, "acme", now)).Ticket, now))
			require.False(t, must(commit(instance, must(instance.Prepare(nil, "", now)), true)).Changed)
			must(instance.Tick(now))
			must(instance.Counters())
		}
	}
	round()
	warm := instance.MemoryBytes()
	round()
	require.Equal(t, warm, instance.MemoryBytes())
}

func TestTheMemoryCapTrapsForGood(t *testing.T) {
	instance := start(t, "{}")
	_, err := instance.Prepare(make([]byte, 64<<20), "", now)
	require.ErrorIs(t, err, instance.Trapped())
	require.Error(t, instance.StateLost(now))
}

func TestOtherFilesAreRefused(t *testing.T) {
	component := must(os.ReadFile(componentPath))
	for want, file := range map[string][]byte{
		"not a WebAssembly component": must(coreModule(component)),
		"cut short":                   component[:len(component)-1],
		"holds 0 core modules":        []byte(componentHeader),
		"not a runfold plugin":        []byte(componentHeader + "\x01\x08\x00asm\x01\x00\x00\x00"),
		`"drain" is missing`:          bytes.ReplaceAll(component, []byte("#drain"), []byte("#drown")),
	} {
		_, err := Compile(file, Options{MemoryMiB: 64})
		require.ErrorContains(t, err, want)
	}
}
