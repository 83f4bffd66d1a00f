use runfold_testkit::Span;
use serde_json::json;

use crate::{expect, expect_under, replayed};

fn raising(span: Span, exception: &str) -> Span {
    span.failed().with_event("exception", "exception.type", exception)
}

#[test]
fn the_first_outcome_that_applies_wins() {
    let agent = |id| Span::agent(id).during(0, 9);
    let mut spans = vec![Span::model(2).with("gen_ai.response.finish_reasons", json!(["tool_calls"]))];
    expect(&spans, json!({"outcome": "incomplete"}));
    for (span, outcome) in [
        (Span::root(), "halted"),
        (agent(3).failed(), "failed"),
        (raising(agent(4), "asyncio.CancelledError"), "halted"),
        (raising(agent(5), "agents.exceptions.MaxTurnsExceeded"), "budget_exhausted"),
        (raising(agent(6), "langgraph.errors.GraphInterrupt"), "escalated"),
        (Span::new(7, "agent.finish").under(1).with("outcome", "completed"), "completed"),
    ] {
        spans.push(span);
        expect(&spans, json!({"outcome": outcome}));
    }
    let rules = json!({"outcomes": [
        {"outcome": "halted", "when": "run.turns > 1"},
        {"outcome": "failed", "when": "run.outcome == 'completed'"},
        {"outcome": "escalated", "when": "true"},
    ]});
    let host = replayed(rules, &spans);
    assert_eq!(host.totals().run("anomalies"), json!(["failed"]));
    assert_eq!(host.records[0]["why"]["outcome"]["rule"], "outcomes[1]");
}

#[test]
fn a_sub_agent_that_fails_does_not_fail_the_run() {
    let spans =
        [Span::agent(3).under(2).during(2, 3).failed(), Span::tool(2, "delegate"), Span::model(5), Span::root()];
    expect(&spans, json!({"outcome": "completed"}));
}

#[test]
fn a_top_level_agent_fails_the_run_under_a_root_that_says_ok() {
    let spans = [Span::model(3).under(2), Span::agent(2).during(1, 9).failed(), Span::new(1, "POST /chat")];
    expect(&spans, json!({"outcome": "failed", "anomalies": ["failed"]}));
}

#[test]
fn a_run_under_a_remote_parent_is_complete_without_a_root() {
    let agent = Span::agent(2).during(1, 9);
    expect(&[Span::model(3).under(2), agent.clone().with_remote_parent()], json!({"outcome": "completed"}));
    expect(&[Span::model(3).under(2), agent.clone()], json!({"outcome": "incomplete"}));
    expect(&[Span::model(3).under(77), agent.with_remote_parent()], json!({"outcome": "incomplete"}));
}

#[test]
fn every_kind_of_root_carries_the_totals() {
    let mut zero_parent = Span::root();
    zero_parent.proto.parent_span_id = vec![0; 8];
    let named = Span::new(1, "handle ticket 7").under(99);
    for root in [Span::root(), zero_parent, Span::root().under(1), named] {
        let (rules, spans) = (json!({"runs": {"root": ["handle *"]}}), [Span::model(2), root]);
        assert_eq!(replayed(rules.clone(), &spans).totals().id(), 1);
        expect_under(rules, &spans, json!({"outcome": "completed"}));
    }
}

#[test]
fn a_sub_agent_declares_its_own_outcome_and_not_the_runs() {
    let finish = |parent, outcome| Span::new(9, "agent.finish").under(parent).with("outcome", outcome);
    let called = |outcome, root| [finish(3, outcome), Span::agent(3).under(2), Span::tool(2, "delegate"), root];
    expect(&called("completed", Span::root().failed()), json!({"outcome": "failed"}));
    expect(&called("budget_exhausted", Span::root()), json!({"outcome": "completed"}));

    let handed_over = |outcome, root| [Span::agent(3).with("outcome", outcome), root];
    expect(&handed_over("completed", Span::root().failed()), json!({"outcome": "failed"}));
    expect(&handed_over("escalated", Span::root()), json!({"outcome": "escalated"}));

    expect(&[finish(2, "escalated"), Span::tool(2, "hand_off"), Span::root()], json!({"outcome": "escalated"}));
}

#[test]
fn a_chain_that_is_all_there_is_over_the_calls_fails_the_run_as_an_agent_would() {
    let chain = |id| Span::new(id, "LangGraph").under(1).during(2, 5).with("openinference.span.kind", "CHAIN");
    let (call, root) = (Span::model(3).under(2), Span::new(1, "POST /chat"));
    expect(&[call.clone(), chain(2).failed(), root.clone()], json!({"outcome": "failed"}));
    // It was tried again; it held no call; another chain caught its error.
    expect(&[call.clone(), chain(2).failed(), Span::model(6), root.clone()], json!({"outcome": "completed"}));
    expect(&[call.clone(), chain(2), chain(4).failed(), root.clone()], json!({"outcome": "completed"}));
    expect(&[call, chain(2).under(4).failed(), chain(4), root], json!({"outcome": "completed"}));
}
