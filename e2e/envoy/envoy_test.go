// Package envoy tests dist/runfold-envoy.wasm in a stock Envoy, on the configuration in
// examples/envoy.
package envoy

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	. "runfold/e2e/harness"
)

// Under these rules a root waits briefly, or for longer than any test.
const (
	quickRules   = "runs: {settle: 300ms}\n"
	patientRules = "runs: {settle: 10m}\n"
)

// setup says what differs from the example.
type setup struct {
	// Each is host:port. By default the backends are the sink, and nothing listens at the store.
	store, backendGRPC, backendHTTP string
	rules, module                   string
	// storeTimeout is by default long enough for a loaded machine.
	storeTimeout string
	workers      int
	// settings and bootstrap are pairs of old and new text, for runfold.yaml and envoy.yaml.
	settings, bootstrap []string
}

type envoy struct {
	*Process
	setup
	t                 testing.TB
	GRPC, HTTP, admin string
	folder            string
}

// rig is Envoy with a real store and backend.
func rig(t testing.TB, s setup) (*envoy, *S3, *Sink) {
	t.Helper()
	s3, sink := StartS3(t), StartSink(t)
	s.store = s3.Address
	return start(t, s, sink), s3, sink
}

func start(t testing.TB, s setup, sink *Sink) *envoy {
	t.Helper()
	s.store = cmp.Or(s.store, FreeAddress(t))
	s.backendGRPC, s.backendHTTP = cmp.Or(s.backendGRPC, sink.GRPC), cmp.Or(s.backendHTTP, sink.HTTP)
	s.rules, s.module = cmp.Or(s.rules, quickRules), cmp.Or(s.module, Path(t, "dist/runfold-envoy.wasm"))
	e := &envoy{setup: s, t: t, folder: t.TempDir()}

	changes := append([]string{
		"examples/envoy/runfold.yaml", e.writeFilter(), "example-key", S3AccessKey, "example-secret", S3SecretKey,
	}, s.bootstrap...)
	// Envoy picks its own ports: it compiles for seconds before it listens, and could lose given ones.
	for port, address := range map[int]string{
		4317: ":0", 4318: ":0", 9901: ":0", 9000: s.store, 14317: s.backendGRPC, 14318: s.backendHTTP,
	} {
		_, ours, _ := net.SplitHostPort(address)
		changes = append(changes, fmt.Sprintf("port_value: %d}", port), "port_value: "+ours+"}")
	}
	bootstrap := WriteFile(t, filepath.Join(e.folder, "envoy.yaml"), example(t, "envoy.yaml", changes))

	install := exec.Command(Path(t, "e2e/envoy/install-envoy"))
	install.Stderr = os.Stderr
	program, err := install.Output()
	Must(t, err)
	adminFile := filepath.Join(e.folder, "admin")
	e.Process = Start(t, nil, strings.TrimSpace(string(program)), "-c", bootstrap, "--disable-hot-restart",
		"--concurrency", strconv.Itoa(max(1, s.workers)), "--log-level", "warn", "--admin-address-path", adminFile)
	WaitUntil(t, "Envoy has its admin port", func() bool {
		address, _ := os.ReadFile(adminFile)
		e.admin = string(address)
		return e.admin != ""
	})
	e.waitForStat("listener_manager.workers_started", 1)
	addresses := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(e.adminPage("/listeners"), -1)
	equal(t, "the number of Envoy's OTLP ports", len(addresses), 2)
	e.GRPC, e.HTTP = addresses[0], addresses[1]
	return e
}

// example is a file of examples/envoy with some texts replaced, each of which must be there.
func example(t testing.TB, name string, changes []string) string {
	t.Helper()
	text, err := os.ReadFile(Path(t, "examples/envoy/"+name))
	Must(t, err)
	for n := 0; n < len(changes); n += 2 {
		if !bytes.Contains(text, []byte(changes[n])) {
			t.Fatalf("%s has no %q", name, changes[n])
		}
	}
	return strings.NewReplacer(changes...).Replace(string(text))
}

// exampleRules, as a setup's rules, leaves the example's own.
const exampleRules = "(the example's)"

func (e *envoy) writeFilter() string {
	text := example(e.t, "runfold.yaml", append(append([]string{}, e.settings...),
		"cluster: store", "cluster: store\n              timeout: "+cmp.Or(e.storeTimeout, "80s"),
		"dist/runfold-envoy.wasm", e.module, "127.0.0.1:9000", e.store, "127.0.0.1:14318", e.backendHTTP))
	if e.rules != exampleRules {
		const indent = "              "
		head, _, _ := strings.Cut(text, " rules:\n")
		text = head + " rules:\n" + indent + strings.ReplaceAll(e.rules, "\n", "\n"+indent)
	}
	return WriteFile(e.t, filepath.Join(e.folder, "runfold.yaml"), text)
}

// reload writes the setup as it is now, and waits until Envoy has taken it.
func (e *envoy) reload() {
	e.t.Helper()
	const reloads = "extension_config_discovery.http_filter.runfold.config_reload"
	before := e.stat(reloads)
	e.writeFilter()
	e.waitForStat(reloads, before+1)
}

// replay is what `runfold replay` makes of batches under the same rules.
func (e *envoy) replay(batches []ptrace.Traces) Spans {
	e.t.Helper()
	return Replay(e.t, WriteFile(e.t, filepath.Join(e.t.TempDir(), "rules.yaml"), e.rules), batches)
}

func (e *envoy) agent(protocol Protocol, headers map[string]string) *Agent {
	return NewAgent(e.t, protocol, map[Protocol]string{GRPC: e.GRPC, HTTP: e.HTTP}[protocol], headers)
}

// stat is one of Envoy's statistics, or -1 if there is none of that name.
func (e *envoy) stat(name string) int {
	e.t.Helper()
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + `: (\d+)$`).FindStringSubmatch(e.adminPage("/stats"))
	if match == nil {
		return -1
	}
	value, err := strconv.Atoi(match[1])
	Must(e.t, err)
	return value
}

func (e *envoy) adminPage(path string) string {
	e.t.Helper()
	return send(e.t, http.MethodGet, e.admin, path, nil).body
}

func (e *envoy) waitForStat(name string, want int) {
	e.t.Helper()
	Eventually(e.t, func() error {
		if got := e.stat(name); got != want {
			return fmt.Errorf("%s is %d, want %d", name, got, want)
		}
		return nil
	})
}

// waitFor waits for one of the filter's own statistics to have a value.
func (e *envoy) waitFor(name string, want int) {
	e.t.Helper()
	e.waitForStat("wasmcustom.runfold."+name, want)
}

func (e *envoy) waitForSome(name string) {
	e.t.Helper()
	WaitUntil(e.t, name+" is counted", func() bool { return e.stat("wasmcustom.runfold."+name) > 0 })
}

type answer struct {
	status            int
	contentType, body string
}

// send makes one request, with headers as pairs of name and value.
func send(t testing.TB, method, address, path string, body []byte, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequest(method, "http://"+address+path, bytes.NewReader(body))
	Must(t, err)
	request.Close = true
	for n := 0; n < len(headers); n += 2 {
		request.Header.Set(headers[n], headers[n+1])
	}
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(t, err)
	return answer{response.StatusCode, response.Header.Get("Content-Type"), string(text)}
}

// serve starts a server that stands in for the backend or the store, and returns its address.
func serve(t testing.TB, handler http.HandlerFunc) string {
	t.Helper()
	listener, err := net.Listen("tcp", FreeAddress(t))
	Must(t, err)
	server := &http.Server{Handler: handler}
	go server.Serve(listener)
	t.Cleanup(func() { _ = server.Close() })
	return listener.Addr().String()
}

// recorded is what the SDK exports for some runs, which Envoy has not seen.
func recorded(t testing.TB, trace func(*Agent)) ptrace.Traces {
	t.Helper()
	agent := NewAgent(t, GRPC, StartSink(t).GRPC, nil)
	trace(agent)
	agent.Flush()
	equal(t, "the number of batches", len(agent.Sent()), 1)
	return agent.Sent()[0]
}

// flushing exports in the background, as the SDK retries. The result waits for its success.
func flushing(t testing.TB, agent *Agent) (wait func()) {
	flushed := make(chan error, 1)
	go func() { flushed <- agent.TryFlush() }()
	return func() {
		t.Helper()
		Must(t, <-flushed)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%.2000q lacks %q", text, part)
	}
}
