package envoy

import (
	"path/filepath"
	"slices"
	"testing"

	. "runfold/e2e/harness"
)

func TestTheSDKsRunsGetReplaysTotalsAndHashes(t *testing.T) {
	t.Parallel()
	// Envoy's YAML reader hands fractions over as text.
	e, s3, sink := rig(t, setup{rules: quickRules + "anomalies: {max_cost_usd: 0.0008}\n"})
	overGRPC, overHTTP := e.agent(GRPC, nil), e.agent(HTTP, nil)
	for _, agent := range []*Agent{overGRPC, overHTTP} {
		long := agent.Begin().Turns(3)
		agent.Flush()
		agent.Begin().Turns(1).ToolError().Query().End()
		agent.Begin().Turns(2).Fail()
		agent.Ordinary()
		agent.Flush()
		long.Model(4000)
		agent.Flush()
		long.Finish()
		agent.Flush()
	}

	want := e.replay(slices.Concat(overGRPC.Sent(), overHTTP.Sent()))
	got := sink.WaitForSameTotals(want)
	RequireOnce(t, got, want)
	RequireSamePayloads(t, got, want)
	s3.RequireResolved(got)
	WaitUntil(t, "each run has its record", func() bool { return len(s3.Keys("agents/runs/")) == 6 })

	moved := 0
	for _, payload := range got.Payloads() {
		moved += int(payload.Size)
	}
	for name, value := range map[string]int{
		"runs.outcome.completed": 4, "runs.outcome.failed": 2, "anomalies.anomaly.high_cost": 2,
		"bytes_moved": moved, "spans": len(want), "store_errors": 0, "held_spans": 0, "open_tickets": 0,
	} {
		e.waitFor(name, value)
	}
	contains(t, e.adminPage("/stats/prometheus"), `runfold_runs{outcome="failed"} 2`)
}

func TestCapturedFrameworksGetReplaysTotalsAndHashes(t *testing.T) {
	t.Parallel()
	e, s3, sink := rig(t, setup{rules: "runs: {settle: 2s, idle: 4s}\n"})
	batches := ReadTraces(t, filepath.Join(Path(t, "testdata/captures"), "*.jsonl"))
	PostAll(t, e.HTTP, batches...)

	want := e.replay(batches)
	got := sink.WaitForSameTotals(want)
	RequireSamePayloads(t, got, want)
	s3.RequireResolved(got)
}

func TestLargeRequests(t *testing.T) {
	t.Parallel()
	e, s3, sink := rig(t, setup{})
	var sent Spans
	for _, protocol := range []Protocol{GRPC, HTTP} {
		agent := e.agent(protocol, nil)
		agent.Begin().Model(10_000_000).End()
		agent.Flush()
		sent = append(sent, agent.SentSpans()...)
	}
	// Uncompressed, and past Envoy's default buffers for HTTP/1.1 and for HTTP/2.
	overHTTP := recorded(t, func(agent *Agent) { agent.Begin().Turns(100).Model(10_000_000).End() })
	PostAll(t, e.HTTP, overHTTP)
	overGRPC := recorded(t, func(agent *Agent) { agent.Begin().Model(10_000_000).Model(10_000_000).End() })
	Must(t, export(t, e.GRPC, overGRPC))

	got := sink.WaitFor(append(sent, SpansOf(overHTTP, overGRPC)...))
	s3.RequireResolved(got)
	large := 0
	for _, payload := range got.Payloads() {
		if payload.Size >= 10_000_000 {
			large++
		}
	}
	equal(t, "the number of 10 MB payloads", large, 5)
}

func TestRootsAndSummariesCarryTheirTenantInEachProtocol(t *testing.T) {
	t.Parallel()
	e, s3, sink := rig(t, setup{rules: "runs: {settle: 300ms, idle: 1s}\n"})
	for protocol, cluster := range map[string]string{"grpc": "backend_grpc", "http/json": "backend_http"} {
		e.settings = []string{
			"cluster: backend_http", "cluster: " + cluster,
			"protocol: http/protobuf", "protocol: " + protocol + "\n              headers: {x-api-key: ours}",
		}
		e.reload()
		for _, tenant := range []string{"acme", "a&b=c d"} {
			agent := e.agent(GRPC, map[string]string{"X-Scope-OrgID": tenant})
			ended, rootless := agent.Begin().Turns(1).End(), agent.Begin().Turns(1)
			agent.Flush()
			for run, outcome := range map[*Run]any{ended: "completed", rootless: "incomplete"} {
				equal(t, "the outcome", sink.WaitForTotals(run.Trace)["outcome"], outcome)
				headers := sink.Spans().OfTrace(run.Trace).With("agent.run.outcome")[0].Headers
				equal(t, "the tenant", headers["x-scope-orgid"], tenant)
				equal(t, "the key", headers["x-api-key"], "ours")
				contains(t, headers["content-type"], filepath.Base(protocol))
			}
		}
		e.waitFor("held_spans", 0)
	}
	s3.RequireResolved(sink.Spans())
	equal(t, "the number of objects outside a tenant's folder", len(s3.Keys("agents/payloads/")), 0)
	e.waitFor("deliveries_failed", 0)
}

func TestTheExampleAsItIsShipped(t *testing.T) {
	t.Parallel()
	e, s3, sink := rig(t, setup{rules: exampleRules})
	agent := e.agent(HTTP, nil)
	run := agent.Begin().Turns(1).Fail()
	agent.Flush()
	// As the docs say to stop it.
	send(t, "POST", e.admin, "/drain_listeners", nil)
	equal(t, "the rules' version", sink.WaitForTotals(run.Trace)["rules_version"], "example")
	e.waitFor("held_spans", 0)
	e.waitFor("pending_jobs", 0)
	equal(t, "Envoy's exit code", e.Stop(), 0)
	s3.RequireResolved(sink.Spans())
	equal(t, "the number of records", len(s3.Keys("agents/runs/")), 1)
}
