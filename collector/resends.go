package runfold

import (
	"maps"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"runfold/collector/internal/plugin"
)

const (
	resendWindow       = 15 * time.Minute // the Collector's exporters give up after five
	maxExpectedResends = 100_000
)

// expectedResends remembers the roots that were taken out of a request which then failed further
// on. The outbox delivers those, and the sender will send them again. If that is after they have
// settled, the plugin passes the copy, which would reach the backend as a twin without totals.
type expectedResends struct {
	mutex sync.Mutex
	roots map[string]time.Time
	swept time.Time
}

func spanKey(partition string, span ptrace.Span) string {
	return span.TraceID().String() + "/" + span.SpanID().String() + "/" + partition
}

// all is for the state file: a restart often comes while the next consumer is refusing.
func (e *expectedResends) all() map[string]time.Time {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return maps.Clone(e.roots)
}

func (e *expectedResends) expect(roots []plugin.WaitingRoot, partition string) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.roots == nil {
		e.roots = map[string]time.Time{}
	}
	for _, root := range roots {
		if traces, err := unmarshal(root.Batch); err == nil && len(e.roots) < maxExpectedResends {
			removeSpans(traces, func(span ptrace.Span) bool {
				e.roots[spanKey(partition, span)] = time.Now()
				return false
			})
		}
	}
}

func (e *expectedResends) removeFrom(traces ptrace.Traces, partition string) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if len(e.roots) == 0 {
		return
	}
	if time.Since(e.swept) > time.Minute {
		maps.DeleteFunc(e.roots, func(_ string, since time.Time) bool { return time.Since(since) > resendWindow })
		e.swept = time.Now()
	}
	removeSpans(traces, func(span ptrace.Span) bool {
		_, expected := e.roots[spanKey(partition, span)]
		return expected
	})
}

func removeSpans(traces ptrace.Traces, matches func(ptrace.Span) bool) {
	traces.ResourceSpans().RemoveIf(func(resource ptrace.ResourceSpans) bool {
		resource.ScopeSpans().RemoveIf(func(scope ptrace.ScopeSpans) bool {
			scope.Spans().RemoveIf(matches)
			return scope.Spans().Len() == 0
		})
		return resource.ScopeSpans().Len() == 0
	})
}
