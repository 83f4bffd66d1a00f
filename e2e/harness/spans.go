package harness

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Span is what tests look at in a span.
type Span struct {
	Trace, ID, Name string
	// Attributes has those of the span's events too, as "event.<index>.<key>".
	Attributes map[string]any
	// Headers are those of the request that brought it to a Sink, by lower-case name.
	Headers map[string]string
}

// Spans is a list of spans, in order of arrival.
type Spans []Span

// SpansOf flattens batches.
func SpansOf(batches ...ptrace.Traces) (spans Spans) {
	for _, batch := range batches {
		for _, resource := range batch.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					attributes := span.Attributes().AsRaw()
					for n, event := range span.Events().All() {
						for key, value := range event.Attributes().All() {
							attributes[fmt.Sprintf("event.%d.%s", n, key)] = value.AsRaw()
						}
					}
					spans = append(spans, Span{Trace: span.TraceID().String(), ID: span.SpanID().String(), Name: span.Name(), Attributes: attributes})
				}
			}
		}
	}
	return spans
}

// Key is a span's identity.
func (s Span) Key() string { return s.Trace + "/" + s.ID }

// Where keeps the spans that match.
func (s Spans) Where(matches func(Span) bool) Spans {
	return slices.DeleteFunc(slices.Clone(s), func(span Span) bool { return !matches(span) })
}

// OfTrace keeps one trace's spans.
func (s Spans) OfTrace(trace string) Spans {
	return s.Where(func(span Span) bool { return span.Trace == trace })
}

// With keeps the spans that have an attribute.
func (s Spans) With(key string) Spans {
	return s.Where(func(span Span) bool { return span.Attributes[key] != nil })
}

// Counts says how often each span is there, by Key.
func (s Spans) Counts() map[string]int {
	counts := map[string]int{}
	for _, span := range s {
		counts[span.Key()]++
	}
	return counts
}

// Totals is a run's `agent.run.*` attributes, without that prefix.
type Totals map[string]any

// Totals has the last totals to arrive for each trace.
func (s Spans) Totals() map[string]Totals {
	runs := map[string]Totals{}
	for _, span := range s.With("agent.run.outcome") {
		runs[span.Trace] = Totals{}
		for key, value := range span.Attributes {
			if name, isTotal := strings.CutPrefix(key, "agent.run."); isTotal {
				runs[span.Trace][name] = value
			}
		}
	}
	return runs
}

// Payload is what a moved value left on its span. Ref is empty when only the hash was kept.
type Payload struct {
	Ref, Hash string
	Size      int64
}

// Payloads has every moved value, by span and attribute.
func (s Spans) Payloads() map[string]Payload {
	payloads := map[string]Payload{}
	for _, span := range s {
		for key, value := range span.Attributes {
			name, isHash := strings.CutSuffix(key, ".hash")
			if size, hasSize := span.Attributes[name+".size"].(int64); isHash && hasSize {
				ref, _ := span.Attributes[name+".ref"].(string)
				payloads[span.Key()+"/"+name] = Payload{ref, fmt.Sprint(value), size}
			}
		}
	}
	return payloads
}

// SameTotals says how the runs' totals differ, apart from what depends on the instance and timing.
func SameTotals(got, want Spans) error {
	gotRuns, wantRuns := got.Totals(), want.Totals()
	if len(gotRuns) != len(wantRuns) || len(wantRuns) == 0 {
		return fmt.Errorf("%d runs have totals, want %d", len(gotRuns), len(wantRuns))
	}
	for trace, wanted := range wantRuns {
		for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(wanted)), maps.Keys(gotRuns[trace])) {
			varies := name == "segment" || name == "revision" || name == "cost_delta_usd"
			if value := gotRuns[trace][name]; !varies && !reflect.DeepEqual(value, wanted[name]) {
				return fmt.Errorf("run %s: %s is %v, want %v", trace, name, value, wanted[name])
			}
		}
	}
	return nil
}

// RequireSamePayloads checks that the same values were moved, by hash and size.
func RequireSamePayloads(t testing.TB, got, want Spans) {
	t.Helper()
	gotPayloads, wantPayloads := got.Payloads(), want.Payloads()
	if len(gotPayloads) != len(wantPayloads) || len(wantPayloads) == 0 {
		t.Fatalf("%d values were moved, want %d", len(gotPayloads), len(wantPayloads))
	}
	for name, wanted := range wantPayloads {
		if payload := gotPayloads[name]; payload.Hash != wanted.Hash || payload.Size != wanted.Size {
			t.Fatalf("%s is %+v, want %+v", name, payload, wanted)
		}
	}
}

// RequireOnce checks that each span that was sent is there exactly once.
func RequireOnce(t testing.TB, got, sent Spans) {
	t.Helper()
	counts := got.Counts()
	for _, span := range sent {
		if counts[span.Key()] != 1 {
			t.Fatalf("the span %s (%s) arrived %d times", span.Key(), span.Name, counts[span.Key()])
		}
	}
}
