use runfold_core::Engine;
use runfold_testkit::{EPOCH, SECOND, SimulatedHost, Span};
use serde_json::{Value, json};

use crate::{expect, expect_under, replayed};

fn tool_run(calls: &str) -> Vec<Span> {
    let call = |(call, id): (&str, u64)| match call.split_once(':') {
        Some((name, arguments)) => Span::tool(id, name).with("gen_ai.tool.call.arguments", arguments),
        None => Span::tool(id, call),
    };
    calls.split(' ').zip(2..).map(call).chain([Span::root()]).collect()
}

#[test]
fn a_loop_is_a_block_of_up_to_four_equal_calls_three_times_running() {
    for looping in ["a:1 a:1 a:1", "x:1 a:1 b:2 a:1 b:2 a:1 b:2 y:1", "a:1 b:1 c:1 d:1 ".repeat(3).trim()] {
        expect(&tool_run(looping), json!({"anomalies": ["loop"]}));
    }
    for fine in ["a:1 a:1", "a:1 a:2 a:3", "a a a a", "a:1 a:1 b:1 a:1", "a:1 b:1 c:1 d:1 e:1 ".repeat(3).trim()] {
        expect(&tool_run(fine), json!({"anomalies": []}));
    }
}

#[test]
fn thresholds_are_exceeded_not_reached() {
    let spans = [Span::model(2), Span::model(3), Span::root()];
    let at = json!({"anomalies": {"max_turns": 2, "max_cost_usd": 0.007, "max_duration": "60s"}});
    expect_under(at, &spans, json!({"anomalies": []}));
    let below = json!({"anomalies": {"max_turns": 1, "max_cost_usd": 0.0069, "max_duration": "59s"}});
    expect_under(
        below,
        &spans,
        json!({"anomalies": ["high_cost", "long_run", "many_turns"], "anomaly.long_run": true}),
    );
}

#[test]
fn an_override_sets_thresholds_for_one_tenant() {
    let rules = json!({"anomalies": {"max_turns": 0, "overrides": [{"tenant": "big-*", "max_turns": 5}]}});
    let run = |tenant| [Span::model(2), Span::root().with("tenant", tenant)];
    expect_under(rules.clone(), &run("big-co"), json!({"anomalies": []}));
    expect_under(rules, &run("small-co"), json!({"anomalies": ["many_turns"]}));
}

#[test]
fn errors_count_when_the_run_recovers_but_not_on_ordinary_spans() {
    let spans = [Span::model(2).failed(), Span::tool(3, "a").failed(), Span::model(4), Span::root()];
    expect(&spans, json!({"outcome": "completed", "anomalies": ["model_error", "tool_error"]}));
    expect(&[Span::new(3, "GET").under(2).failed(), Span::model(2), Span::root()], json!({"anomalies": []}));
}

#[test]
fn the_tag_goes_on_the_span_where_it_shows_and_on_all_that_follow() {
    let shows_on_third = [
        (json!({}), [Span::model(2), Span::model(3), Span::tool(4, "a").failed()].to_vec()),
        (json!({"anomalies": {"max_turns": 2}}), (2..5).map(Span::model).collect()),
        (json!({"anomalies": {"max_cost_usd": 0.01}}), (2..5).map(Span::model).collect()),
        (json!({"anomalies": {"max_duration": "2s"}}), (2..5).map(Span::model).collect()),
        (json!({}), tool_run("a:1 a:1 a:1")[..3].to_vec()),
    ];
    for (rules, spans) in shows_on_third {
        let mut host = SimulatedHost::new(rules);
        spans.iter().chain([&Span::model(5)]).for_each(|span| _ = host.send([span]));
        let tags: Vec<_> = host.spans().iter().map(|span| span.get("agent.anomaly")).collect();
        assert_eq!(tags, [Value::Null, Value::Null, true.into(), true.into()]);
        assert_eq!(host.store.keys("keep/").len(), 1);
    }
}

#[test]
fn a_call_recorded_twice_does_not_raise_the_tag_early() {
    let twice = |id| [Span::model(id + 1).under(id).during(id, id + 1), Span::model(id)];
    let host = replayed(json!({"anomalies": {"max_turns": 2}}), &[&twice(2)[..], &twice(4), &[Span::root()]].concat());
    assert!(host.spans().iter().all(|span| span.get("agent.anomaly").is_null()));
}

#[test]
fn custom_conditions_see_the_totals() {
    let custom = |when: &str| json!({"anomalies": {"custom": [{"name": "mine", "when": when}]}});
    let spans = [Span::model(2), Span::tool(3, "refund"), Span::root().with("tenant", "acme")];
    for when in [
        "'refund' in run.tool_sequence",
        "run.tokens.in == 1000 && run.cost_usd < 1",
        "run.tenant == 'acme' && run.user == ''",
        "run.models.exists(model, model.startsWith('gpt'))",
        "run.tool_path.matches('^ref')",
    ] {
        expect_under(custom(when), &spans, json!({"anomalies": ["mine"]}));
        expect_under(custom(&format!("!({when})")), &spans, json!({"anomalies": []}));
    }
    let failing = custom("run.tool_sequence[5] == 'a'");
    expect_under(failing, &spans, json!({"anomalies": ["rule_error"], "payloads_kept": true}));
}

#[test]
fn a_run_that_spans_a_loss_of_state_is_partial() {
    let is_partial = |tell: fn(&mut Engine, u64), (start, end)| {
        let mut host = SimulatedHost::new(json!({}));
        tell(&mut host.plugin, EPOCH + 400 * SECOND);
        let totals = host.send(&[Span::model(2), Span::root()].map(|span| span.during(start, end))).finish().totals();
        assert_eq!(totals.run("cost_complete"), totals.run("anomalies") == json!([]));
        totals.run("anomaly.partial") == true
    };
    let runs = [(0, 90), (300, 399), (390, 410), (400, 460)];
    assert_eq!(runs.map(|run| is_partial(Engine::state_lost, run)), [false, false, true, false]);
    // After a crash, the root of a run that had just ended may still come, without the spans before it.
    assert_eq!(runs.map(|run| is_partial(Engine::crashed, run)), [false, true, true, false]);
}
