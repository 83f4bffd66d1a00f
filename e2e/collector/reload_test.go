package collector

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "runfold/e2e/harness"
)

// configMap is a folder that is updated as Kubernetes does it: each file is a link into ..data,
// which is itself a link that is swapped.
type configMap struct {
	t      *testing.T
	folder string
}

func (m configMap) update(files map[string]string) {
	version, err := os.MkdirTemp(m.folder, "..version")
	Must(m.t, err)
	for name, text := range files {
		WriteFile(m.t, filepath.Join(version, name), text)
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(m.folder, name)); !os.IsExist(err) {
			Must(m.t, err)
		}
	}
	Must(m.t, os.Symlink(filepath.Base(version), filepath.Join(m.folder, "..data_tmp")))
	Must(m.t, os.Rename(filepath.Join(m.folder, "..data_tmp"), filepath.Join(m.folder, "..data")))
}

func TestRulesReloadInTheMiddleOfARun(t *testing.T) {
	t.Parallel()
	s3, sink, files := StartS3(t), StartSink(t), configMap{t, t.TempDir()}
	rules := filepath.Join(files.folder, "rules.yaml")
	files.update(map[string]string{"rules.yaml": "version: first\n" + quickRules})
	c := newCollector(t, setup{s3: s3, sink: sink}).configure("processors: {runfold: {rules: %q}}", rules).start()
	agent := c.agent(GRPC)
	run := agent.Begin().Turns(2)
	agent.Flush()
	c.waitForMetric(1, "open_runs")

	files.update(map[string]string{"rules.yaml": "version: second\nanomalies: {max_turns: 3}\n" + quickRules})
	c.waitForMetric(1, "rules", `rules_version="second"`)
	equal(t, "the number of rules in force", c.metric("rules"), 1.0)
	good, err := os.ReadFile(rules)
	Must(t, err)

	for n, bad := range []struct{ text, message string }{
		{"anomalies: {max_trns: 3}\n", "max_trns"},
		{"", "the file is empty"},
		{"runs: {settle: [\n", "yaml: line"},
	} {
		Must(t, os.WriteFile(rules, []byte(bad.text), 0o644))
		c.waitForMetric(float64(n+1), "reload_failures", `file="rules"`)
		c.WaitForOutput(bad.message, 1)
	}
	run.Turns(2).End()
	agent.Flush()

	want := Replay(t, WriteFile(t, filepath.Join(t.TempDir(), "rules.yaml"), string(good)), agent.Sent())
	totals := sink.WaitForSameTotals(want).Totals()[run.Trace]
	equal(t, "the rules' version", totals["rules_version"], "second")
	equal(t, "the anomaly of the new rules", totals["anomaly.many_turns"], true)
	s3.RequireResolved(sink.Spans())
}

func TestAPriceTableReloads(t *testing.T) {
	t.Parallel()
	table := func(price string) string {
		return `[{"id": "openai", "name": "OpenAI", "api_pattern": "none", "models": [
			{"id": "gpt-4o-mini", "match": {"equals": "gpt-4o-mini"}, "prices": {"input_mtok": ` + price + `, "output_mtok": 0}}]}]`
	}
	sink := StartSink(t)
	c := newCollector(t, setup{sink: sink, rules: "prices: {table: prices.json}\n" + quickRules})
	prices := WriteFile(t, filepath.Join(filepath.Dir(c.rules), "prices.json"), table("1000000"))
	agent := c.start().agent(HTTP)
	cost := func() any {
		run := agent.Begin().End()
		agent.Flush()
		return sink.WaitForTotals(run.Trace)["cost_usd"]
	}
	equal(t, "the cost of 1,001 tokens", cost(), 1001.0)
	WriteFile(t, prices, table("2000000"))
	c.WaitForOutput("Reloaded the rules", 1)
	equal(t, "the cost of 1,001 tokens", cost(), 2002.0)
}

// customSection, at a component's end, makes another file of it.
const customSection = "\x00\x06\x05other"

func pluginBytes(t *testing.T) string {
	component, err := os.ReadFile(Path(t, "dist/runfold.wasm"))
	Must(t, err)
	return string(component)
}

func withOtherInterface(component string) string {
	return strings.ReplaceAll(component, "runfold:plugin/processor@0.1.", "runfold:plugin/processor@0.9.")
}

func TestAPluginSwapInTheMiddleOfRunsAndUploads(t *testing.T) {
	t.Parallel()
	s3, sink, component := StartS3(t), StartSink(t), pluginBytes(t)
	plugin := WriteFile(t, filepath.Join(t.TempDir(), "runfold.wasm"), component)
	c := newCollector(t, setup{s3: s3, sink: sink, rules: patientRules}).configure("processors: {runfold: {plugin: %q}}", plugin).start()
	agent := c.agent(GRPC)
	open := agent.Begin().Turns(2)
	agent.Begin().Turns(1).End()
	agent.Flush()

	for n, bad := range []struct{ bytes, message string }{
		{component[:len(component)/2], "cut short"},
		{withOtherInterface(component), "interface version 0.9."},
	} {
		WriteFile(t, plugin, bad.bytes)
		c.waitForMetric(float64(n+1), "reload_failures", `file="plugin"`)
		c.WaitForOutput(bad.message, 1)
	}

	s3.Process.Signal(syscall.SIGSTOP)
	open.ToolError()
	answered := flushing(t, agent)
	c.waitForMetric(1, "open_tickets")
	WriteFile(t, plugin, component+customSection)
	c.WaitForOutput("Loaded the plugin", 2)
	s3.Process.Signal(syscall.SIGCONT)
	answered()
	equal(t, "the refused requests", c.metric("refused_requests"), 0.0)

	open.End()
	agent.Flush()
	c.stop()
	got, want := sink.Spans(), Replay(t, c.rules, agent.Sent())
	Must(t, SameTotals(got, want))
	RequireOnce(t, got, agent.SentSpans())
	RequireSamePayloads(t, got, want)
	s3.RequireResolved(got)
	equal(t, "the number of keep marks", len(s3.Keys("agents/keep/"+open.Trace)), 1)
}

func TestAFaultAtStartUpIsAnError(t *testing.T) {
	t.Parallel()
	otherInterface := WriteFile(t, filepath.Join(t.TempDir(), "other.wasm"), withOtherInterface(pluginBytes(t)))
	for message, s := range map[string]setup{
		"max_trns":                  {rules: "anomalies: {max_trns: 3}\n"},
		"missing.yaml":              {overlay: "processors: {runfold: {rules: missing.yaml}}"},
		"interface version 0.9.":    {overlay: "processors: {runfold: {plugin: " + otherInterface + "}}"},
		"not a WebAssembly":         {overlay: "processors: {runfold: {plugin: LICENSE}}"},
		"it holds credentials":      {overlay: "processors: {runfold: {store: 's3://key:secret@traces'}}"},
		"each pipeline its own pro": {overlay: "service: {pipelines: {traces/agents: {processors: [runfold]}}}"},
	} {
		s.sink = StartSink(t)
		c := newCollector(t, s)
		process := Start(t, c.env, c.program, c.args...)
		if code := process.Wait(); code == 0 || !strings.Contains(process.Output(), message) {
			t.Errorf("exit %d, want an error with %q", code, message)
		}
	}
}
