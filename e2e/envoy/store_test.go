package envoy

import (
	"bytes"
	"context"
	"net/http"
	"syscall"
	"testing"

	. "runfold/e2e/harness"
)

const deletingRules = "payloads: {keep_percent: 0}\nruns: {settle: 300ms, grace: 1s}\n"

func TestRetentionDeletesOnlyOrdinaryRunsPayloads(t *testing.T) {
	t.Parallel()
	e, s3, sink := rig(t, setup{rules: deletingRules})
	agent := e.agent(GRPC, nil)
	kept := []*Run{agent.Begin().Turns(2).ToolError().End(), agent.Begin().Turns(2).Fail()}
	deleted := []*Run{agent.Begin().Turns(3).End(), agent.Begin().End()}
	agent.Flush()

	e.waitFor("segments_deleted", len(deleted))
	RequireOnce(t, sink.WaitFor(agent.SentSpans()), agent.SentSpans())
	for _, run := range deleted {
		equal(t, "the number of an ordinary run's payloads", len(s3.Keys("payloads/", run.Trace)), 0)
		equal(t, "the number of its records", len(s3.Keys("runs/", run.Trace)), 1)
	}
	for _, run := range kept {
		s3.RequireResolved(sink.Spans().OfTrace(run.Trace))
		equal(t, "the number of an anomalous run's marks", len(s3.Keys("keep/", run.Trace)), 1)
	}
	e.waitFor("store_calls_failed", 0)
}

func TestAFolderOfSeveralPagesIsDeleted(t *testing.T) {
	t.Parallel()
	e, s3, _ := rig(t, setup{rules: deletingRules + "anomalies: {max_turns: 2000}\n"})
	agent := e.agent(GRPC, nil)
	run := agent.Begin()
	for range 11 {
		for range 100 {
			run.Model(1100)
		}
		agent.Flush()
	}
	equal(t, "the number of payloads", len(s3.Keys("payloads/")), 1100)
	run.Finish()
	agent.Flush()
	e.waitFor("segments_deleted", 1)
	equal(t, "the number of payloads", len(s3.Keys("payloads/")), 0)
}

func TestAnAnomalyThatAnotherEnvoySawKeepsThePayloads(t *testing.T) {
	t.Parallel()
	e, s3, sink := rig(t, setup{rules: deletingRules})
	other := start(t, setup{store: s3.Address, rules: deletingRules}, StartSink(t))
	agent := NewAgent(t, GRPC, StartSink(t).GRPC, nil)
	run := agent.Begin().ToolError()
	agent.Flush()
	run.Turns(2).End()
	agent.Flush()
	PostAll(t, other.HTTP, agent.Sent()[0])
	PostAll(t, e.HTTP, agent.Sent()[1])

	WaitUntil(t, "the run says that its payloads are kept", func() bool { return sink.WaitForTotals(run.Trace)["payloads_kept"] == true })
	s3.RequireResolved(sink.Spans())
}

func TestTheStoreDown(t *testing.T) {
	t.Parallel()
	e, s3, sink := rig(t, setup{})
	const content = "gen_ai.input.messages"
	s3.Stop()
	for _, mode := range []string{"inline", "hash_only"} {
		e.rules = quickRules + "payloads: {on_store_error: " + mode + "}\n"
		e.reload()
		agent := e.agent(HTTP, nil)
		run := agent.Begin().Turns(1).End()
		agent.Flush()
		equal(t, "the turns", sink.WaitForTotals(run.Trace)["turns"], any(int64(2)))
		spans := sink.Spans().OfTrace(run.Trace)
		equal(t, "the number of references", len(spans.With(content+".ref")), 0)
		equal(t, "whether content is inline", len(spans.With(content)) > 0, mode == "inline")
		equal(t, "whether hashes are left", len(spans.With(content+".hash")) > 0, mode == "hash_only")
	}

	e.rules = quickRules + "payloads: {on_store_error: retry}\n"
	e.reload()
	before := sink.Count.Load()
	agents := []*Agent{e.agent(GRPC, nil), e.agent(HTTP, nil)}
	var waits []func()
	var runs []*Run
	for _, agent := range agents {
		runs = append(runs, agent.Begin().Turns(2).ToolError().End())
		waits = append(waits, flushing(t, agent))
	}
	WaitUntil(t, "the senders are told to retry", func() bool { return e.stat("wasmcustom.runfold.requests_refused") >= 4 })
	equal(t, "the number of spans that went on", sink.Count.Load(), before)
	contains(t, e.Output(), "store_calls_failed")

	s3.Start()
	for n, agent := range agents {
		waits[n]()
		got := sink.WaitFor(agent.SentSpans()).OfTrace(runs[n].Trace)
		RequireOnce(t, got, agent.SentSpans())
		Must(t, SameTotals(got, e.replay(agent.Sent())))
		s3.RequireResolved(got)
	}
	WaitUntil(t, "the records and marks that failed are written", func() bool { return len(s3.Keys("runs/")) == 4 && len(s3.Keys("keep/")) == 2 })
}

func TestADeletionThatFailedIsTriedAgain(t *testing.T) {
	t.Parallel()
	e, s3, _ := rig(t, setup{rules: "payloads: {keep_percent: 0}\n" + quickRules})
	agent := e.agent(GRPC, nil)
	oneRun(agent)
	agent.Flush()
	WaitUntil(t, "the run has its record", func() bool { return len(s3.Keys("runs/")) == 1 })
	s3.Stop()
	e.rules = deletingRules
	e.reload()
	e.waitForSome("store_errors")
	s3.Start()
	e.waitFor("segments_deleted", 1)
	equal(t, "the number of payloads", len(s3.Keys("payloads/")), 0)
}

func TestAStoreThatHangsStallsNoOtherTraffic(t *testing.T) {
	t.Parallel()
	e, s3, sink := rig(t, setup{rules: quickRules + "payloads: {on_store_error: retry}\n"})
	s3.Process.Signal(syscall.SIGSTOP)
	agent := e.agent(GRPC, nil)
	run := agent.Begin().Turns(2).End()
	wait := flushing(t, agent)

	ctx, hangUp := context.WithCancel(t.Context())
	impatient, err := http.NewRequestWithContext(ctx, "POST", "http://"+e.HTTP+"/v1/traces", bytes.NewReader(encoded(t, recorded(t, oneRun), protobufType)))
	Must(t, err)
	impatient.Header.Set("Content-Type", protobufType)
	go http.DefaultClient.Do(impatient)
	e.waitFor("open_tickets", 2)
	hangUp()
	e.waitFor("open_tickets", 1)

	ordinary := recorded(t, func(agent *Agent) { agent.Ordinary() })
	PostAll(t, e.HTTP, ordinary)
	equal(t, "the number of spans that went on", int(sink.Count.Load()), ordinary.SpanCount())
	// The held request outlasts a change of rules, and a change back.
	for _, rules := range []string{e.rules + "version: second\n", e.rules} {
		e.rules = rules
		e.reload()
	}

	s3.Process.Signal(syscall.SIGCONT)
	wait()
	s3.RequireResolved(sink.WaitFor(agent.SentSpans()).OfTrace(run.Trace))
	equal(t, "the rules' version", sink.WaitForTotals(run.Trace)["rules_version"], "default")
	e.waitFor("requests_refused", 0)

	e.storeTimeout = "200ms"
	e.reload()
	s3.Process.Signal(syscall.SIGSTOP)
	equal(t, "the status after store.timeout", Post(t, e.HTTP, recorded(t, oneRun), nil), 503)
}
