// Package collector tests dist/otelcol-runfold as its users run it.
package collector

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "runfold/e2e/harness"
)

// Under these rules a root waits briefly, or until the Collector stops.
const (
	quickRules   = "runs: {settle: 300ms}\n"
	patientRules = "runs: {settle: 10m}\n"
)

// collector is the binary on a shipped configuration, of which a test changes only addresses,
// paths and times.
type collector struct {
	*Process
	t                     testing.TB
	GRPC, HTTP, metricsAt string
	rules, plugin, state  string
	program               string
	env, args             []string
}

// setup says what differs from examples/collector/collector.yaml.
type setup struct {
	rules string
	sink  *Sink
	// s3 is the store, if there is one. Otherwise it is a new folder.
	s3 *S3
	// overlay is more configuration, merged over the rest.
	overlay string
}

func startCollector(t testing.TB, s setup) *collector {
	t.Helper()
	return newCollector(t, s).start()
}

func newCollector(t testing.TB, s setup) *collector {
	t.Helper()
	c := listening(t, "dist/otelcol-runfold", "examples/collector/collector.yaml")
	folder := t.TempDir()
	c.rules = WriteFile(t, filepath.Join(folder, "rules.yaml"), cmp.Or(s.rules, quickRules))
	c.plugin, c.state = Path(t, "dist/runfold.wasm"), filepath.Join(folder, "state")
	c.env = []string{"BACKEND=" + s.sink.GRPC}
	store := "file://" + filepath.Join(folder, "store")
	if s.s3 != nil {
		store, c.env = s.s3.URL("agents"), append(c.env, s.s3.Env()...)
	}
	c.configure(`
processors:
  runfold: {plugin: %q, rules: %q, state: %q, store: %q, store_timeout: 1m}
  tail_sampling: {decision_wait: 2s}
exporters: {otlp_grpc/agents: {timeout: 1m}, otlp_grpc/sampled: {timeout: 1m}}`, c.plugin, c.rules, c.state, store)
	return c.configure("%s", cmp.Or(s.overlay, "{}"))
}

// listening gives a program's configuration addresses of its own.
func listening(t testing.TB, program, config string) *collector {
	t.Helper()
	c := &collector{t: t, GRPC: FreeAddress(t), HTTP: FreeAddress(t), metricsAt: FreeAddress(t), program: Path(t, program)}
	c.args = []string{"--config", Path(t, config)}
	_, port, _ := net.SplitHostPort(c.metricsAt)
	return c.configure(`
receivers: {otlp: {protocols: {grpc: {endpoint: %q}, http: {endpoint: %q}}}}
service:
  telemetry:
    logs: {disable_stacktrace: true}
    metrics: {readers: [{pull: {exporter: {prometheus: {host: 127.0.0.1, port: %s}}}}]}`, c.GRPC, c.HTTP, port)
}

// configure merges YAML over the configuration, for the next start.
func (c *collector) configure(format string, args ...any) *collector {
	c.args = append(c.args, "--config", WriteFile(c.t, filepath.Join(c.t.TempDir(), "overlay.yaml"), fmt.Sprintf(format, args...)))
	return c
}

func (c *collector) start() *collector {
	c.t.Helper()
	c.Process = Start(c.t, c.env, c.program, c.args...)
	c.WaitForOutput("Everything is ready", 1)
	return c
}

func (c *collector) stop() *collector {
	c.t.Helper()
	if code := c.Stop(); code != 0 {
		c.t.Fatalf("the Collector stopped with %d", code)
	}
	return c
}

func (c *collector) agent(protocol Protocol) *Agent {
	return NewAgent(c.t, protocol, map[Protocol]string{GRPC: c.GRPC, HTTP: c.HTTP}[protocol], nil)
}

// metric adds up the series of one of runfold's metrics that have all the labels, such as `outcome="failed"`.
func (c *collector) metric(name string, labels ...string) (sum float64) {
	c.t.Helper()
	response, err := http.Get("http://" + c.metricsAt + "/metrics")
	Must(c.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	Must(c.t, err)
	for line := range strings.Lines(string(page)) {
		series, _, _ := strings.Cut(line, "{")
		lacks := func(label string) bool { return !strings.Contains(line, label) }
		if strings.TrimSuffix(series, "_total") == "otelcol_processor_runfold_"+name && !slices.ContainsFunc(labels, lacks) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			Must(c.t, err)
			sum += value
		}
	}
	return sum
}

func (c *collector) waitForMetric(want float64, name string, labels ...string) {
	c.t.Helper()
	Eventually(c.t, func() error {
		if got := c.metric(name, labels...); got != want {
			return fmt.Errorf("the metric %s%v is %v, want %v", name, labels, got, want)
		}
		return nil
	})
}

func isRoot(span Span) bool { return span.Name == "invoke_agent support" }

func isAgent(span Span) bool { return span.Attributes["gen_ai.operation.name"] != nil }

func equal[T comparable](t testing.TB, what string, got any, want T) {
	t.Helper()
	if got != any(want) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// flushing exports in the background; the function returned waits for the answer.
func flushing(t testing.TB, agent *Agent) (wait func()) {
	answer := make(chan error, 1)
	go func() { answer <- agent.TryFlush() }()
	return func() {
		t.Helper()
		Must(t, <-answer)
	}
}
