//! The rules' `dialects`.

use super::*;

fn rules() -> Value {
    json!({"payloads": {"min_bytes": 0}, "dialects": [{
        "spans": {"agent": ["bot"], "model": ["bot.think*"], "tool": ["*.action"]},
        "keys": {
            "agent": "bot.name", "model": "bot.engine", "outcome": "bot.ending",
            "tokens": {"uncached": "bot.fresh", "cached": "bot.reused", "out": "bot.said"},
            "tool": "bot.action", "arguments": "bot.with", "ok": "bot.worked",
        },
        "content": ["bot.notes.*"],
    }]})
}

fn spans() -> Vec<Span> {
    let thought =
        json!({"bot.engine": "gpt-4o", "bot.fresh": 1000, "bot.reused": 400, "bot.said": 50, "bot.notes.plan": "x"});
    vec![
        with(Span::new(1, "bot").during(0, 9), json!({"bot.name": "shop", "bot.ending": "needs_human"})),
        span(2, "bot.think 1", thought),
        span(3, "shop.action", json!({"bot.action": "refund", "bot.with": "{}", "bot.worked": false})),
    ]
}

#[test]
fn own_names_and_keys_make_a_run() {
    let expected = json!({
        "name": "shop", "outcome": "escalated", "turns": 1, "tool_sequence": ["refund"], "tool_errors": 1,
        "tokens.in": 1400, "cost_usd": usd(1000.0 * 2.5 + 400.0 * 1.25 + 50.0 * 10.0),
    });
    expect_under(rules(), &spans(), expected);
    assert!(SimulatedHost::new(json!({})).send(&spans()).finish().revisions().is_empty());
}

#[test]
fn own_content_moves() {
    let mut host = SimulatedHost::new(rules());
    host.send(&spans()).finish();
    assert!(host.span(2).get("bot.notes.plan.ref").is_string());
    assert!(host.span(3).get("bot.with.ref").is_string());
    assert_eq!(host.span(2).get("bot.engine"), "gpt-4o");
}

#[test]
fn an_own_key_comes_before_the_built_in_ones_which_fill_in_the_rest() {
    let call = Span::model(2).with("bot.engine", "gpt-4o-mini");
    expect_under(rules(), &[call], json!({"cost_usd": usd(1000.0 * 0.15 + 100.0 * 0.6)}));
}

#[test]
fn a_rule_can_say_that_input_leaves_the_cache_out() {
    let rules = json!({"dialects": [{"keys": {"tokens": {"uncached": "gen_ai.usage.input_tokens"}}}]});
    let call = Span::model(2).with("gen_ai.usage.cache_read.input_tokens", 400);
    expect_under(rules, &[call], json!({"tokens.in": 1400, "tokens.uncached": 1000}));
}
