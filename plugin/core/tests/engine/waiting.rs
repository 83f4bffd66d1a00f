//! Roots that wait, and summaries.

use runfold_testkit::{SECOND, SimulatedHost, Span, batch};
use serde_json::json;

fn host() -> SimulatedHost {
    SimulatedHost::new(json!({"runs": {"settle": "10s", "idle": "60s", "grace": "60s"}}))
}

#[test]
fn only_the_root_waits_and_stragglers_count() {
    let mut host = host();
    host.send(&[Span::model(2), Span::root()]).wait(9).send(&[Span::model(3)]);
    assert_eq!(host.spans().iter().map(Span::id).collect::<Vec<_>>(), [2, 3]);
    let totals = host.wait(1).totals();
    assert_eq!((totals.id(), totals.run("turns"), totals.run("revision")), (1, json!(2), json!(0)));
    assert_eq!(host.finish().revisions().len(), 1);
}

#[test]
fn a_late_span_brings_a_revision_and_a_late_resend_brings_none() {
    let mut host = host();
    let run = [Span::model(2), Span::root().with_resource("team", "support")];
    host.send(&run).wait(500).send(&run).wait(500);
    assert_eq!(host.revisions().len(), 1);

    let summary = host.send(&[Span::model(3)]).wait(10).totals();
    assert!(summary.is_summary());
    assert_eq!([summary.run("revision"), summary.run("cost_usd")], [json!(1), json!(0.007)]);
    assert_eq!(summary.run("cost_delta_usd"), 0.0035);
    assert_eq!(summary.proto.parent_span_id, run[1].proto.span_id);
    assert_eq!(
        [summary.proto.start_time_unix_nano, summary.proto.end_time_unix_nano],
        [run[1].proto.end_time_unix_nano; 2]
    );
    assert_eq!(summary.resource, run[1].resource);
    assert_eq!(host.counter("runs", "completed"), 1);
}

#[test]
fn a_run_with_no_root_closes_when_idle_and_is_corrected_when_the_root_comes() {
    let mut host = host();
    assert!(host.send(&[Span::model(2)]).wait(59).revisions().is_empty());
    assert_eq!(host.wait(1).totals().run("outcome"), "incomplete");
    let root = host.send(&[Span::root()]).wait(10).totals();
    assert_eq!((root.id(), root.run("outcome"), root.run("revision")), (1, json!("completed"), json!(1)));
    assert_eq!(root.run("cost_delta_usd"), 0.0);
}

#[test]
fn an_ordinary_root_that_left_early_is_remembered() {
    let mut host = host();
    let root = Span::new(1, "POST /chat").during(0, 9).with("tenant", "acme").failed();
    assert_eq!(host.send([&root]).spans(), [root]);
    let summary = host.send(&[Span::model(2)]).wait(10).totals();
    assert!(summary.is_summary());
    assert_eq!([summary.run("outcome"), summary.run("tenant")], ["failed", "acme"]);
}

#[test]
fn a_root_resent_while_it_waits_leaves_once() {
    let mut host = host();
    host.send(&[Span::model(2), Span::root()]).send(&[Span::root()]).finish();
    assert_eq!(host.spans().iter().filter(|span| span.id() == 1).count(), 1);
}

#[test]
fn a_root_whose_batch_was_aborted_waits_when_it_comes_again() {
    let mut host = host();
    let run = [Span::model(2), Span::root()];
    let open = host.prepare(batch(&run)).unwrap();
    host.abort(open);
    let totals = host.wait(30).send(&run).finish().totals();
    assert_eq!((totals.id(), totals.run("revision"), totals.run("cost_usd")), (1, json!(0), json!(0.0035)));
}

#[test]
fn drain_releases_waiting_roots_and_nothing_else() {
    let mut host = host();
    host.send(&[Span::model(2).in_trace(2), Span::model(2), Span::root()]).drain();
    assert_eq!(host.revisions().iter().map(Span::id).collect::<Vec<_>>(), [1]);
    assert_eq!(host.counter("open_runs", ""), 1);
}

#[test]
fn partitions_keep_runs_apart_and_come_back_with_what_leaves_later() {
    let mut host = host();
    for (partition, calls) in [("acme", 2..3), ("../globex", 2..4)] {
        host.partition = partition.into();
        host.send(&calls.map(|id| Span::model(id).with_prompt()).chain([Span::root()]).collect::<Vec<_>>());
    }
    host.sent_on.clear();
    let turns: Vec<_> = host.finish().spans().iter().map(|root| root.run("turns")).collect();
    assert_eq!(turns, [1, 2]);
    assert_eq!([&host.sent_on[0].0[..], &host.sent_on[1].0], [&b"acme"[..], b"../globex"]);
    // The first 16 digits of the SHA-256 of "acme".
    assert_eq!(host.store.keys("822b33ad87c148a0/payloads/").len(), 1);
}

#[test]
fn a_clock_that_steps_back_neither_hurries_a_root_nor_holds_it_for_long() {
    for (step, wait) in [(5, 15), (86_400, 11)] {
        let mut host = host();
        host.send(&[Span::model(2), Span::root()]).now -= step * SECOND;
        assert!(host.wait(wait - 1).revisions().is_empty());
        assert_eq!(host.wait(1).totals().id(), 1);
    }
}

#[test]
fn new_rules_apply_to_open_runs() {
    let mut host = host();
    host.send(&[Span::model(2), Span::root()]);
    host.configure(&json!({"version": "2", "runs": {"settle": "1s"}, "anomalies": {"max_turns": 0}}));
    let totals = host.wait(1).totals();
    assert_eq!([totals.run("rules_version"), totals.run("anomalies")], [json!("2"), json!(["many_turns"])]);
}

#[test]
fn a_batch_that_is_cut_short_is_refused_for_good_and_leaves_no_trace() {
    let mut host = host();
    let whole = batch(&[Span::model(2), Span::root()]);
    for length in 1..whole.len() {
        assert!(!host.send_batch(whole[..length].to_vec()).unwrap_err().retryable);
    }
    assert_eq!(host.counter("open_runs", "") + host.counter("open_tickets", ""), 0);
}

#[test]
fn a_records_revision_is_not_written_while_the_one_before_still_is() {
    let mut host = host();
    let first = host.send(&[Span::model(2), Span::root()]).plugin.finish().jobs.remove(0);
    assert!(host.send(&[Span::model(3)]).wait(20).store.keys("runs/").is_empty());
    host.plugin.report(first.id, host.store.run(&first), host.now);
    let record: serde_json::Value = serde_json::from_slice(&host.wait(1).store.get(&first.key).unwrap()).unwrap();
    assert_eq!(record["run"]["cost_usd"], 0.007);
}
