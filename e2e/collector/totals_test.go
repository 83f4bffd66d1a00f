package collector

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	. "runfold/e2e/harness"
)

func TestTheSDKsRunsGetReplaysTotalsAndReferencesResolve(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink, rules: "version: 1.10\n" + quickRules})
	overGRPC, overHTTP := c.agent(GRPC), c.agent(HTTP)
	var answers []func()
	for _, agent := range []*Agent{overGRPC, overHTTP} {
		agent.Begin().Turns(3).End()
		agent.Begin().Turns(1).ToolError().Model(5_000_000).End()
		agent.Begin().Turns(2).Fail()
		answers = append(answers, flushing(t, agent))
	}
	for _, wait := range answers {
		wait()
	}

	want := Replay(t, c.rules, slices.Concat(overGRPC.Sent(), overHTTP.Sent()))
	got := sink.WaitForSameTotals(want)
	RequireOnce(t, got, want)
	RequireSamePayloads(t, got, want)
	s3.RequireResolved(got)
	WaitUntil(t, "each run has its record", func() bool { return len(s3.Keys("agents/runs/")) == 6 })

	var moved int64
	for _, payload := range got.Payloads() {
		moved += payload.Size
	}
	c.waitForMetric(4, "runs", `outcome="completed"`)
	c.waitForMetric(2, "runs", `outcome="failed"`)
	c.waitForMetric(2, "anomalies", `anomaly="tool_error"`)
	c.waitForMetric(float64(moved), "bytes_moved")
	c.waitForMetric(1, "rules", `rules_version="1.10"`)
	c.waitForMetric(0, "store_errors")
}

func TestUnpricedCallsAreCounted(t *testing.T) {
	t.Parallel()
	sink := StartSink(t)
	c := startCollector(t, setup{sink: sink})
	for batch := range AgentLoad(2, 1, 100) {
		batch.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).Attributes().PutStr("gen_ai.request.model", "in-house-7b")
		PostAll(t, c.HTTP, batch)
	}
	c.waitForMetric(2, "runs")
	c.waitForMetric(1, "unpriced_calls")
}

func TestCapturedFrameworksGetReplaysTotals(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink, rules: "runs: {settle: 2s, idle: 3s}\n"})
	batches := ReadTraces(t, filepath.Join(Path(t, "testdata/captures"), "*.jsonl"))
	PostAll(t, c.HTTP, batches...)

	want := Replay(t, c.rules, batches)
	got := sink.WaitForSameTotals(want)
	RequireSamePayloads(t, got, want)
	s3.RequireResolved(got)
}

func TestAFolderHoldsOnlyObjectsThatRestorePutsBack(t *testing.T) {
	t.Parallel()
	sink, folder := StartSink(t), filepath.Join(t.TempDir(), "my payloads")
	c := newCollector(t, setup{sink: sink}).configure("processors: {runfold: {store: %q}}", folder).start()
	agent := c.agent(GRPC)
	agent.Begin().Turns(2).ToolError().End()
	agent.Flush()
	got := sink.WaitFor(agent.SentSpans())
	c.stop()

	for _, payload := range got.Payloads() {
		reference, err := url.Parse(payload.Ref)
		Must(t, err)
		body, err := os.ReadFile(reference.Path)
		Must(t, err)
		equal(t, "the size of "+payload.Ref, int64(len(body)), payload.Size)
	}
	object := regexp.MustCompile(`/(payloads/.*/[0-9a-f]{64}\.json|runs/.*-[0-9a-f]+\.json|keep/[0-9a-f]{32})$`)
	Must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !object.MatchString(path) {
			t.Errorf("%s is no object", path)
		}
		return err
	}))
	requireRestored(t, nil, WriteTraces(t, sink.Batches()), folder, agent.SentSpans())
}

func TestTheCommandReadsAndWritesS3(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink})
	agent := c.agent(HTTP)
	agent.Begin().Turns(2).End()
	agent.Flush()
	sink.WaitFor(agent.SentSpans())
	requireRestored(t, s3.Env(), WriteTraces(t, sink.Batches()), s3.URL("agents"), agent.SentSpans())

	replayed := filepath.Join(t.TempDir(), "replayed.jsonl")
	Runfold(t, s3.Env(), "replay", WriteTraces(t, agent.Sent()), "--store", s3.URL("replays"), "--out", replayed)
	s3.RequireResolved(SpansOf(ReadTraces(t, replayed)...))
	requireRestored(t, s3.Env(), replayed, s3.URL("replays"), agent.SentSpans())
}

func requireRestored(t *testing.T, env []string, file, store string, original Spans) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "restored.jsonl")
	Runfold(t, env, "restore", file, "--store", store, "--out", out)
	restored := map[string]Span{}
	for _, span := range SpansOf(ReadTraces(t, out)...) {
		restored[span.Key()] = span
	}
	for _, span := range original {
		for key, value := range span.Attributes {
			if !reflect.DeepEqual(restored[span.Key()].Attributes[key], value) {
				t.Errorf("%s of %s did not return", key, span.Name)
			}
		}
	}
}

func TestRootsAndSummariesCarryTheirRequestsMetadata(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink, rules: "runs: {settle: 300ms, idle: 1s}\n", overlay: `
processors:
  runfold: {metadata_keys: [X-Scope-OrgID]}
  transform:
    trace_statements:
      - set(span.attributes["seen.tenant"], otelcol.client.metadata["x-scope-orgid"][0])
service: {pipelines: {traces: {processors: [runfold, transform]}}}`})
	tenants := map[string]string{}
	for tenant, agent := range map[string]*Agent{
		"acme":    NewAgent(t, GRPC, c.GRPC, map[string]string{"x-scope-orgid": "acme"}),
		"b&b=../": NewAgent(t, HTTP, c.HTTP, map[string]string{"X-Scope-OrgID": "b&b=../"}),
	} {
		tenants[agent.Begin().Turns(1).End().Trace] = tenant
		tenants[agent.Begin().Turns(1).Trace] = tenant
		agent.Flush()
	}

	for trace, tenant := range tenants {
		sink.WaitForTotals(trace)
		for _, span := range sink.Spans().OfTrace(trace) {
			equal(t, "the tenant of "+span.Name, span.Attributes["seen.tenant"], tenant)
		}
	}
	s3.RequireResolved(sink.Spans())
	folders := map[string]bool{}
	for _, key := range s3.Keys("/payloads/") {
		folders[regexp.MustCompile(`^agents/[0-9a-f]+/`).FindString(key)] = true
	}
	if len(folders) != 2 || folders[""] {
		t.Errorf("the two tenants' payloads are under %v", folders)
	}
}
