package collector

import (
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	. "runfold/e2e/harness"
)

// The other tests have one event each. Here they overlap, under runs that take several requests.
func TestOverlappingUpheavalsCostNothingTwiceAndLoseNoAnomalousPayload(t *testing.T) {
	t.Parallel()
	const rules = "payloads: {keep_percent: 0, on_store_error: retry}\nruns: {settle: 300ms, grace: 1s}\n"
	s3, sink, component := StartS3(t), StartSink(t), pluginBytes(t)
	plugin := WriteFile(t, filepath.Join(t.TempDir(), "runfold.wasm"), component)
	c := newCollector(t, setup{s3: s3, sink: sink, rules: rules}).
		configure("processors: {runfold: {plugin: %q, shutdown_timeout: 1s}}", plugin).start()

	agents := []*Agent{c.agent(GRPC), c.agent(GRPC), c.agent(GRPC), c.agent(GRPC)}
	var stopped atomic.Bool
	var senders sync.WaitGroup
	stop := func() { stopped.Store(true); senders.Wait() }
	t.Cleanup(stop)
	for _, agent := range agents {
		senders.Go(func() {
			for n := 0; n < 200 && !stopped.Load(); n++ {
				run := agent.Begin()
				second := []func() *Run{run.ToolError, run.Query}[n%2]
				for _, step := range []func() *Run{run.Query, second, run.End} {
					run.Turns(1)
					step()
					if err := agent.TryFlush(); err != nil {
						t.Error(err)
						return
					}
					time.Sleep(100 * time.Millisecond)
				}
			}
		})
	}
	moreArrives := func() {
		before := sink.Count.Load()
		WaitUntil(t, "more spans arrive", func() bool { return sink.Count.Load() > before+50 })
	}

	moreArrives()
	sink.Refuse.Store(true)
	WriteFile(t, plugin, component+customSection)
	c.WaitForOutput("Loaded the plugin", 2)
	c.stop().configure("processors: {runfold: {shutdown_timeout: 1m}}").start()
	sink.Refuse.Store(false)
	moreArrives()
	s3.Stop()
	WriteFile(t, c.rules, rules+"anomalies: {max_turns: 100}\n")
	c.WaitForOutput("Reloaded the rules", 1)
	c.stop().start()
	s3.Start()
	moreArrives()
	stop()

	var sent []ptrace.Traces
	for _, agent := range agents {
		sent = append(sent, agent.Sent()...)
	}
	sink.WaitFor(SpansOf(sent...).Where(isAgent))
	outlastGrace(t, c, s3)
	c.waitForMetric(0, "open_runs")
	c.stop()

	got, want := sink.Spans(), Replay(t, c.rules, sent)
	RequireOnce(t, got, want.Where(isAgent))
	requireCostAddsUp(t, got, want)
	gotTotals := got.Totals()
	for trace, totals := range want.Totals() {
		for _, name := range []string{"outcome", "turns", "cost_usd", "cost_complete", "anomalies"} {
			equal(t, name+" of "+trace, fmt.Sprint(gotTotals[trace][name]), fmt.Sprint(totals[name]))
		}
		if gotTotals[trace]["payloads_kept"] == true || totals["anomaly.tool_error"] == true {
			s3.RequireResolved(got.OfTrace(trace))
		}
	}
}
