package collector

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "runfold/e2e/harness"
)

func isPartial(totals Totals) bool { return totals["anomaly.partial"] == true }

func TestARestartInTheMiddleOfRuns(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink, rules: patientRules})
	agent := c.agent(GRPC)
	open, settling := agent.Begin().Turns(2), agent.Begin().Turns(1).End()
	agent.Flush()
	c.stop()
	equal(t, "the runs with totals after the stop", len(sink.Spans().Totals()), 1)
	equal(t, "the drained root's outcome", sink.Spans().Totals()[settling.Trace]["outcome"], "completed")

	c.start()
	open.Turns(2).End()
	agent.Flush()
	c.stop()

	got := sink.Spans()
	Must(t, SameTotals(got, Replay(t, c.rules, agent.Sent())))
	RequireOnce(t, got, agent.SentSpans())
	requireCostAddsUp(t, got, got)
	equal(t, "the number of spans", len(got), len(agent.SentSpans()))
	s3.RequireResolved(got)
	equal(t, "the number of records", len(s3.Keys("agents/runs/")), 2)
}

func TestKillLosesOnlyTheRootsThenSettling(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink, rules: "payloads: {keep_percent: 0}\n" + patientRules})
	// An earlier clean stop leaves a snapshot that must not come back after the kill.
	agent := c.agent(HTTP)
	anomalous := agent.Begin().Turns(1)
	agent.Flush()
	c.stop().start()
	anomalous.ToolError()
	open, ended, settling := agent.Begin().Turns(2), agent.Begin().Turns(2), agent.Begin().Turns(1).Fail()
	agent.Flush()
	ended.End() // its root is still in the SDK's queue at the kill
	c.Kill()

	WriteFile(t, c.rules, keepOnlyAnomalies)
	c.start()
	anomalous.End()
	open.End()
	agent.Flush()
	for _, run := range []*Run{anomalous, open, ended} {
		totals := sink.WaitForTotals(run.Trace)
		equal(t, "whether a run that lost spans to the kill is partial", isPartial(totals), true)
		equal(t, "whether its cost is complete", totals["cost_complete"], false)
	}
	outlastGrace(t, c, s3)

	got, sent := sink.Spans(), agent.SentSpans()
	lost := sent.Where(func(span Span) bool { return got.Counts()[span.Key()] == 0 })
	if len(lost) != 1 || !isRoot(lost[0]) || lost[0].Trace != settling.Trace {
		t.Errorf("lost: %v", lost.Counts())
	}
	for _, run := range []*Run{anomalous, open, ended, settling} {
		s3.RequireResolved(got.OfTrace(run.Trace))
	}
}

// outlastGrace returns once a newer normal run's payloads have been deleted.
func outlastGrace(t *testing.T, c *collector, s3 *S3) {
	t.Helper()
	agent := c.agent(GRPC)
	run := agent.Begin().End()
	agent.Flush()
	WaitUntil(t, "a normal run's payloads are gone", func() bool { return len(s3.Keys("/payloads/", run.Trace)) == 0 })
}

func TestTheNextConsumerRefusesForAWhile(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink})
	sink.Refuse.Store(true)
	overGRPC, overHTTP := c.agent(GRPC), c.agent(HTTP)
	overGRPC.Begin().Turns(2).End()
	overHTTP.Begin().Turns(2).Fail()
	answers := []func(){flushing(t, overGRPC), flushing(t, overHTTP)}
	c.waitForMetric(2, "undelivered_spans")
	equal(t, "the answer", Post(t, c.HTTP, overHTTP.Sent()[0], nil), http.StatusServiceUnavailable)

	sink.Refuse.Store(false)
	for _, wait := range answers {
		wait()
	}
	want := Replay(t, c.rules, slices.Concat(overGRPC.Sent(), overHTTP.Sent()))
	sink.WaitForSameTotals(want)
	c.stop()
	RequireOnce(t, sink.Spans(), want)
	requireCostAddsUp(t, sink.Spans(), want)
	s3.RequireResolved(sink.Spans())
}

// requireCostAddsUp checks the sum that a budget would take: of every `cost_delta_usd` that arrived.
func requireCostAddsUp(t *testing.T, got, want Spans) {
	t.Helper()
	for trace, totals := range want.Totals() {
		var sum float64
		for _, span := range got.OfTrace(trace).With("agent.run.cost_delta_usd") {
			sum += span.Attributes["agent.run.cost_delta_usd"].(float64)
		}
		if cost := totals["cost_usd"].(float64); cost == 0 || math.Abs(sum-cost) > 1e-9 {
			t.Errorf("the deltas of %s add up to %v, want %v", trace, sum, cost)
		}
	}
}

func TestAResendAfterARestartCostsNothing(t *testing.T) {
	t.Parallel()
	sink := StartSink(t)
	c := startCollector(t, setup{sink: sink})
	agent := c.agent(HTTP)
	run := agent.Begin().Turns(2).End()
	agent.Flush()
	sink.WaitForTotals(run.Trace)
	c.stop().start()
	PostAll(t, c.HTTP, agent.Sent()...)
	c.waitForMetric(float64(len(agent.SentSpans())), "resent_spans")
	c.waitForMetric(0, "open_runs")
	c.stop()
	requireCostAddsUp(t, sink.Spans(), Replay(t, c.rules, agent.Sent()))
}

func TestAStopWhileTheNextConsumerRefusesLosesNoRoot(t *testing.T) {
	t.Parallel()
	sink := StartSink(t)
	c := startCollector(t, setup{sink: sink, rules: patientRules, overlay: "processors: {runfold: {shutdown_timeout: 1s}}"})
	agent := c.agent(GRPC)
	agent.Begin().Turns(1).End()
	agent.Flush()
	sink.Refuse.Store(true)
	refused := NewAgent(t, GRPC, StartSink(t).GRPC, nil) // the test does its sending and resending
	refused.Begin().Turns(1).End()
	refused.Flush()
	equal(t, "the answer", Post(t, c.HTTP, refused.Sent()[0], nil), http.StatusServiceUnavailable)
	c.stop()
	sink.Refuse.Store(false)

	c.start()
	PostAll(t, c.HTTP, refused.Sent()...)
	want := Replay(t, c.rules, slices.Concat(agent.Sent(), refused.Sent()))
	RequireOnce(t, sink.WaitForSameTotals(want), want)
	requireCostAddsUp(t, sink.Spans(), want)
}

func TestATrapLosesNoSpan(t *testing.T) {
	t.Parallel()
	sink := StartSink(t)
	c := startCollector(t, setup{sink: sink, rules: patientRules, overlay: "processors: {runfold: {plugin_memory_mib: 48}}"})
	agent := c.agent(GRPC)
	open, settling := agent.Begin().Turns(1), agent.Begin().Turns(1).End()
	agent.Flush()

	// The plugin has room for this batch, but not for a copy of it as well.
	for batch := range AgentLoad(1, 1, 100) {
		batch.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).SetName(strings.Repeat("x", 23<<20))
		equal(t, "the answer", Post(t, c.HTTP, batch, nil), http.StatusServiceUnavailable)
	}
	got := sink.WaitFor(agent.SentSpans())
	equal(t, "the totals of the root that was waiting", len(got.OfTrace(settling.Trace).Totals()), 0)
	c.waitForMetric(1, "traps")

	open.End()
	after := agent.Begin().Turns(1).End()
	agent.Flush()
	c.stop()
	RequireOnce(t, sink.Spans(), agent.SentSpans())
	equal(t, "whether the run that spans the trap is partial", isPartial(sink.WaitForTotals(open.Trace)), true)
	equal(t, "whether a later run is partial", isPartial(sink.WaitForTotals(after.Trace)), false)
}
