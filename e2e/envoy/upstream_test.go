package envoy

import (
	"io"
	"net"
	"testing"

	. "runfold/e2e/harness"
)

// relay passes connections on until it is closed, which takes the backend behind it down.
func relay(t testing.TB, from, to string) (down func()) {
	listener, err := net.Listen("tcp", from)
	Must(t, err)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			defer in.Close()
			if out, err := net.Dial("tcp", to); err == nil {
				defer out.Close()
				go io.Copy(in, out)
				go io.Copy(out, in)
			}
		}
	}()
	down = func() {
		_ = listener.Close()
		<-closed
	}
	t.Cleanup(down)
	return down
}

func TestTheUpstreamDown(t *testing.T) {
	t.Parallel()
	e, s3, sink := rig(t, setup{rules: patientRules, backendGRPC: FreeAddress(t), backendHTTP: FreeAddress(t)})
	down := relay(t, e.backendHTTP, sink.HTTP)
	early := e.agent(HTTP, nil)
	oneRun(early)
	early.Flush()
	down()

	// One root comes due in the outage, and two more runs are sent in it.
	e.rules = quickRules
	e.reload()
	e.waitForSome("deliveries_failed")
	agents := []*Agent{e.agent(GRPC, nil), e.agent(HTTP, nil)}
	var waits []func()
	for _, agent := range agents {
		oneRun(agent)
		waits = append(waits, flushing(t, agent))
	}
	WaitUntil(t, "the senders retry", func() bool { return e.stat("wasmcustom.runfold.resent_spans") >= 24 })
	e.waitFor("held_spans", 3)

	relay(t, e.backendHTTP, sink.HTTP)
	relay(t, e.backendGRPC, sink.GRPC)
	sent := early.Sent()
	for n, agent := range agents {
		waits[n]()
		sent = append(sent, agent.Sent()...)
	}
	want := e.replay(sent)
	got := sink.WaitForSameTotals(want)
	RequireOnce(t, got.With("agent.run.outcome"), want.With("agent.run.outcome"))
	RequireSamePayloads(t, got, want)
	s3.RequireResolved(got)
	e.waitFor("held_spans", 0)
	e.waitFor("spans_dropped", 0)
}

func TestSendersAreSlowedWhileTooMuchIsHeld(t *testing.T) {
	t.Parallel()
	sink := StartSink(t)
	e := start(t, setup{
		rules:    patientRules + "hooks: [derive_dimensions]\n",
		settings: []string{"metadata_keys:", "max_held_mib: 1\n            metadata_keys:"},
	}, sink)
	heavy := recorded(t, func(agent *Agent) { agent.Begin().Finish() })
	heavy.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).Attributes().PutStr("note", Prose(1_100_000))
	PostAll(t, e.HTTP, heavy)
	next := recorded(t, oneRun)
	equal(t, "the status", Post(t, e.HTTP, next, nil), 503)

	e.rules = quickRules + "hooks: [derive_dimensions]\n"
	e.reload()
	sink.WaitFor(SpansOf(heavy))
	e.waitFor("held_bytes", 0)
	PostAll(t, e.HTTP, next)
}
