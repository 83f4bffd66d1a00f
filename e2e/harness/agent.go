package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Protocol is how an Agent exports.
type Protocol string

// The protocols. Both compress with gzip.
const (
	GRPC Protocol = "grpc"
	HTTP Protocol = "http"
)

// Agent is a service traced with the OpenTelemetry SDK, in the GenAI conventions. It exports on
// Flush, and retries as the SDK does, but sooner.
type Agent struct {
	t        testing.TB
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	recorder *recorder
}

// NewAgent exports to a host:port, with headers that may be nil.
func NewAgent(t testing.TB, protocol Protocol, address string, headers map[string]string) *Agent {
	t.Helper()
	retry := otlptracegrpc.RetryConfig{Enabled: true, InitialInterval: 200 * time.Millisecond, MaxInterval: time.Second, MaxElapsedTime: Patience}
	client := otlptracegrpc.NewClient(otlptracegrpc.WithEndpoint(address), otlptracegrpc.WithInsecure(), otlptracegrpc.WithHeaders(headers),
		otlptracegrpc.WithCompressor("gzip"), otlptracegrpc.WithTimeout(Patience), otlptracegrpc.WithRetry(retry))
	if protocol == HTTP {
		client = otlptracehttp.NewClient(otlptracehttp.WithEndpoint(address), otlptracehttp.WithInsecure(), otlptracehttp.WithHeaders(headers),
			otlptracehttp.WithCompression(otlptracehttp.GzipCompression), otlptracehttp.WithTimeout(Patience), otlptracehttp.WithRetry(otlptracehttp.RetryConfig(retry)))
	}
	recorder := &recorder{Client: client}
	exporter, err := otlptrace.New(context.Background(), recorder)
	Must(t, err)
	provider := sdk.NewTracerProvider(
		sdk.WithBatcher(exporter, sdk.WithBlocking(), sdk.WithBatchTimeout(time.Hour), sdk.WithExportTimeout(Patience)),
		sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", "support"))),
	)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = provider.Shutdown(ctx)
	})
	return &Agent{t, provider, provider.Tracer("runfold.e2e"), recorder}
}

// TryFlush exports the spans that have ended, and waits for the answer. Any goroutine may call it.
func (a *Agent) TryFlush() error { return a.provider.ForceFlush(context.Background()) }

// Flush is TryFlush that must succeed.
func (a *Agent) Flush() {
	a.t.Helper()
	Must(a.t, a.TryFlush())
}

// Sent is every batch exported so far, whatever the answer.
func (a *Agent) Sent() []ptrace.Traces {
	a.recorder.mutex.Lock()
	defer a.recorder.mutex.Unlock()
	return slices.Clone(a.recorder.batches)
}

// SentSpans is the spans of Sent.
func (a *Agent) SentSpans() Spans { return SpansOf(a.Sent()...) }

// Ordinary traces a request that has nothing to do with agents, and returns its trace id.
func (a *Agent) Ordinary() string {
	ctx, root := a.tracer.Start(context.Background(), "GET /orders", trace.WithSpanKind(trace.SpanKindServer))
	(&Run{agent: a, ctx: ctx}).Query()
	root.End()
	return root.SpanContext().TraceID().String()
}

// Run is one run of an Agent.
type Run struct {
	// Trace is its trace id, in hex.
	Trace string

	agent *Agent
	ctx   context.Context
	root  trace.Span
	calls int
}

// Begin starts a run, whose root is exported after End or Fail.
func (a *Agent) Begin() *Run {
	ctx, root := a.tracer.Start(context.Background(), "invoke_agent support", trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "invoke_agent"), attribute.String("gen_ai.agent.name", "support")))
	return &Run{Trace: root.SpanContext().TraceID().String(), agent: a, ctx: ctx, root: root}
}

// Turns adds so many model calls, each with one payload and followed by a tool call with another.
func (r *Run) Turns(count int) *Run {
	for range count {
		r.Model(4000).tool(codes.Unset)
	}
	return r
}

// Model adds a model call whose prompt has about so many bytes.
func (r *Run) Model(promptBytes int) *Run {
	r.calls++
	_, span := r.agent.tracer.Start(r.ctx, "chat gpt-4o-mini", trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "chat"),
		attribute.String("gen_ai.provider.name", "openai"),
		attribute.String("gen_ai.request.model", "gpt-4o-mini"),
		attribute.Int("gen_ai.usage.input_tokens", 1000+r.calls),
		attribute.Int("gen_ai.usage.output_tokens", 100),
		attribute.String("gen_ai.input.messages", "["+message("user", Prose(promptBytes))+"]"),
	))
	span.End()
	return r
}

// ToolError adds a tool call that fails, which makes the run anomalous.
func (r *Run) ToolError() *Run { return r.tool(codes.Error) }

func (r *Run) tool(status codes.Code) *Run {
	r.calls++
	name := []string{"search", "read", "refund"}[r.calls%3]
	_, span := r.agent.tracer.Start(r.ctx, "execute_tool "+name, trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"),
		attribute.String("gen_ai.tool.name", name),
		attribute.String("gen_ai.tool.call.arguments", fmt.Sprintf(`{"page": %d}`, r.calls)),
		attribute.String("gen_ai.tool.call.result", Prose(2000)),
	))
	span.SetStatus(status, "")
	span.End()
	return r
}

// Query adds an ordinary span, named "SELECT orders".
func (r *Run) Query() *Run {
	_, span := r.agent.tracer.Start(r.ctx, "SELECT orders", trace.WithAttributes(attribute.String("db.system.name", "postgresql")))
	span.End()
	return r
}

// End gives the final answer and ends the root.
func (r *Run) End() *Run { return r.Model(4000).Finish() }

// Finish only ends the root.
func (r *Run) Finish() *Run {
	r.root.End()
	return r
}

// Fail ends the root with an error.
func (r *Run) Fail() *Run {
	r.root.SetStatus(codes.Error, "the agent gave up")
	r.root.End()
	return r
}

// recorder keeps a copy of what the SDK hands to its exporter's client.
type recorder struct {
	otlptrace.Client
	mutex   sync.Mutex
	batches []ptrace.Traces
}

func (r *recorder) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	encoded, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	batch, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(encoded)
	if err != nil {
		return err
	}
	r.mutex.Lock()
	r.batches = append(r.batches, batch)
	r.mutex.Unlock()
	return r.Client.UploadTraces(ctx, spans)
}
