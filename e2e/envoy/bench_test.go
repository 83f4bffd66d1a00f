package envoy

import (
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	. "runfold/e2e/harness"
)

const (
	benchRounds   = 3
	benchRuns     = 100  // of 50 turns, whose context grows to 200 KB: about 500 MB
	benchOrdinary = 1500 // batches of 510 spans
)

// withoutFilter takes the filter out of the example's chain.
var withoutFilter = []string{"- name: runfold\n", "- name: runfold\n                    disabled: true\n"}

type usage struct{ cpuSeconds, spans, bytes, peakMiB float64 }

// measure starts an Envoy and counts from the first request until the last span has come out. The
// store discards what it is sent, but Envoy signs each upload as usual.
func measure(b *testing.B, load Load, bootstrap []string) usage {
	sink := StartSink(b)
	sink.Forget.Store(true)
	store := serve(b, func(_ http.ResponseWriter, request *http.Request) { _, _ = io.Copy(io.Discard, request.Body) })
	e := start(b, setup{store: store, rules: "runs: {settle: 1s}\n", bootstrap: bootstrap}, sink)
	defer e.Kill()
	waitUntilIdle(e)

	before := e.CPU()
	sent := Send(b, e.GRPC, load)
	WaitUntil(b, "every span has come out", func() bool { return sink.Count.Load() >= sent })
	cpu := e.CPU() - before
	equal(b, "the number of spans out", sink.Count.Load(), sent)
	equal(b, "the number of store errors", e.stat("wasmcustom.runfold.store_errors"), 0)
	equal(b, "whether the filter saw spans", e.stat("wasmcustom.runfold.spans") > 0, bootstrap == nil)
	_, peak := e.MemoryMiB()
	return usage{cpu.Seconds(), float64(sent), float64(e.stat("http.otlp.downstream_cx_rx_bytes_total")), peak}
}

// waitUntilIdle leaves the start, with its compiling, out of the count.
func waitUntilIdle(e *envoy) {
	WaitUntil(e.t, "Envoy is idle", func() bool {
		before := e.CPU()
		time.Sleep(500 * time.Millisecond)
		return e.CPU()-before <= 20*time.Millisecond
	})
}

// BenchmarkWithAndWithoutTheFilter measures each pair in turn, several times, and takes the medians.
func BenchmarkWithAndWithoutTheFilter(b *testing.B) {
	agents, ordinary := AgentLoad(benchRuns, 50, 200_000), OrdinaryLoad(benchOrdinary)
	samples := map[string][]float64{}
	for range benchRounds {
		moving, proxying := measure(b, agents, nil), measure(b, agents, withoutFilter)
		scanning, passing := measure(b, ordinary, nil), measure(b, ordinary, withoutFilter)
		for name, value := range map[string]float64{
			"envoy_agent_cpu_vs_no_filter":                moving.cpuSeconds / proxying.cpuSeconds,
			"envoy_agent_mb_per_cpu_s":                    moving.bytes / 1e6 / moving.cpuSeconds,
			"envoy_agent_no_filter_mb_per_cpu_s":          proxying.bytes / 1e6 / proxying.cpuSeconds,
			"envoy_agent_peak_mib":                        moving.peakMiB,
			"envoy_passthrough_cpu_vs_no_filter":          scanning.cpuSeconds / passing.cpuSeconds,
			"envoy_passthrough_spans_per_cpu_s":           scanning.spans / scanning.cpuSeconds,
			"envoy_passthrough_no_filter_spans_per_cpu_s": passing.spans / passing.cpuSeconds,
		} {
			samples[name] = append(samples[name], value)
		}
	}
	figures := map[string]float64{}
	for name, values := range samples {
		figures[name] = slices.Sorted(slices.Values(values))[len(values)/2]
		b.ReportMetric(figures[name], name)
	}
	b.Logf("agent ratios %.1f, passthrough ratios %.1f", samples["envoy_agent_cpu_vs_no_filter"], samples["envoy_passthrough_cpu_vs_no_filter"])
	WriteFigures(b, "envoy", figures)
}
