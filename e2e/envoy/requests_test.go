package envoy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	. "runfold/e2e/harness"
)

const protobufType, jsonType = "application/x-protobuf", "application/json"

// export sends a batch over gRPC once, on a connection of its own.
func export(t testing.TB, address string, batch ptrace.Traces, options ...grpc.CallOption) error {
	t.Helper()
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	Must(t, err)
	defer connection.Close()
	_, err = ptraceotlp.NewGRPCClient(connection).Export(t.Context(), ptraceotlp.NewExportRequestFromTraces(batch), options...)
	return err
}

func encoded(t testing.TB, batch ptrace.Traces, contentType string) []byte {
	t.Helper()
	marshaler := map[string]ptrace.Marshaler{protobufType: &ptrace.ProtoMarshaler{}, jsonType: &ptrace.JSONMarshaler{}}[contentType]
	body, err := marshaler.MarshalTraces(batch)
	Must(t, err)
	return body
}

func gzipped(body []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(body)
	_ = writer.Close()
	return out.Bytes()
}

func oneRun(agent *Agent) { agent.Begin().Turns(2).End() }

func TestEveryFormOfRequestIsProcessed(t *testing.T) {
	t.Parallel()
	e, s3, sink := rig(t, setup{})
	var sent []ptrace.Traces
	next := func() ptrace.Traces {
		sent = append(sent, recorded(t, oneRun))
		return sent[len(sent)-1]
	}
	for _, contentType := range []string{protobufType, jsonType} {
		plain := send(t, "POST", e.HTTP, "/v1/traces?a=b", encoded(t, next(), contentType), "Content-Type", contentType)
		equal(t, "the status of "+contentType, plain.status, 200)
		zipped := send(t, "POST", e.HTTP, "/v1/traces", gzipped(encoded(t, next(), contentType)), "Content-Type", contentType, "Content-Encoding", "gzip")
		equal(t, "the status of gzipped "+contentType, zipped.status, 200)
	}
	// Nothing is left of a request that has only a root.
	onlyRoot := func() ptrace.Traces {
		sent = append(sent, recorded(t, func(agent *Agent) { agent.Begin().Finish() }))
		return sent[len(sent)-1]
	}
	PostAll(t, e.HTTP, onlyRoot())
	Must(t, export(t, e.GRPC, onlyRoot()))
	Must(t, export(t, e.GRPC, next()))
	Must(t, export(t, e.GRPC, next(), grpc.UseCompressor("gzip")))
	Must(t, export(t, e.GRPC, ptrace.NewTraces()))
	// With no length, as Node's exporter sends it.
	chunked, err := http.Post("http://"+e.HTTP+"/v1/traces", jsonType, io.MultiReader(bytes.NewReader(encoded(t, next(), jsonType))))
	Must(t, err)
	Must(t, chunked.Body.Close())
	equal(t, "the status of a chunked request", chunked.StatusCode, 200)

	want := e.replay(sent)
	got := sink.WaitForSameTotals(want)
	RequireSamePayloads(t, got, want)
	s3.RequireResolved(got)
}

func TestABodyThatEndsInTrailersIsProcessed(t *testing.T) {
	t.Parallel()
	const decompressor = `http_filters:
                  - name: decompressor
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.decompressor.v3.Decompressor
                      decompressor_library:
                        name: gzip
                        typed_config: {"@type": type.googleapis.com/envoy.extensions.compression.gzip.decompressor.v3.Gzip}
                  - name: runfold`
	e, s3, sink := rig(t, setup{bootstrap: []string{"http_filters:\n                  - name: runfold", decompressor}})
	agent := e.agent(HTTP, nil)
	oneRun(agent)
	agent.Flush()
	got := sink.WaitFor(agent.SentSpans())
	RequireSamePayloads(t, got, e.replay(agent.Sent()))
	s3.RequireResolved(got)
}

func TestOtherTrafficPassesByteForByte(t *testing.T) {
	t.Parallel()
	echo := serve(t, func(response http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		fmt.Fprintf(response, "%s %d %s", request.RequestURI, request.ContentLength, body)
	})
	e := start(t, setup{backendHTTP: echo}, StartSink(t))
	run := encoded(t, recorded(t, oneRun), protobufType)
	ordinary := gzipped(encoded(t, recorded(t, func(agent *Agent) { agent.Ordinary() }), jsonType))
	for path, body := range map[string][]byte{"/v1/logs": run, "/v1/metrics": []byte("\xff"), "/health": nil, "/v1/traces": ordinary} {
		got := send(t, "POST", e.HTTP, path, body, "Content-Type", jsonType, "Content-Encoding", "gzip", "User-Agent", "caf\xe9")
		equal(t, "what came through on "+path, got.body, fmt.Sprintf("%s %d %s", path, len(body), body))
	}
}

func TestBadRequestsAreRejectedWithTheirCauseAndGoNoFurther(t *testing.T) {
	t.Parallel()
	var passed atomic.Int64
	backend := serve(t, func(http.ResponseWriter, *http.Request) { passed.Add(1) })
	sink := StartSink(t)
	e := start(t, setup{backendHTTP: backend, settings: []string{"metadata_keys:", "max_request_mib: 1\n            metadata_keys:"}}, sink)
	run := encoded(t, recorded(t, oneRun), protobufType)
	large := recorded(t, func(agent *Agent) { agent.Begin().Model(1_100_000) })
	for _, bad := range []struct {
		contentType, encoding string
		body                  []byte
		status                int
		cause                 string
	}{
		{protobufType, "", run[:len(run)/2], 400, "cut short"},
		{protobufType, "gzip", run, 400, "cannot inflate"},
		{jsonType, "", []byte(`{"resourceSpans": [`), 400, "line 1"},
		{protobufType, "zstd", run, 415, "zstd"},
		{"text/plain", "", run, 415, "content type"},
		{protobufType, "gzip", slices.Repeat(gzipped(make([]byte, 8<<20)), 100), 413, "max_request_mib"},
	} {
		got := send(t, "POST", e.HTTP, "/v1/traces", bad.body, "Content-Type", bad.contentType, "Content-Encoding", bad.encoding)
		equal(t, "the status for "+bad.cause, got.status, bad.status)
		equal(t, "the answer's type", got.contentType, strings.Replace(bad.contentType, "text/plain", protobufType, 1))
		contains(t, got.body, bad.cause)
	}
	equal(t, "the code for a large message", status.Code(export(t, e.GRPC, large)), codes.ResourceExhausted)
	e.waitFor("requests_rejected", 7)
	equal(t, "the number of requests that went on", passed.Load()+sink.Count.Load(), 0)
}

func TestTwoWorkersAreRefused(t *testing.T) {
	t.Parallel()
	sink, batch := StartSink(t), recorded(t, oneRun)
	e := start(t, setup{workers: 2}, sink)
	const advice = "Envoy has 2 workers, and each would count only part of a run; start it with --concurrency 1"
	for range 10 {
		got := send(t, "POST", e.HTTP, "/v1/traces", encoded(t, batch, protobufType), "Content-Type", protobufType)
		equal(t, "the status", got.status, 503)
		contains(t, got.body, advice)
		refusal := status.Convert(export(t, e.GRPC, batch))
		equal(t, "the code", refusal.Code(), codes.Unavailable)
		contains(t, refusal.Message(), advice)
	}
	e.WaitForOutput(advice, 1)
	e.waitFor("requests_refused", 20)
	equal(t, "the number of spans that went on", sink.Count.Load(), 0)
}
