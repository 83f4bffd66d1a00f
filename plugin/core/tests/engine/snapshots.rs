use runfold_core::{Engine, Host};
use runfold_testkit::recorded::{assert_run, testdata};
use runfold_testkit::{EPOCH, SECOND, SimulatedHost, Span};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

#[test]
fn time_stands_still_while_the_host_is_stopped() {
    let mut host = SimulatedHost::new(json!({}));
    host.send(&[Span::model(2)]).drain().swap().now += 86_400 * SECOND;
    let totals = host.wait(1).send(&[Span::model(3), Span::root()]).finish().totals();
    assert_eq!([totals.run("turns"), totals.run("revision"), totals.run("anomalies")], [json!(2), json!(0), json!([])]);
}

#[test]
fn a_snapshot_holds_no_content() {
    let mut host = SimulatedHost::new(json!({}));
    let tool = Span::tool(3, "search").with("gen_ai.tool.call.arguments", "secret");
    host.send(&[
        Span::model(2).with("gen_ai.input.messages", "secret"),
        tool,
        Span::root().with("input.value", "secret"),
    ]);
    assert_eq!(memchr::memmem::find(&host.plugin.snapshot(), b"secret"), None);
}

#[test]
fn any_damage_is_refused_and_leaves_the_instance_usable() {
    let mut host = SimulatedHost::new(json!({}));
    let snapshot = host.send(&[Span::model(2), Span::root()]).plugin.snapshot();
    let mut engine = Engine::new(Host::default());
    for at in 0..snapshot.len() {
        let mut flipped = snapshot.clone();
        flipped[at] ^= 0x10;
        assert!(engine.restore(&flipped).is_err() && engine.restore(&snapshot[..at]).is_err(), "byte {at}");
    }
    engine.restore(&snapshot).unwrap();
    assert_eq!(engine.snapshot(), snapshot);
    assert!(engine.restore(&snapshot).is_err());
}

#[test]
fn a_restored_span_that_ends_before_it_starts_lasts_no_time() {
    let twin = |id, output| Span::model(id).with("gen_ai.response.id", "same").using(1000, output);
    let mut host = SimulatedHost::new(json!({}));
    let mut snapshot = host.send(&[twin(2, 70).during(2, 9), twin(3, 50).during(3, 4)]).plugin.snapshot();
    let [end, earlier] = [9, 1].map(|second| postcard::to_allocvec(&(EPOCH + second * SECOND)).unwrap());
    let at = memchr::memmem::find(&snapshot, &end).unwrap();
    snapshot[at..][..end.len()].copy_from_slice(&earlier);
    let checksum = xxh3_64(&snapshot[28..]);
    snapshot[20..28].copy_from_slice(&checksum.to_le_bytes());

    let mut host = SimulatedHost::new(json!({}));
    host.plugin.restore(&snapshot).unwrap();
    let totals = host.send(&[Span::root()]).finish().totals();
    // The shorter of two twins is the inner one, whose figures count.
    assert_eq!([totals.run("model_calls"), totals.run("tokens.out")], [1, 70]);
}

/// Its traces are: 1 open, 2 with a waiting root, 3 in grace, 4 only an ordinary root so far, 5
/// anomalous with its `keep` object unwritten, and 6 already deleted.
#[test]
fn a_snapshot_of_format_1_opens_whole() {
    let digits = std::fs::read_to_string(testdata("formats/1/snapshot.hex")).unwrap().replace('\n', "");
    let mut host = SimulatedHost::new(json!({"payloads": {"keep_percent": 0}}));
    host.plugin.restore(&hex::decode(digits).unwrap()).unwrap();
    host.send(&[Span::model(2).in_trace(4), Span::model(3).in_trace(6).failed()]);
    host.partition = b"acme".into();
    host.send(&[Span::root()]).finish();

    let id = |trace| Span::root().in_trace(trace).trace_id();
    let totals = |trace| host.revisions().into_iter().find(|span| span.trace_id() == id(trace)).unwrap();
    for (trace, expected) in [
        (
            1,
            json!({"outcome": "escalated", "tokens.in": 2007, "tokens.cached": 400, "tool_path": "search", "tenant": "acme"}),
        ),
        (4, json!({"outcome": "failed", "user": "u-1"})),
        (5, json!({"anomalies": ["incomplete", "tool_error"]})),
        (6, json!({"revision": 1, "model_calls": 2, "late_anomaly": true})),
    ] {
        assert_run(&totals(trace), &expected, &format!("trace {trace}"));
    }
    assert!(host.records.iter().any(|record| record["trace_id"] == id(2) && record["totals_on"] == "root"));
    assert!(matches!(&host.deletions[..], [(folder, _)] if folder.contains(&id(3))));
    assert!(host.store.get(&format!("keep/{}", id(5))).is_some());
}
