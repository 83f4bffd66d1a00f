package collector

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "runfold/e2e/harness"
)

const (
	benchRounds   = 5
	benchRuns     = 100 // of 50 turns, whose context grows to 200 KB: about 500 MB
	benchOrdinary = 500 // batches of 510 spans
)

// measured is the binary with the given processors between its receiver and its exporter.
func measured(b *testing.B, sink *Sink, processors ...string) *collector {
	var statements []string
	for _, key := range PayloadKeys {
		attribute := func(suffix string) string { return fmt.Sprintf(`span.attributes["%s%s"]`, key, suffix) }
		statements = append(statements,
			fmt.Sprintf(`'set(%s, SHA256(%s)) where %[2]s != nil'`, attribute(".hash"), attribute("")),
			fmt.Sprintf(`'set(%s, Len(%s)) where %[2]s != nil'`, attribute(".size"), attribute("")),
			fmt.Sprintf(`'delete_key(span.attributes, "%s")'`, key))
	}
	return listening(b, "dist/otelcol-runfold", "e2e/collector/bench.yaml").configure(`
processors: {transform: {trace_statements: [%s]}}
exporters: {otlp_grpc: {endpoint: %q}}
service: {pipelines: {traces: {processors: [%s]}}}`, strings.Join(statements, ", "), sink.GRPC, strings.Join(processors, ", "))
}

// waitForAllOut allows for the summary that follows a span which came after its root had settled.
func (c *collector) waitForAllOut(sink *Sink, sent int64) {
	c.t.Helper()
	Eventually(c.t, func() error {
		if out := sink.Count.Load(); out < sent || out != sent+int64(c.metric("summaries")) {
			return fmt.Errorf("%d spans have come out for %d", out, sent)
		}
		return nil
	})
}

type usage struct{ cpuSeconds, peakMiB float64 }

// measure starts a Collector and warms it up, then counts until the load's last span has come out.
func measure(b *testing.B, load Load, overlay string, processors ...string) usage {
	sink := StartSink(b)
	sink.Forget.Store(true)
	c := measured(b, sink, processors...).configure("%s", cmp.Or(overlay, "{}")).start()
	defer c.Kill()
	var sent int64
	pass := func(load Load) {
		sent += Send(b, c.GRPC, load)
		c.waitForAllOut(sink, sent)
	}
	pass(AgentLoad(5, 5, 200_000))
	before := c.CPU()
	pass(load)
	_, peak := c.MemoryMiB()
	return usage{(c.CPU() - before).Seconds(), peak}
}

// BenchmarkAgainstStock measures each pair in turn, several times, and takes the medians.
func BenchmarkAgainstStock(b *testing.B) {
	agents, ordinary := AgentLoad(benchRuns, 50, 200_000), OrdinaryLoad(benchOrdinary)
	measure(b, OrdinaryLoad(1), "", "runfold") // fills the cache of compiled code
	samples := map[string][]float64{}
	for range benchRounds {
		ours := measure(b, agents, "", "runfold")
		stock := measure(b, agents, "", "transform", "groupbytrace")
		passing, empty := measure(b, ordinary, "", "runfold"), measure(b, ordinary, "")
		for name, value := range map[string]float64{
			"collector_agent_cpu_vs_stock":       ours.cpuSeconds / stock.cpuSeconds,
			"collector_agent_cpu_s":              ours.cpuSeconds,
			"collector_agent_stock_cpu_s":        stock.cpuSeconds,
			"collector_passthrough_cpu_vs_empty": passing.cpuSeconds / empty.cpuSeconds,
			"collector_passthrough_cpu_s":        passing.cpuSeconds,
			"collector_empty_cpu_s":              empty.cpuSeconds,
		} {
			samples[name] = append(samples[name], value)
		}
	}
	// For memory, each holds all the runs at once, as it must to total a run that takes minutes.
	const holding = "processors: {groupbytrace: {wait_duration: 15s}}"
	figures := map[string]float64{
		"collector_peak_mib":                        measure(b, agents, holding, "runfold").peakMiB,
		"collector_groupbytrace_peak_mib":           measure(b, agents, holding, "groupbytrace").peakMiB,
		"collector_transform_groupbytrace_peak_mib": measure(b, agents, holding, "transform", "groupbytrace").peakMiB,
	}
	for name, values := range samples {
		figures[name] = median(values)
	}
	for name, value := range figures {
		b.ReportMetric(value, name)
	}
	b.Logf("agent ratios %.2f, passthrough ratios %.2f", samples["collector_agent_cpu_vs_stock"], samples["collector_passthrough_cpu_vs_empty"])
	WriteFigures(b, "collector", figures)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkSoak sends runs and ordinary traffic at a steady rate for five minutes, with a real S3
// server and retention, and fails if a span is lost or memory grows.
func BenchmarkSoak(b *testing.B) {
	const minutes = 5
	s3, sink := StartS3(b), StartSink(b)
	sink.Forget.Store(true)
	rules := WriteFile(b, filepath.Join(b.TempDir(), "rules.yaml"), "payloads: {keep_percent: 10}\nruns: {settle: 2s, idle: 20s, grace: 10s}\n")
	c := measured(b, sink, "runfold").configure("processors: {runfold: {store: %q, rules: %q}}", s3.URL("agents"), rules)
	c.env = s3.Env()
	c.start()

	var sent int64
	var memory []float64
	seconds := time.Tick(time.Second)
	for minute := 1; minute <= minutes; minute++ {
		var resident []float64
		for end := time.Now().Add(time.Minute); time.Now().Before(end); <-seconds {
			sent += Send(b, c.GRPC, AgentLoad(5, 4, 40_000)) + Send(b, c.GRPC, OrdinaryLoad(20))
			now, _ := c.MemoryMiB()
			resident = append(resident, now)
		}
		memory = append(memory, median(resident))
		b.Logf("minute %d: %d spans in, %.0f MiB resident, of which the plugin has %.0f MiB; %.0f runs, %.0f deleted, %.0f store errors", minute, sent,
			median(resident), c.metric("plugin_memory_bytes")/(1<<20), c.metric("runs"), c.metric("segments_deleted"), c.metric("store_errors"))
	}
	c.waitForAllOut(sink, sent)
	summaries := int64(c.metric("summaries"))
	c.stop()
	b.Logf("%d spans in, %d out, %d summaries", sent, sink.Count.Load()-summaries, summaries)
	equal(b, "the number of spans out", sink.Count.Load()-summaries, sent)
	if warm, last := memory[1], memory[minutes-1]; last > warm*1.1 {
		b.Errorf("memory grew from %.0f MiB in the second minute to %.0f MiB in the last", warm, last)
	}
}
