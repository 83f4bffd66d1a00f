package collector

import (
	"testing"

	. "runfold/e2e/harness"
)

// outlastDecision returns once the sampler has decided on every trace that it had been sent: it
// decides in order of arrival, so that is when the ordinary span of a newer run comes out.
func outlastDecision(t *testing.T, c *collector, sink *Sink) {
	t.Helper()
	marker := c.agent(GRPC)
	marker.Begin().Query().End()
	marker.Flush()
	sink.WaitFor(marker.SentSpans())
}

func TestEveryAgentSpanPassesTheSamplerExactlyOnce(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink})
	agent, others := c.agent(GRPC), c.agent(HTTP)

	const ordinaryTraces = 2000
	for range ordinaryTraces {
		others.Ordinary()
	}
	others.Flush()
	long := agent.Begin().Query().Turns(1)
	short := agent.Begin().Query().Turns(2).End()
	// The sampler meets these on an ordinary span. It may keep one by chance, but not all five.
	var slowStarters []*Run
	for range 5 {
		slowStarters = append(slowStarters, agent.Begin().Query())
	}
	for range 3 {
		agent.Flush()
		outlastDecision(t, c, sink)
		long.Turns(1).Query()
	}
	dropped := 0
	for _, run := range slowStarters {
		if len(sink.Spans().OfTrace(run.Trace)) == 0 {
			dropped++
		}
		run.Turns(1).End()
	}
	long.Fail()
	agent.Flush()
	sink.WaitFor(agent.SentSpans().Where(isAgent))
	outlastDecision(t, c, sink)
	c.stop()

	got, sent := sink.Spans(), agent.SentSpans()
	if dropped == 0 {
		t.Error("the sampler dropped no run's trace before its first model call")
	}
	RequireOnce(t, got, sent.Where(isAgent))
	RequireOnce(t, got, sent.OfTrace(long.Trace))
	RequireOnce(t, got, sent.OfTrace(short.Trace))
	s3.RequireResolved(got)
	equal(t, "the long run's outcome", got.Totals()[long.Trace]["outcome"], "failed")
	for span, count := range got.Counts() {
		equal(t, "the count of "+span, count, 1)
	}
	if kept := len(got.Where(func(span Span) bool { return span.Name == "GET /orders" })); kept < 2 || kept > 60 {
		t.Errorf("%d of %d ordinary traces were kept, which is not about 1%%", kept, ordinaryTraces)
	}
}

func TestSummariesAndLateRootsPassTheSampler(t *testing.T) {
	t.Parallel()
	sink := StartSink(t)
	c := startCollector(t, setup{sink: sink, rules: "runs: {settle: 300ms, idle: 1s}\n"})
	agent := c.agent(HTTP)
	run := agent.Begin().Query()
	agent.Flush()
	outlastDecision(t, c, sink)

	run.Turns(1)
	agent.Flush()
	equal(t, "the outcome without a root", sink.WaitForTotals(run.Trace)["outcome"], "incomplete")
	run.End()
	agent.Flush()
	WaitUntil(t, "the late root's totals come", func() bool { return sink.WaitForTotals(run.Trace)["outcome"] == "completed" })
	sink.WaitFor(agent.SentSpans().Where(isAgent))
	c.stop()

	for span, count := range sink.Spans().Counts() {
		equal(t, "the count of "+span, count, 1)
	}
}
