package harness

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// ReadTraces reads the OTLP JSON Lines files that match a pattern, one batch a line.
func ReadTraces(t testing.TB, pattern string) (batches []ptrace.Traces) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	Must(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		Must(t, err)
		for line := range bytes.Lines(text) {
			if len(bytes.TrimSpace(line)) > 0 {
				batch, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(line)
				Must(t, err)
				batches = append(batches, batch)
			}
		}
	}
	if len(batches) == 0 {
		t.Fatalf("no traces in %s", pattern)
	}
	return batches
}

// WriteTraces writes batches to a new OTLP JSON Lines file, and returns its path.
func WriteTraces(t testing.TB, batches []ptrace.Traces) string {
	t.Helper()
	var text []byte
	for _, batch := range batches {
		line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(batch)
		Must(t, err)
		text = append(append(text, line...), '\n')
	}
	return WriteFile(t, filepath.Join(t.TempDir(), "traces.jsonl"), string(text))
}

// Runfold runs dist/runfold, which must succeed.
func Runfold(t testing.TB, env []string, args ...string) {
	t.Helper()
	if code := Start(t, env, Path(t, "dist/runfold"), args...).Wait(); code != 0 {
		t.Fatalf("runfold %v exits with %d", args, code)
	}
}

// Replay is what `runfold replay` makes of batches under a rules file: what any host must match.
func Replay(t testing.TB, rulesPath string, batches []ptrace.Traces) Spans {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out.jsonl")
	Runfold(t, nil, "replay", WriteTraces(t, batches), "--rules", rulesPath, "--plugin", Path(t, "dist/runfold.wasm"), "--store", t.TempDir(), "--out", out)
	return SpansOf(ReadTraces(t, out)...)
}

// Post sends one batch to a host:port as OTLP protobuf over HTTP, once, and returns the status.
func Post(t testing.TB, address string, batch ptrace.Traces, headers map[string]string) int {
	t.Helper()
	body, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(batch)
	Must(t, err)
	request, err := http.NewRequest(http.MethodPost, "http://"+address+"/v1/traces", bytes.NewReader(body))
	Must(t, err)
	request.Close = true // the server may have restarted since the last one
	request.Header.Set("Content-Type", "application/x-protobuf")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	Must(t, err)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

// PostAll posts batches in order, each of which must be accepted.
func PostAll(t testing.TB, address string, batches ...ptrace.Traces) {
	t.Helper()
	for _, batch := range batches {
		if status := Post(t, address, batch, nil); status != http.StatusOK {
			t.Fatalf("a batch was answered with %d", status)
		}
	}
}
