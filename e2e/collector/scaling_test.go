package collector

import (
	"testing"

	. "runfold/e2e/harness"
)

func TestTwoCollectorsBehindTheBalancerGiveTheTotalsOfOne(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	first, second := startCollector(t, setup{s3: s3, sink: sink}), startCollector(t, setup{s3: s3, sink: sink})
	balancer := listening(t, "dist/otelcol-balancer", "examples/collector/balancer.yaml").
		configure("exporters: {load_balancing: {resolver: {static: {hostnames: [%q, %q]}}}}", first.GRPC, second.GRPC).start()

	agent := balancer.agent(GRPC)
	runs := make([]*Run, 30)
	for n := range runs {
		runs[n] = agent.Begin().Turns(1)
	}
	agent.Flush()
	for _, run := range runs[1:] {
		run.End()
	}
	runs[0].Fail()
	agent.Flush()

	got := sink.WaitForSameTotals(Replay(t, first.rules, agent.Sent()))
	RequireOnce(t, got, agent.SentSpans())
	s3.RequireResolved(got)
	WaitUntil(t, "each Collector has counted some of the runs", func() bool {
		return first.metric("runs") > 0 && second.metric("runs") > 0
	})
}

func TestARunSplitBetweenTwoKeepsItsPayloadsIfEitherHalfIsAnomalous(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	both := setup{s3: s3, sink: sink, rules: keepOnlyAnomalies}
	withRoot, without := startCollector(t, both), startCollector(t, both)

	// The SDK exports elsewhere, and the test deals its batches out.
	agent := NewAgent(t, GRPC, StartSink(t).GRPC, nil)
	toolFails, rootFails := agent.Begin().Turns(1).ToolError(), agent.Begin().Turns(1)
	agent.Flush()
	toolFails.End()
	rootFails.Turns(1).Fail()
	agent.Flush()
	PostAll(t, without.HTTP, agent.Sent()[0])
	PostAll(t, withRoot.HTTP, agent.Sent()[1])

	got := sink.WaitFor(agent.SentSpans())
	outlastGrace(t, withRoot, s3)
	outlastGrace(t, without, s3)
	s3.RequireResolved(got)
}
