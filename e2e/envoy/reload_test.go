package envoy

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "runfold/e2e/harness"
)

func TestRulesChangeInTheMiddleOfARun(t *testing.T) {
	t.Parallel()
	e, s3, sink := rig(t, setup{rules: patientRules + "version: first\n"})
	agent := e.agent(GRPC, nil)
	running := agent.Begin().Turns(2)
	agent.Begin().Turns(1).End()
	agent.Flush()

	for fault, change := range map[string]func(){
		"did you mean `max_turns`?": func() { e.rules = "anomalies: {max_turn: 3}\n" },
		"this vm_id stores to s3://traces/agents": func() {
			e.rules, e.settings = quickRules, []string{"traces/agents", "traces/other"}
		},
	} {
		e.settings = nil
		change()
		e.writeFilter()
		e.WaitForOutput(fault, 1)
		running.Turns(1)
		agent.Flush()
	}
	e.waitFor("waiting_roots", 1)

	e.rules, e.settings = quickRules+"version: second\nanomalies: {max_turns: 5}\n", nil
	e.reload()
	running.Turns(1).End()
	agent.Flush()

	want := e.replay(agent.Sent())
	got := sink.WaitForSameTotals(want)
	RequireOnce(t, got, want)
	s3.RequireResolved(got)
	totals := got.Totals()[running.Trace]
	equal(t, "the turns", totals["turns"], any(int64(6)))
	equal(t, "the rules' version", totals["rules_version"], "second")
	equal(t, "many_turns", totals["anomaly.many_turns"], true)
	e.waitFor("runs.outcome.completed", 2)
}

func TestWithNoSoundConfigurationNothingPasses(t *testing.T) {
	t.Parallel()
	sink := StartSink(t)
	e := start(t, setup{rules: "payloads: {keep_percent: 200}\n"}, sink)
	e.WaitForOutput("payloads.keep_percent", 1)
	batch := recorded(t, oneRun)
	equal(t, "the status", Post(t, e.HTTP, batch, nil), 503)
	equal(t, "the number of spans that went on", sink.Count.Load(), 0)

	e.rules = quickRules
	e.reload()
	PostAll(t, e.HTTP, batch)
}

// moduleWith is a copy of the module, with each section as `change` makes it.
func moduleWith(t testing.TB, change func(id byte, content []byte) []byte) string {
	t.Helper()
	rest, err := os.ReadFile(Path(t, "dist/runfold-envoy.wasm"))
	Must(t, err)
	module, rest := slices.Clone(rest[:8]), rest[8:]
	for len(rest) > 0 {
		size, read := binary.Uvarint(rest[1:])
		start, end := 1+read, 1+read+int(size)
		content := change(rest[0], rest[start:end])
		module = append(binary.AppendUvarint(append(module, rest[0]), uint64(len(content))), content...)
		rest = rest[end:]
	}
	return WriteFile(t, filepath.Join(t.TempDir(), "changed.wasm"), string(module))
}

// moduleWithMemory is a module that traps when it needs more than so much memory.
func moduleWithMemory(t testing.TB, mebibytes uint64) string {
	const memorySection, hasMaximum, pagesPerMiB = 5, 1, 16
	return moduleWith(t, func(id byte, content []byte) []byte {
		if id != memorySection {
			return content
		}
		minimum, _ := binary.Uvarint(content[2:])
		return binary.AppendUvarint(binary.AppendUvarint([]byte{1, hasMaximum}, minimum), mebibytes*pagesPerMiB)
	})
}

// interrupted has one root waiting and one run under way when the VM is lost, and returns the
// former as it arrived. The latter must say that it is partial, and keep its payloads.
func interrupted(t *testing.T, module string, loseVM func(*envoy)) (*envoy, *S3, Span) {
	const rules = "payloads: {keep_percent: 0}\n"
	e, s3, sink := rig(t, setup{module: module, rules: rules + patientRules})
	agent := e.agent(GRPC, nil)
	waiting, running := agent.Begin().Turns(2).End(), agent.Begin().Turns(2)
	agent.Flush()
	e.waitFor("waiting_roots", 1)

	loseVM(e)
	running.Turns(1).End()
	agent.Flush()
	e.rules = rules + "runs: {settle: 300ms, grace: 1s}\n"
	e.reload()
	later := agent.Begin().End()
	agent.Flush()

	totals := sink.WaitForTotals(running.Trace)
	equal(t, "whether the run under way is partial", totals["anomaly.partial"], true)
	equal(t, "whether its cost is complete", totals["cost_complete"], false)
	equal(t, "whether a later run is partial", sink.WaitForTotals(later.Trace)["anomaly.partial"], nil)
	e.waitFor("segments_deleted", 1)
	got := sink.WaitFor(agent.SentSpans())
	RequireOnce(t, got, agent.SentSpans())
	s3.RequireResolved(got.OfTrace(running.Trace))
	s3.RequireResolved(got.OfTrace(waiting.Trace))
	return e, s3, got.OfTrace(waiting.Trace).Where(func(span Span) bool { return span.Attributes["agent.kind"] == "root" })[0]
}

func TestAModuleSwapLosesNoSpanAndMarksOpenRuns(t *testing.T) {
	t.Parallel()
	e, s3, root := interrupted(t, "", func(e *envoy) {
		e.module = moduleWithMemory(t, 1000)
		e.reload()
	})
	equal(t, "the waiting root's turns", root.Attributes["agent.run.turns"], any(int64(3)))
	WaitUntil(t, "its record is written", func() bool { return len(s3.Keys("runs/", root.Trace)) == 1 })
	e.waitFor("roots_without_totals", 0)
}

func TestATrapLosesNoSpanAndMarksOpenRuns(t *testing.T) {
	t.Parallel()
	e, _, root := interrupted(t, moduleWithMemory(t, 64), func(e *envoy) {
		huge := make([]byte, 63<<20)
		got := send(t, "POST", e.HTTP, "/v1/traces", gzipped(huge), "Content-Type", protobufType, "Content-Encoding", "gzip")
		equal(t, "the status when there is no memory to inflate into", got.status, 503)
		got = send(t, "POST", e.HTTP, "/v1/traces", huge, "Content-Type", protobufType)
		equal(t, "the status when there is no memory for the body", got.status, 503)
		e.WaitForOutput("unreachable", 1)
	})
	equal(t, "the waiting root's turns", root.Attributes["agent.run.turns"], nil)
	e.waitFor("roots_without_totals", 1)
}
