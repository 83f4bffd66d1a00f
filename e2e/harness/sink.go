package harness

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // exporters compress by default
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// Sink is a tracing backend: OTLP over gRPC, and over HTTP as protobuf or JSON.
type Sink struct {
	ptraceotlp.UnimplementedGRPCServer
	GRPC, HTTP string
	// Refuse makes it answer UNAVAILABLE or 503, and Refused counts those answers.
	Refuse  atomic.Bool
	Refused atomic.Int64
	// Forget makes it count spans without keeping them, for load.
	Forget atomic.Bool
	// Count is how many spans it has taken.
	Count atomic.Int64

	t       testing.TB
	mutex   sync.Mutex
	batches []ptrace.Traces
	spans   Spans
}

// StartSink starts a backend that takes everything.
func StartSink(t testing.TB) *Sink {
	t.Helper()
	s := &Sink{GRPC: FreeAddress(t), HTTP: FreeAddress(t), t: t}
	grpcListener, err := net.Listen("tcp", s.GRPC)
	Must(t, err)
	httpListener, err := net.Listen("tcp", s.HTTP)
	Must(t, err)
	grpcServer := grpc.NewServer(grpc.MaxRecvMsgSize(64 << 20))
	ptraceotlp.RegisterGRPCServer(grpcServer, s)
	httpServer := &http.Server{Handler: s}
	go grpcServer.Serve(grpcListener)
	go httpServer.Serve(httpListener)
	t.Cleanup(func() {
		grpcServer.Stop()
		_ = httpServer.Close()
	})
	return s
}

// Export serves gRPC.
func (s *Sink) Export(ctx context.Context, request ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	headers, _ := metadata.FromIncomingContext(ctx)
	if !s.take(request.Traces(), headers) {
		return ptraceotlp.NewExportResponse(), status.Error(codes.Unavailable, "the sink refuses")
	}
	return ptraceotlp.NewExportResponse(), nil
}

func (s *Sink) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	if request.URL.Path != "/v1/traces" {
		http.NotFound(response, request)
		return
	}
	contentType := request.Header.Get("Content-Type")
	isJSON := strings.HasPrefix(contentType, "application/json")
	traces, err := decode(request, isJSON)
	switch {
	case err != nil:
		http.Error(response, err.Error(), http.StatusBadRequest)
	case !s.take(traces, request.Header):
		http.Error(response, "the sink refuses", http.StatusServiceUnavailable)
	default:
		response.Header().Set("Content-Type", contentType)
		if isJSON {
			fmt.Fprint(response, "{}")
		}
	}
}

func decode(request *http.Request, isJSON bool) (traces ptrace.Traces, err error) {
	reader := request.Body
	if request.Header.Get("Content-Encoding") == "gzip" {
		if reader, err = gzip.NewReader(reader); err != nil {
			return traces, err
		}
	}
	body, err := io.ReadAll(reader)
	if err != nil {
		return traces, err
	}
	if isJSON {
		return (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(body)
	}
	return (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(body)
}

func (s *Sink) take(traces ptrace.Traces, allHeaders map[string][]string) bool {
	if s.Refuse.Load() {
		s.Refused.Add(1)
		return false
	}
	defer s.Count.Add(int64(traces.SpanCount()))
	if s.Forget.Load() {
		return true
	}
	headers := map[string]string{}
	for name, values := range allHeaders {
		headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	spans := SpansOf(traces)
	for n := range spans {
		spans[n].Headers = headers
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.batches, s.spans = append(s.batches, traces), append(s.spans, spans...)
	return true
}

// Batches is every request taken so far.
func (s *Sink) Batches() []ptrace.Traces {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.batches)
}

// Spans is every span taken so far.
func (s *Sink) Spans() Spans {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.spans)
}

// WaitFor waits until all of these spans have arrived, and returns everything taken.
func (s *Sink) WaitFor(sent Spans) Spans {
	s.t.Helper()
	Eventually(s.t, func() error {
		counts := s.Spans().Counts()
		if missing := sent.Where(func(span Span) bool { return counts[span.Key()] == 0 }); len(missing) > 0 {
			return fmt.Errorf("%d of %d spans have not arrived, such as %s (%s)", len(missing), len(sent), missing[0].Key(), missing[0].Name)
		}
		return nil
	})
	return s.Spans()
}

// WaitForTotals waits until a run has totals, and returns the latest.
func (s *Sink) WaitForTotals(trace string) Totals {
	s.t.Helper()
	WaitUntil(s.t, "run "+trace+" has totals", func() bool { return s.Spans().OfTrace(trace).Totals()[trace] != nil })
	return s.Spans().OfTrace(trace).Totals()[trace]
}

// WaitForSameTotals waits until every run has the wanted totals, and returns everything taken.
func (s *Sink) WaitForSameTotals(want Spans) Spans {
	s.t.Helper()
	Eventually(s.t, func() error { return SameTotals(s.Spans(), want) })
	return s.Spans()
}
