//! Past a limit, a run is `partial`, its payloads are kept, a counter says so and no span is dropped.

use runfold_testkit::{SimulatedHost, Span, batch};
use serde_json::{Value, json};

fn limited(limits: Value) -> SimulatedHost {
    SimulatedHost::new(json!({"limits": limits, "payloads": {"keep_percent": 0}}))
}

#[test]
fn too_many_open_runs_or_spans_close_the_oldest_run() {
    for limit in ["open_runs", "open_spans"] {
        let mut host = limited(json!({limit: 3}));
        (1..=4).for_each(|trace| _ = host.send(&[Span::model(2).in_trace(trace).with_prompt()]).wait(1));
        assert_eq!([host.counter("open_runs", ""), host.counter("limits_hit", limit)], [3, 1]);
        assert_eq!(host.totals().trace_id(), Span::root().trace_id());

        let totals = host.send(&[Span::root()]).finish().span(1);
        assert_eq!([totals.run("anomalies"), totals.run("payloads_kept")], [json!(["partial"]), json!(true)]);
        assert_eq!(host.store.keys("payloads/").len(), 4);
    }
}

#[test]
fn packing_open_runs_near_the_limit_changes_nothing() {
    let [roomy, packed] = [1_000_000, 400].map(|open_spans| {
        let mut host = limited(json!({"open_spans": open_spans}));
        for span in [Span::model(2).with_prompt(), Span::tool(3, "search"), Span::model(4), Span::model(2)] {
            (1..=50).for_each(|trace| _ = host.send(&[span.clone().in_trace(trace)]));
        }
        (1..=40).for_each(|trace| _ = host.send(&[Span::root().in_trace(trace)]));
        assert_eq!([host.drain().counter("runs", "completed"), host.counter("limits_hit", "open_spans")], [40, 0]);
        let comparable = |record: &mut Value| {
            // The two hosts have their own rules and segment tokens.
            ["rules_hash", "segment"].into_iter().for_each(|key| record["run"][key] = Value::Null);
            ["trace_id", "run", "calls", "tools", "why"].map(|key| record[key].take())
        };
        let records: Vec<_> = host.swap().finish().records.iter_mut().map(comparable).collect();
        (host.store.keys("payloads/").len(), records)
    });
    assert_eq!([packed.0, packed.1.len()], [10, 50]);
    assert_eq!(packed, roomy);
}

#[test]
fn spans_past_a_runs_limit_pass_uncounted_with_their_payloads_kept() {
    let mut host = limited(json!({"spans_per_run": 3}));
    host.send(&(2..12).map(|id| Span::model(id).with_prompt()).chain([Span::root()]).collect::<Vec<_>>()).finish();
    let totals = host.totals();
    assert_eq!([totals.run("anomalies"), totals.run("cost_complete")], [json!(["partial"]), json!(false)]);
    assert_eq!([host.spans().len(), host.store.keys("payloads/").len()], [11, 10]);
    assert_eq!(host.counter("limits_hit", "spans_per_run"), 1);
}

#[test]
fn closed_runs_past_their_memory_keep_their_payloads() {
    let mut host = limited(json!({"closed_runs_mib": 1}));
    for trace in 1..=4000 {
        host.send(&[Span::model(2).in_trace(trace).with_prompt(), Span::root().in_trace(trace)]);
    }
    let forgotten = host.wait(10).counter("limits_hit", "closed_runs_mib");
    assert!(forgotten > 0 && host.counter("runs_in_grace", "") + forgotten == 4000);
    assert!(host.finish().store.keys("payloads/").len() as u64 >= forgotten);
}

#[test]
fn too_many_open_tickets_ask_the_sender_to_retry() {
    let mut host = limited(json!({}));
    let tickets: Vec<_> = (0..4096).map(|_| host.prepare(batch(&[Span::model(2)])).unwrap()).collect();
    assert!(host.send_batch(batch(&[Span::root()])).unwrap_err().retryable);
    tickets.into_iter().for_each(|open| host.abort(open));
    assert_eq!(host.send(&[Span::root()]).finish().totals().run("turns"), 1);
}

/// `make bench` shows that the time is linear.
#[test]
fn a_run_of_fifty_thousand_spans_is_counted_however_deep_or_wide() {
    for is_deep in [true, false] {
        let span = |id: u64| if id.is_multiple_of(2) { Span::model(id) } else { Span::tool(id, "step") };
        let spans = (2..=50_001).rev().map(|id| span(id).under(if is_deep { id - 1 } else { 1 }));
        let mut host = limited(json!({}));
        spans.chain([Span::root()]).collect::<Vec<_>>().chunks(512).for_each(|spans| _ = host.send(spans));
        let run = &host.finish().records[0]["run"];
        assert_eq!([&run["model_calls"], &run["tool_calls"], &run["cost_usd"]], [25_000.0, 25_000.0, 87.5]);
    }
}
