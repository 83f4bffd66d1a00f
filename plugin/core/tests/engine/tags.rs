//! What goes on each span as it passes.

use runfold_testkit::{SimulatedHost, Span};
use serde_json::{Value, json};

use crate::replayed;

#[test]
fn model_and_tool_spans_say_their_figures() {
    let model = Span::model(2).with("gen_ai.provider.name", "openai");
    let tool = |id, arguments| Span::tool(id, "search").with("gen_ai.tool.call.arguments", arguments);
    let tools = [tool(3, r#"{"a":1,"b":2}"#).with("gen_ai.tool.call.result", "four"), tool(4, r#"{"b": 2, "a": 1}"#)];
    let host = replayed(json!({}), &[&[model][..], &tools, &[Span::root()]].concat());
    for (id, key, value) in [
        (1, "agent.kind", json!("root")),
        (2, "agent.kind", json!("model")),
        (2, "agent.keep", json!(true)),
        (2, "sampling.priority", json!(1)),
        (2, "agent.call.model", json!("gpt-4o")),
        (2, "agent.call.provider", json!("openai")),
        (2, "agent.call.tokens.in", json!(1000)),
        (2, "agent.call.cost_usd", json!(0.0035)),
        (3, "agent.tool.name", json!("search")),
        (3, "agent.tool.result_size", json!(4)),
        (3, "agent.tool.ok", json!(true)),
    ] {
        assert_eq!(host.span(id).get(key), value, "{key}");
    }
    assert_eq!(host.span(3).get("agent.tool.args_hash").as_str().unwrap(), host.span(4).get("agent.tool.args_hash"));
}

#[test]
fn one_span_of_a_call_carries_its_cost_in_any_order() {
    let (outer, inner) = (Span::model(2), Span::model(3).under(2).during(2, 3));
    for batches in [vec![vec![&outer, &inner]], vec![vec![&inner], vec![&outer]], vec![vec![&outer], vec![&inner]]] {
        let mut host = SimulatedHost::new(json!({}));
        batches.into_iter().for_each(|spans| _ = host.send(spans));
        let costs: Vec<_> = host.spans().iter().filter_map(|span| span.get("agent.call.cost_usd").as_f64()).collect();
        assert_eq!(costs, [0.0035]);
    }
}

#[test]
fn processed_spans_pass_a_second_instance_untouched_and_uncounted() {
    let first = replayed(json!({}), &[Span::model(2).with_prompt(), Span::new(1, "POST /chat")]);
    let mut second = SimulatedHost::new(json!({"payloads": {"min_bytes": 0}}));
    first.sent_on.iter().for_each(|(_, batch)| second.send_batch(batch.clone()).unwrap());
    assert_eq!(second.finish().sent_on, first.sent_on);
    assert!(second.records.is_empty());
}

#[test]
fn a_producers_value_under_one_of_our_keys_lives_on() {
    let root = Span::root().with("agent.kind", "planner").with("agent.anomaly", "none seen");
    let normal = replayed(json!({}), &[Span::model(2), root.clone()]).span(1);
    assert_eq!(normal.get("runfold.original.agent.kind"), "planner");
    assert_eq!(normal.get("agent.anomaly"), "none seen");
    let failed = replayed(json!({}), &[Span::model(2), root.failed()]).span(1);
    assert_eq!(failed.get("runfold.original.agent.anomaly"), "none seen");
    assert_eq!(failed.get("agent.anomaly"), true);
}

#[test]
fn each_hook_can_be_switched_off() {
    let spans = [Span::model(2).with_prompt().failed(), Span::root()];
    let written = |hooks: Value| {
        let host = replayed(json!({"hooks": hooks}), &spans);
        let (model, root) = (host.span(2), host.span(1));
        [model.get("gen_ai.input.messages.ref"), root.run("cost_usd"), root.get("agent.anomaly")].map(|v| !v.is_null())
    };
    assert_eq!(written(json!(["extract_payloads"])), [true, false, false]);
    assert_eq!(written(json!(["derive_dimensions"])), [false, true, false]);
    assert_eq!(written(json!(["tag_anomalies"])), [false, false, true]);
    assert_eq!(replayed(json!({"hooks": []}), &spans).spans(), spans);
}
