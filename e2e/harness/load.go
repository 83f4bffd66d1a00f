package harness

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// Load is a stream of batches, made as they are asked for, with fresh ids and content.
type Load = iter.Seq[ptrace.Traces]

// PayloadKeys are the attributes of AgentLoad that are large enough to move.
var PayloadKeys = []string{"gen_ai.input.messages", "gen_ai.tool.call.result"}

var words = strings.Fields(`order parcel depot refund invoice ledger route shelf customer delivery address café
	warehouse the a of to was is not and please check 倉庫 €12 yesterday missing tracking number carrier`)

// Prose returns new text of about so many bytes.
func Prose(size int) string {
	var text strings.Builder
	text.Grow(size + 16)
	for text.Len() < size {
		text.WriteString(words[rand.IntN(len(words))])
		text.WriteByte(' ')
	}
	return text.String()
}

func message(role, text string) string {
	return `{"role":"` + role + `","parts":[{"type":"text","content":"` + text + `"}]}`
}

// OrdinaryLoad is batches of 510 HTTP and database spans with ten attributes, one in ten a root.
func OrdinaryLoad(batches int) Load {
	return func(yield func(ptrace.Traces) bool) {
		for range batches {
			batch, spans := newBatch()
			for range 51 {
				root := newRoot()
				for n := range 10 {
					span := root.add(spans, "GET /orders/{id}", n == 9)
					attributes := span.Attributes()
					attributes.PutStr("http.request.method", "GET")
					attributes.PutStr("http.route", "/orders/{id}")
					attributes.PutInt("http.response.status_code", 200)
					attributes.PutStr("url.path", fmt.Sprintf("/orders/%d", rand.Uint32()))
					attributes.PutStr("url.scheme", "https")
					attributes.PutStr("server.address", "orders.example")
					attributes.PutInt("server.port", 443)
					attributes.PutStr("network.protocol.version", "1.1")
					attributes.PutStr("user_agent.original", Prose(40))
					attributes.PutInt("http.response.body.size", rand.Int64N(100_000))
				}
			}
			if !yield(batch) {
				return
			}
		}
	}
}

// AgentLoad is runs of so many turns, each a model call and a tool call, whose context grows to
// contextBytes. Five runs go on at a time, and a batch has one turn of each.
func AgentLoad(runs, turns, contextBytes int) Load {
	const together = 5
	return func(yield func(ptrace.Traces) bool) {
		for begun := 0; begun < runs; begun += together {
			roots := make([]root, min(together, runs-begun))
			contexts := make([]string, len(roots))
			for n := range roots {
				roots[n], contexts[n] = newRoot(), message("system", "You help with orders.")
			}
			for turn := 1; turn <= turns; turn++ {
				batch, spans := newBatch()
				for n, root := range roots {
					result := Prose(contextBytes / turns)
					contexts[n] += "," + message("user", result)
					root.addTurn(spans, turn, "["+contexts[n]+"]", result)
					if turn == turns {
						attributes := root.add(spans, "invoke_agent support", true).Attributes()
						attributes.PutStr("gen_ai.operation.name", "invoke_agent")
						attributes.PutStr("gen_ai.agent.name", "support")
					}
				}
				if !yield(batch) {
					return
				}
			}
		}
	}
}

func newBatch() (ptrace.Traces, ptrace.SpanSlice) {
	batch := ptrace.NewTraces()
	resource := batch.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "shop")
	scope := resource.ScopeSpans().AppendEmpty()
	scope.Scope().SetName("runfold.load")
	return batch, scope.Spans()
}

type root struct {
	trace pcommon.TraceID
	id    pcommon.SpanID
	start time.Time
}

func newRoot() root {
	r := root{id: newSpanID(), start: time.Now()}
	binary.BigEndian.PutUint64(r.trace[:], rand.Uint64())
	binary.BigEndian.PutUint64(r.trace[8:], rand.Uint64())
	return r
}

func newSpanID() (id pcommon.SpanID) {
	binary.BigEndian.PutUint64(id[:], rand.Uint64())
	return id
}

// add adds a child, or the root itself.
func (r root) add(spans ptrace.SpanSlice, name string, itself bool) ptrace.Span {
	span := spans.AppendEmpty()
	span.SetName(name)
	span.SetTraceID(r.trace)
	if itself {
		span.SetSpanID(r.id)
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(r.start))
	} else {
		span.SetSpanID(newSpanID())
		span.SetParentSpanID(r.id)
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	}
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	return span
}

func (r root) addTurn(spans ptrace.SpanSlice, turn int, prompt, result string) {
	model := r.add(spans, "chat gpt-4o-mini", false).Attributes()
	model.PutStr("gen_ai.operation.name", "chat")
	model.PutStr("gen_ai.provider.name", "openai")
	model.PutStr("gen_ai.request.model", "gpt-4o-mini")
	model.PutInt("gen_ai.usage.input_tokens", int64(len(prompt)/4))
	model.PutInt("gen_ai.usage.output_tokens", 50+rand.Int64N(200))
	model.PutStr("gen_ai.input.messages", prompt)
	model.PutStr("gen_ai.output.messages", "["+message("assistant", Prose(200))+"]")

	name := []string{"search", "read", "refund"}[rand.IntN(3)]
	tool := r.add(spans, "execute_tool "+name, false).Attributes()
	tool.PutStr("gen_ai.operation.name", "execute_tool")
	tool.PutStr("gen_ai.tool.name", name)
	tool.PutStr("gen_ai.tool.call.arguments", fmt.Sprintf(`{"page": %d}`, turn))
	tool.PutStr("gen_ai.tool.call.result", result)
}

// Send exports a load over gRPC, uncompressed, four requests at a time, and returns how many spans
// it held. Each request must be accepted.
func Send(t testing.TB, address string, load Load) (spans int64) {
	t.Helper()
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	Must(t, err)
	defer connection.Close()
	client := ptraceotlp.NewGRPCClient(connection)
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(4)
	for batch := range load {
		if ctx.Err() != nil {
			break
		}
		spans += int64(batch.SpanCount())
		group.Go(func() error {
			_, err := client.Export(ctx, ptraceotlp.NewExportRequestFromTraces(batch))
			return err
		})
	}
	Must(t, group.Wait())
	return spans
}

// WriteFigures writes a benchmark's figures to dist/bench/<name>.json.
func WriteFigures(t testing.TB, name string, figures map[string]float64) {
	t.Helper()
	folder := filepath.Join(Path(t, "dist"), "bench")
	Must(t, os.MkdirAll(folder, 0o755))
	text, err := json.MarshalIndent(figures, "", "  ")
	Must(t, err)
	WriteFile(t, filepath.Join(folder, name+".json"), string(text)+"\n")
}
