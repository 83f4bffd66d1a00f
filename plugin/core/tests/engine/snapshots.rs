use runfold_core::{Engine, Host};
use runfold_testkit::{SECOND, SimulatedHost, Span};
use serde_json::json;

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
