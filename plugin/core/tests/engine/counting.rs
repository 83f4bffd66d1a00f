use runfold_testkit::Span;
use serde_json::json;

use crate::{expect, replayed};

#[test]
fn the_inner_span_wins_and_the_outer_fills_its_gaps() {
    let outer = Span::model(2).using(900, 90).with("gen_ai.usage.cache_read.input_tokens", 400);
    let inner = Span::bare_model(3).under(2).during(2, 3).using(1000, 100);
    // 600 at $2.50, 400 at $1.25 and 100 at $10 a million.
    let expected = json!({"model_calls": 1, "tokens.in": 1000, "tokens.cached": 400, "cost_usd": 0.003});
    expect(&[inner, outer, Span::root()], expected);
}

#[test]
fn attempts_under_one_span_are_each_billed_and_their_sum_is_not() {
    let outer = Span::model(2).during(2, 6).using(2000, 200);
    let spans = [Span::model(3).under(2), Span::model(4).under(2), outer, Span::root()];
    expect(&spans, json!({"model_calls": 2, "tokens.in": 2000, "cost_usd": 0.007}));
}

#[test]
fn a_call_under_a_tool_under_a_call_is_its_own() {
    let spans = [Span::model(4).under(3), Span::tool(3, "ask").under(2), Span::model(2).during(2, 6), Span::root()];
    expect(&spans, json!({"model_calls": 2, "cost_usd": 0.007}));
}

#[test]
fn parallel_calls_with_equal_input_are_two_from_one_scope_or_with_two_ids() {
    let call = |id| Span::model(id).during(2, 5);
    expect(&[call(2), call(3), Span::root()], json!({"model_calls": 2}));
    let named = |id, scope| call(id).in_scope(scope).with("gen_ai.response.id", format!("chatcmpl-{id}"));
    expect(&[named(2, "a"), named(3, "b"), Span::root()], json!({"model_calls": 2}));
}

#[test]
fn parallel_calls_recorded_twice_pair_off() {
    let call = |id, scope| Span::model(id).during(2, 5).in_scope(scope);
    let spans = [call(2, "a"), call(3, "a"), call(4, "b"), call(5, "b"), Span::root()];
    expect(&spans, json!({"model_calls": 2, "cost_usd": 0.007}));
}

#[test]
fn a_server_that_always_sends_one_id_does_not_hide_calls() {
    let call = |id, input| Span::model(id).using(input, 100).with("gen_ai.response.id", "chatcmpl-1");
    expect(&[call(2, 1000), call(4, 2000), Span::root()], json!({"model_calls": 2, "tokens.in": 3000}));
}

#[test]
fn an_agents_usage_counts_only_where_nothing_under_it_has_any() {
    let agent = |id| Span::agent(id).during(id, id + 2).with("gen_ai.request.model", "gpt-4o").using(5000, 500);
    let spans = [Span::model(3).under(2), agent(2), agent(10), Span::root().using(9000, 900)];
    expect(&spans, json!({"model_calls": 1, "tokens.in": 6000, "cost_usd": 0.021}));
}

#[test]
fn embeddings_cost_money_and_are_no_turn() {
    let embedding = Span::bare_model(2)
        .with("gen_ai.operation.name", "embeddings")
        .with("gen_ai.request.model", "text-embedding-3-small")
        .with("gen_ai.usage.input_tokens", 1_000_000);
    let expected = json!({"turns": 1, "model_calls": 1, "cost_usd": 0.0235, "cost_complete": true});
    expect(&[embedding, Span::model(3), Span::root()], expected);
}

#[test]
fn cost_is_incomplete_for_each_kind_of_gap() {
    let unpriced = Span::model(3).with("gen_ai.request.model", "gpt-4o-house-blend");
    let unmeasured = Span::bare_model(3).with("gen_ai.request.model", "gpt-4o");
    for gap in [unpriced, unmeasured.clone()] {
        expect(&[Span::model(2), gap, Span::root()], json!({"cost_usd": 0.0035, "cost_complete": false}));
    }
    let half = unmeasured.clone().with("gen_ai.usage.output_tokens", 100);
    expect(&[half, Span::root()], json!({"cost_complete": false}));
    expect(&[Span::tool(2, "search"), Span::root()], json!({"cost_usd": 0.0, "cost_complete": false}));
    expect(&[unmeasured.failed(), Span::model(4), Span::root()], json!({"turns": 2, "cost_complete": true}));
}

#[test]
fn a_producers_totals_count_only_where_nothing_can_be_derived() {
    let finish = Span::new(9, "agent.finish").under(1).with("total_turns", 7).with("total_cost", 0.5);
    expect(&[finish.clone(), Span::root()], json!({"turns": 7, "cost_usd": 0.5}));
    expect(&[Span::model(2), finish, Span::root()], json!({"turns": 1, "cost_usd": 0.0035}));
}

fn asking_for(id: u64, tools: &[&str]) -> Span {
    let part = |name| json!({"type": "tool_call", "id": format!("call-{name}"), "name": name, "arguments": {}});
    let parts: Vec<_> = tools.iter().map(part).collect();
    Span::model(id).with("gen_ai.output.messages", json!([{"role": "assistant", "parts": parts}]).to_string())
}

#[test]
fn tools_that_start_together_are_in_the_order_asked() {
    let tool = |id, name| Span::tool(id, name).during(4, 5);
    let spans = [asking_for(2, &["c", "a", "b"]), tool(3, "a"), tool(4, "b"), tool(5, "c"), Span::root()];
    expect(&spans, json!({"tool_sequence": ["c", "a", "b"]}));
}

#[test]
fn without_tool_spans_the_requests_are_the_sequence() {
    let spans = [asking_for(2, &["search"]), asking_for(3, &["read", "read"]), Span::model(4), Span::root()];
    expect(&spans, json!({"tool_calls": 3, "tool_path": "search>read*2", "outcome": "completed"}));
}

#[test]
fn nested_tools_are_one_only_by_id_or_by_a_qualified_name() {
    let nested = |outer: Span, inner: Span| [inner.under(2).during(2, 3), outer, Span::root()];
    let with_id = |id, name| Span::tool(id, name).with("gen_ai.tool.call.id", "call-7");
    expect(&nested(with_id(2, "lookup"), with_id(3, "run")), json!({"tool_sequence": ["lookup"]}));
    let qualified = nested(Span::tool(2, "mcp__shop__stock"), Span::tool(3, "stock").failed());
    expect(&qualified, json!({"tool_calls": 1, "tool_errors": 1}));
    expect(&nested(Span::tool(2, "research"), Span::tool(3, "search")), json!({"tool_path": "research>search"}));
}

#[test]
fn a_long_sequence_is_cut_on_the_span_and_whole_in_the_record() {
    let mut spans: Vec<_> = (2..302).map(|id| Span::tool(id, &format!("outil-é{id}"))).collect();
    spans.push(Span::root());
    let host = replayed(json!({}), &spans);
    let totals = host.totals();
    assert_eq!(totals.run("tool_calls"), 300);
    assert_eq!(totals.run("tool_sequence").as_array().unwrap().len(), 256);
    assert_eq!(totals.run("tool_path").as_str().unwrap().chars().count(), 256);
    assert_eq!(host.records[0]["run"]["tool_sequence"].as_array().unwrap().len(), 300);
}

#[test]
fn labels_come_from_the_root_then_a_span_then_the_resource() {
    let model = Span::model(2).with("tenant", "span").with("user.id", 17).with_resource("session.id", "s-1");
    let root = Span::root().with("tenant.id", "root").with("gen_ai.agent.name", "support");
    expect(&[model, root], json!({"tenant": "root", "user": "17", "conversation": "s-1", "name": "support"}));
}

#[test]
fn a_cycle_of_parents_is_counted_like_any_other_run() {
    expect(&[Span::model(2).under(3), Span::agent(3).under(2)], json!({"model_calls": 1, "outcome": "incomplete"}));
}

#[test]
fn an_inner_count_that_lacks_just_the_outers_part_has_left_it_out() {
    let inner = Span::model(3).under(2).during(2, 3).using(5000, 500);
    let outer = Span::model(2).using(7000, 700).with("gen_ai.usage.cache_read.input_tokens", 2000);
    let spans = [inner, outer.with("gen_ai.usage.reasoning.output_tokens", 200), Span::root()];
    // 5,000 at $2.50, 2,000 at $1.25 and 700 at $10 a million.
    expect(&spans, json!({"tokens.in": 7000, "tokens.out": 700, "cost_usd": 0.022}));
}

#[test]
fn the_framework_above_openais_client_names_the_host() {
    let call = |id, model| Span::model(id).during(2, 3).with("gen_ai.request.model", model);
    let under = |outer, model| [call(3, model).under(2).with("gen_ai.provider.name", "openai"), outer, Span::root()];
    let llama = "llama-3.3-70b-versatile";
    // 1,000 at $0.59 and 100 at $0.79 a million.
    expect(&under(call(2, llama).with("gen_ai.provider.name", "groq"), llama), json!({"cost_usd": 0.000669}));
    let own_host = under(call(2, "ollama/deepseek-r1"), "deepseek-r1");
    expect(&own_host, json!({"models": ["deepseek-r1"], "cost_usd": 0.0, "cost_complete": false}));
    expect(&under(call(2, llama).with("gen_ai.provider.name", "groq"), "gpt-4o"), json!({"cost_usd": 0.0035}));
}
