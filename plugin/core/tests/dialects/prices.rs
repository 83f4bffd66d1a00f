//! Tiers, dates and the rules' `prices`.

use std::time::UNIX_EPOCH;

use runfold_core::facts::{ModelCall, Tokens};
use runfold_core::name::Name;
use runfold_core::prices::{PriceProblem, Prices};

use super::*;

const NOW: &str = "2026-11-01T12:00:00Z";

fn load(rules: Value) -> Result<Prices, PriceProblem> {
    Prices::new(&serde_json::from_value(rules).unwrap())
}

fn of(model: &str) -> ModelCall {
    ModelCall { request_model: Some(Name::new(model)), ..ModelCall::default() }
}

fn tokens(input: u64, output: u64) -> Tokens {
    Tokens { input, output, ..Tokens::default() }
}

/// In millionths of a dollar, to three places.
fn price(prices: &Prices, call: &ModelCall, tokens: Tokens, time: &str) -> Option<f64> {
    let nanos = humantime::parse_rfc3339(time).unwrap().duration_since(UNIX_EPOCH).unwrap().as_nanos();
    prices.price(call, &tokens, nanos.try_into().unwrap()).map(|price| (price.usd * 1e9).round() / 1e3)
}

#[test]
fn a_long_context_tier_starts_above_its_threshold_and_covers_the_whole_call() {
    let (prices, sonnet) = (load(json!({})).unwrap(), of("claude-sonnet-4-5"));
    let mostly_cached = Tokens { cached: 240_000, ..tokens(250_000, 1000) };
    let calls = [
        (tokens(10, 1000), 10.0 * 3.0 + 15_000.0),
        (tokens(200_001, 1000), 200_001.0 * 6.0 + 22_500.0),
        (tokens(200_000, 1000), 200_000.0 * 3.0 + 15_000.0),
        (mostly_cached, 10_000.0 * 6.0 + 144_000.0 + 22_500.0),
    ];
    // The second round is answered from remembered rates.
    for (tokens, expected) in calls.iter().chain(&calls) {
        assert_eq!(price(&prices, &sonnet, *tokens, "2025-12-01T00:00:00Z"), Some(*expected), "{tokens:?}");
    }
}

#[test]
fn a_call_costs_what_it_did_at_its_own_time() {
    let prices = load(json!({})).unwrap();
    for (model, input, time, rate) in [
        ("o3", 1000, "2025-06-10T00:00:00Z", 2.0),
        ("o3", 1000, "2025-06-09T23:59:59Z", 10.0),
        ("o3", 1000, NOW, 2.0),
        // This model lost its long-context tier.
        ("claude-opus-4-6", 1000, "2026-03-13T00:00:00Z", 5.0),
        ("claude-opus-4-6", 300_000, "2026-03-12T00:00:00Z", 10.0),
        ("claude-opus-4-6", 300_000, "2026-03-13T00:00:00Z", 5.0),
        // This one is cheaper at night.
        ("deepseek-chat", 1000, "2025-07-01T16:29:00Z", 0.27),
        ("deepseek-chat", 1000, "2025-07-01T16:31:00Z", 0.135),
    ] {
        assert_eq!(price(&prices, &of(model), tokens(input, 0), time), Some(input as f64 * rate), "{model} at {time}");
    }
}

#[test]
fn tokens_with_no_rate_of_their_own_cost_as_input() {
    let written = Tokens { cache_write: 400, cache_write_1h: 100, ..tokens(1000, 0) };
    assert_eq!(price(&load(json!({})).unwrap(), &of("gpt-4o"), written, NOW), Some(2500.0));
}

#[test]
fn a_service_tier_has_its_own_rates_or_none() {
    let prices = load(json!({})).unwrap();
    for (model, tier, expected) in [
        ("gpt-5", "flex", Some(625.0)),
        ("gpt-5", "priority", Some(2500.0)),
        ("gpt-5", "batch", Some(625.0)),
        ("claude-opus-4-6", "fast", None),
    ] {
        let call = ModelCall { service_tier: Some(Name::new(tier)), ..of(model) };
        assert_eq!(price(&prices, &call, tokens(1000, 0), NOW), expected, "{model} {tier}");
    }
    let asked = Span::model(2).with("openai.request.service_tier", "priority");
    expect(&[asked.with("openai.response.service_tier", "default")], json!({"cost_usd": 0.0035}));
}

#[test]
fn an_own_price_comes_first_and_covers_the_models_snapshots_and_routes() {
    let prices = load(json!({"models": {"GPT-4o": {"in": 1, "out": 2}, "local": {"in": 0, "out": 0}}})).unwrap();
    for (model, expected) in [
        ("gpt-4o", Some(1200.0)),
        ("gpt-4o-2024-08-06", Some(1200.0)),
        ("azure/gpt-4o", Some(1200.0)),
        ("gpt-4o-mini", Some(210.0)),
        ("ollama/local", Some(0.0)),
        ("local-2", None),
    ] {
        assert_eq!(price(&prices, &of(model), tokens(1000, 100), NOW), expected, "{model}");
    }
}

#[test]
fn own_cache_rates_default_to_the_rate_before_them() {
    let all = Tokens { input: 1111, cached: 100, cache_write: 11, cache_write_1h: 1, output: 0, reasoning: 0 };
    for (rates, expected) in [
        (json!({"in": 2, "out": 8}), 2222.0),
        (json!({"in": 2, "cached": 1, "cache_write": 3, "out": 8}), 2133.0),
        (json!({"in": 2, "cached": 1, "cache_write": 3, "cache_write_1h": 4, "out": 8}), 2134.0),
    ] {
        assert_eq!(price(&load(json!({"models": {"m": rates}})).unwrap(), &of("m"), all, NOW), Some(expected));
    }
}

#[test]
fn own_prices_start_on_their_dates_and_the_table_holds_before() {
    let dated = json!([{"from": "2026-06-01", "in": 1, "out": 0}, {"from": "2026-01-01", "in": 2, "out": 0}]);
    let prices = load(json!({"models": {"gpt-4o": dated}})).unwrap();
    for (time, expected) in [("2025-12-31T23:59:59Z", 2500.0), ("2026-01-01T00:00:00Z", 2000.0), (NOW, 1000.0)] {
        assert_eq!(price(&prices, &of("gpt-4o"), tokens(1000, 0), time), Some(expected), "{time}");
    }
}

#[test]
fn an_alias_comes_before_the_response_model_in_every_dialect() {
    let rules = json!({"prices": {"aliases": {"shop": "small", "small": "gpt-4o-mini"}}});
    let counts = json!({"llm.model_name": "gpt-4o", "llm.token_count.prompt": 1000, "llm.token_count.completion": 100});
    let shop = || Span::model(2).with("gen_ai.request.model", "shop");
    for call in [
        shop().with("gen_ai.response.model", "gpt-4o"),
        shop().with("gen_ai.provider.name", "ollama"),
        span(2, "ChatCompletion", counts).with("llm.invocation_parameters", r#"{"model": "shop"}"#),
    ] {
        expect_under(rules.clone(), &[call], json!({"cost_usd": usd(1000.0 * 0.15 + 100.0 * 0.6)}));
    }
}

#[test]
fn another_table_replaces_the_bundled_one() {
    let model = json!({"id": "gpt-9", "match": {"equals": "gpt-9"}, "prices": {"input_mtok": 7, "output_mtok": 20}});
    let provider = json!({
        "id": "openai", "name": "OpenAI", "api_pattern": "none", "model_match": {"starts_with": "gpt-"}, "models": [model],
    });
    let prices = load(json!({"table": [provider]})).unwrap();
    assert_eq!(price(&prices, &of("gpt-9"), tokens(1000, 100), NOW), Some(9000.0));
    assert_eq!(price(&prices, &of("gpt-4o"), tokens(1000, 100), NOW), None);
    assert!(prices.version().starts_with("table-"));
}

#[test]
fn the_bundled_table_is_named_after_the_crate_in_use() {
    let version = load(json!({})).unwrap().version().replace("genai-prices-", "");
    let locked = format!("name = \"genai-prices\"\nversion = \"{version}\"");
    assert!(include_str!("../../../../Cargo.lock").contains(&locked));
}

#[test]
fn a_mistake_in_the_prices_is_named_with_its_place() {
    let free = json!({"in": 0, "out": 0});
    for (rules, path, message) in [
        (json!({"models": {"m": {"in": -1, "out": 1}}}), "models.m.in", "dollars per million"),
        (json!({"models": {"m": [{"from": "2026-02-30", "in": 1, "out": 1}]}}), "models.m.0.from", "a date"),
        (json!({"models": {"m": [free, free]}}), "models.m.1.from", "same day"),
        (json!({"models": {"m": []}}), "models.m", "no price"),
        (json!({"models": {"M": free, "m": free}}), "models.m", "twice"),
        (json!({"aliases": {"a": "b", "b": "a"}}), "aliases.a", "circle"),
        (json!({"table": {"gpt-4o": {"input_cost_per_token": 1}}}), "table", "genai-prices"),
        (json!({"table": []}), "table", "no providers"),
    ] {
        let problem = load(rules).err().expect(path);
        assert_eq!(problem.path.join("."), path);
        assert!(problem.message.contains(message), "{}", problem.message);
    }
}

#[test]
fn a_free_variant_never_costs_the_paid_models_price() {
    let model = "meta-llama/llama-3.3-70b-instruct";
    let call = Span::model(2).with("gen_ai.provider.name", "openrouter").with("gen_ai.response.model", model);
    expect(&[call.with("gen_ai.request.model", format!("{model}:free"))], json!({"cost_usd": 0.0}));
}
