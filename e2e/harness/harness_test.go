package harness

import "testing"

func TestAgentsReachTheSinkOnceItStopsRefusing(t *testing.T) {
	sink := StartSink(t)
	for protocol, address := range map[Protocol]string{GRPC: sink.GRPC, HTTP: sink.HTTP} {
		agent := NewAgent(t, protocol, address, map[string]string{"X-Tenant": "acme"})
		run := agent.Begin().Turns(2).Query().End()
		sink.Refuse.Store(true)
		sink.Refused.Store(0)
		flushed := make(chan error)
		go func() { flushed <- agent.TryFlush() }()
		WaitUntil(t, "the sink refuses", func() bool { return sink.Refused.Load() > 0 })
		sink.Refuse.Store(false)
		Must(t, <-flushed)

		spans := sink.Spans().OfTrace(run.Trace)
		RequireOnce(t, spans, agent.SentSpans())
		if len(spans) != 7 || spans[0].Headers["x-tenant"] != "acme" {
			t.Errorf("over %s came %d spans, with the headers %v", protocol, len(spans), spans[0].Headers)
		}
	}
}

func TestTheBucketOutlastsItsServer(t *testing.T) {
	s3 := StartS3(t)
	s3.Stop()
	s3.Start()
	if keys := s3.Keys(); len(keys) != 0 {
		t.Errorf("a new bucket holds %v", keys)
	}
}
