package collector

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "runfold/e2e/harness"
)

const keepOnlyAnomalies = "payloads: {keep_percent: 0}\nruns: {settle: 300ms, grace: 1s}\n"

func TestRetentionInTheBucket(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink, rules: "payloads: {keep_percent: 30}\nruns: {settle: 300ms, grace: 1s}\n"})
	agent := c.agent(GRPC)
	const normal = 60
	for range normal {
		agent.Begin().End()
	}
	anomalous := []*Run{agent.Begin().Turns(1).Fail(), agent.Begin().ToolError().End()}
	agent.Flush()

	got := sink.WaitForSameTotals(Replay(t, c.rules, agent.Sent()))
	RequireOnce(t, got, agent.SentSpans())
	deleted := 0
	for trace, totals := range got.Totals() {
		if totals["payloads_kept"] == false {
			WaitUntil(t, "the payloads of "+trace+" are gone", func() bool { return len(s3.Keys("/payloads/", trace)) == 0 })
			deleted++
		}
	}
	if deleted < 20 || deleted == normal {
		t.Errorf("the payloads of %d of %d normal runs were deleted, which is not about 70%%", deleted, normal)
	}
	s3.RequireResolved(got.Where(func(span Span) bool { return got.Totals()[span.Trace]["payloads_kept"] == true }))
	for _, run := range anomalous {
		s3.RequireResolved(got.OfTrace(run.Trace))
		equal(t, "the number of keep marks", len(s3.Keys("agents/keep/"+run.Trace)), 1)
	}
	WaitUntil(t, "each run has its record", func() bool { return len(s3.Keys("agents/runs/")) == normal+len(anomalous) })
}

func TestADeletionThatFailsIsTriedAgain(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink, rules: "payloads: {keep_percent: 0}\n" + patientRules})
	agent := c.agent(GRPC)
	run := agent.Begin().Turns(1).End()
	agent.Flush()
	equal(t, "the number of payloads", len(s3.Keys("/payloads/", run.Trace)), 3)

	// The run closes at the stop, and its grace ends while the store is down.
	c.stop()
	s3.Stop()
	WriteFile(t, c.rules, keepOnlyAnomalies)
	c.start()
	c.WaitForOutput(`"key": "keep/`+run.Trace, 1)
	s3.Start()
	WaitUntil(t, "the payloads are gone", func() bool { return len(s3.Keys("/payloads/", run.Trace)) == 0 })
}

func TestTheStoreStopsAndStartsUnderLoad(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"inline", "hash_only", "retry"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s3, sink := StartS3(t), StartSink(t)
			c := startCollector(t, setup{s3: s3, sink: sink, overlay: "processors: {runfold: {store_timeout: 3s}}",
				rules: fmt.Sprintf("payloads: {on_store_error: %s}\n%s", mode, quickRules)})
			agents := []*Agent{c.agent(GRPC), c.agent(HTTP), c.agent(GRPC), c.agent(HTTP)}
			stopLoad := keepRunning(t, agents)
			moreIsStored := func() {
				before := len(sink.Spans().With("gen_ai.input.messages.ref"))
				WaitUntil(t, "payloads are stored", func() bool { return len(sink.Spans().With("gen_ai.input.messages.ref")) > before+20 })
			}
			moreIsStored()
			s3.Stop()
			WaitUntil(t, "the store has failed many times", func() bool { return c.metric("store_errors") > 30 })
			s3.Start()
			moreIsStored()
			stopLoad()

			var got, sent Spans
			for _, agent := range agents {
				got, sent = sink.WaitFor(agent.SentSpans()), append(sent, agent.SentSpans()...)
			}
			RequireOnce(t, got, sent)
			s3.RequireResolved(got)
			requireCostAddsUp(t, got, got)
			for trace, totals := range got.Totals() {
				equal(t, "the turns of "+trace, totals["turns"], int64(3))
			}
			inline := len(got.With("gen_ai.input.messages"))
			hashOnly := len(got.With("gen_ai.input.messages.hash")) - len(got.With("gen_ai.input.messages.ref"))
			equal(t, "whether prompts stayed inline", inline > 0, mode == "inline")
			equal(t, "whether prompts left only a hash", hashOnly > 0, mode == "hash_only")
			equal(t, "whether requests were refused", c.metric("refused_requests") > 0, mode == "retry")
			WaitUntil(t, "each run has its record", func() bool { return len(s3.Keys("agents/runs/")) == len(sent.Where(isRoot)) })
		})
	}
}

// keepRunning has each agent export one run after another, up to a bound, until it is told to stop.
func keepRunning(t *testing.T, agents []*Agent) (stop func()) {
	var stopped atomic.Bool
	var group sync.WaitGroup
	for _, agent := range agents {
		group.Go(func() {
			for runs := 0; runs < 1000 && !stopped.Load(); runs++ {
				agent.Begin().Turns(2).End()
				if err := agent.TryFlush(); err != nil {
					t.Error(err)
					return
				}
				time.Sleep(200 * time.Millisecond)
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		group.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func TestASlowUploadStallsNothingElse(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink})
	slow, other := c.agent(GRPC), c.agent(GRPC)
	s3.Process.Signal(syscall.SIGSTOP)
	run := slow.Begin().Turns(1).End()
	answered := flushing(t, slow)
	c.waitForMetric(1, "open_tickets")

	// Ordinary traffic, and a run with nothing to store, whose root leaves on a tick.
	for batch := range OrdinaryLoad(3) {
		equal(t, "the answer to ordinary traffic", Post(t, c.HTTP, batch, nil), http.StatusOK)
	}
	small := other.Begin().Model(10).Finish()
	other.Flush()
	sink.WaitForTotals(small.Trace)
	equal(t, "the open tickets", c.metric("open_tickets"), 1.0)
	equal(t, "the slow run's spans", len(sink.Spans().OfTrace(run.Trace)), 0)

	s3.Process.Signal(syscall.SIGCONT)
	answered()
	s3.RequireResolved(sink.WaitFor(slow.SentSpans()))
}

func TestAStoreThatHangsTimesOut(t *testing.T) {
	t.Parallel()
	s3, sink := StartS3(t), StartSink(t)
	c := startCollector(t, setup{s3: s3, sink: sink, overlay: "processors: {runfold: {store_timeout: 500ms}}"})
	s3.Process.Signal(syscall.SIGSTOP)
	agent := c.agent(HTTP)
	agent.Begin().Turns(40).End()
	agent.Flush()
	equal(t, "the number of prompts left inline", len(sink.WaitFor(agent.SentSpans()).With("gen_ai.input.messages")), 41)
}
