//! The same call, as each producer reports it.

use super::*;

const SONNET: &str = "claude-sonnet-4-5";

/// 1,000 tokens of fresh input, 400 read from the cache, 300 written to it and 50 of output.
fn with_cache() -> Value {
    let cost = usd(1000.0 * 3.0 + 400.0 * 0.3 + 300.0 * 3.75 + 50.0 * 15.0);
    json!({"model_calls": 1, "tokens.in": 1700, "tokens.cached": 400, "tokens.cache_write": 300, "cost_usd": cost})
}

/// The same, with 100 of the 300 kept for an hour.
fn with_an_hour() -> Value {
    json!({"tokens.in": 1700, "cost_usd": usd(1000.0 * 3.0 + 400.0 * 0.3 + 200.0 * 3.75 + 100.0 * 6.0 + 50.0 * 15.0)})
}

/// One model span in each dialect that takes input to include the cache.
fn in_each_dialect([input, cached, written, output]: [Value; 4]) -> Vec<Span> {
    let dialects = [
        (
            "chat",
            "gen_ai.request.model",
            "gen_ai.usage.",
            "input_tokens cache_read.input_tokens cache_write.input_tokens output_tokens",
        ),
        (
            "chat",
            "gen_ai.request.model",
            "gen_ai.usage.",
            "input_tokens cache_read.input_tokens cache_creation.input_tokens output_tokens",
        ),
        (
            "chat",
            "gen_ai.request.model",
            "gen_ai.usage.",
            "prompt_tokens cache_read_input_tokens cache_creation_input_tokens completion_tokens",
        ),
        (
            "chat",
            "gen_ai.request.model",
            "gen_ai.usage.",
            "input_tokens details.cache_read_tokens details.cache_write_tokens output_tokens",
        ),
        (
            "LLM",
            "llm.model_name",
            "llm.token_count.",
            "prompt prompt_details.cache_read prompt_details.cache_write completion",
        ),
        (
            "ai.streamText.doStream",
            "ai.model.id",
            "ai.usage.",
            "inputTokens cachedInputTokens inputTokenDetails.cacheWriteTokens outputTokens",
        ),
        ("llm.call", "model", "tokens.", "in cached cache_write out"),
    ];
    let build = |(name, model, prefix, keys): (&str, &str, &str, &str)| {
        let counts = keys.split(' ').zip([&input, &cached, &written, &output]);
        let span = span(2, name, json!({model: SONNET}));
        counts.fold(span, |span, (key, count)| span.with(&format!("{prefix}{key}"), count.clone()))
    };
    dialects.map(build).into()
}

#[test]
fn input_includes_the_cache_and_counts_come_in_any_type() {
    let types: [fn(u32) -> Value; 4] =
        [|n| json!(n), |n| json!(f64::from(n)), |n| json!(n.to_string()), |n| json!(format!(" {n}.0"))];
    for call in types.into_iter().flat_map(|typed| in_each_dialect([1700, 400, 300, 50].map(typed))) {
        expect(&[call], with_cache());
    }
}

#[test]
fn more_cache_than_input_shows_that_input_leaves_it_out() {
    let cost = usd(30.0 * 3.0 + 6000.0 * 0.3 + 400.0 * 3.75 + 100.0 * 15.0);
    for call in in_each_dialect([30, 6000, 400, 100].map(Value::from)) {
        expect(&[call], json!({"tokens.in": 6430, "tokens.uncached": 30, "cost_usd": cost}));
    }
}

#[test]
fn a_count_that_cannot_be_true_is_missing() {
    for input in [json!(-1), json!(u32::MAX), json!(i64::MAX), json!(1e300), json!(12.5), json!("NaN"), json!(true)] {
        for call in in_each_dialect([input.clone(), json!(0), json!(-7), json!(50)]) {
            expect(&[call], json!({"turns": 1, "tokens.in": 0, "cost_usd": usd(50.0 * 15.0), "cost_complete": false}));
        }
    }
}

#[test]
fn a_call_that_reports_only_zeros_is_not_free() {
    for call in in_each_dialect([0; 4].map(Value::from)) {
        expect(&[call], json!({"turns": 1, "cost_complete": false}));
    }
}

#[test]
fn one_hour_writes_are_found_under_any_name() {
    for key in [
        "anthropic.usage.cache_creation.ephemeral_1h_input_tokens",
        "gen_ai.usage.details.cache_write_1h_tokens",
        "llm.token_count.prompt_details.cache_write_1h",
        "cacheCreation1hTokens",
    ] {
        for call in in_each_dialect([1700, 400, 300, 50].map(Value::from)) {
            expect(&[call.with(key, 100)], with_an_hour());
        }
    }
}

#[test]
fn some_producers_are_known_to_leave_the_cache_out() {
    let apart = in_each_dialect([1000, 400, 300, 50].map(Value::from));
    let claude_code = json!({
        "model": SONNET, "input_tokens": 1000, "cache_read_tokens": 400, "cache_creation_tokens": 300, "output_tokens": 50,
    });
    let vercel_4 = json!({
        "ai.model.id": SONNET, "ai.usage.promptTokens": 1000, "ai.usage.completionTokens": 50,
        "ai.response.providerMetadata": r#"{"anthropic":{"cacheCreationInputTokens":300,"cacheReadInputTokens":400}}"#,
    });
    for call in [
        span(2, "claude_code.llm_request", claude_code),
        span(2, "ai.generateText.doGenerate", vercel_4),
        apart[1].clone().in_scope("opentelemetry.instrumentation.botocore.bedrock-runtime"),
        apart[4].clone().in_scope("openinference.instrumentation.agno").with("llm.provider", "Anthropic"),
        // Strands before it added them up, where only the total tells.
        apart[2].clone().with("gen_ai.usage.total_tokens", 1750),
    ] {
        expect(&[call], with_cache());
    }
}

#[test]
fn the_providers_own_report_completes_the_attributes() {
    let anthropic = json!({"usage": {
        "input_tokens": 1000, "cache_read_input_tokens": 400, "cache_creation_input_tokens": 300, "output_tokens": 50,
        "cache_creation": {"ephemeral_5m_input_tokens": 200, "ephemeral_1h_input_tokens": 100},
    }});
    let langchain = json!({"generations": [[{"usage": null, "usage_metadata": {
        "input_tokens": 1700, "output_tokens": 50,
        "input_token_details": {"cache_read": 400, "cache_creation": 0, "ephemeral_5m_input_tokens": 200, "ephemeral_1h_input_tokens": 100},
    }}]]});
    let call = |input: u32, response: &Value| {
        let attributes =
            json!({"llm.model_name": SONNET, "llm.token_count.prompt": input, "llm.token_count.completion": 50});
        span(2, "LLM", attributes).with("openinference.span.kind", "LLM").with("output.value", response.to_string())
    };
    for call in [call(1700, &anthropic), call(1000, &anthropic), call(1700, &langchain)] {
        expect(&[call], with_an_hour());
    }
    // A model that was asked to write such a report.
    expect(&[call(20, &anthropic)], json!({"tokens.in": 20, "tokens.cached": 0}));
}

#[test]
fn output_includes_reasoning_unless_the_numbers_show_otherwise() {
    let expected = json!({"tokens.out": 500, "tokens.reasoning": 200, "cost_usd": usd(1000.0 * 0.3 + 500.0 * 2.5)});
    let call = |output| Span::bare_model(2).with("gen_ai.request.model", "gemini-2.5-flash").using(1000, output);
    let (reasoning, total) = ("gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.total_tokens");
    for call in [
        call(500).with(reasoning, 200),
        call(500).with(reasoning, 200).with(total, 1500),
        call(300).with(reasoning, 200).with(total, 1500),
        call(300).with(total, 1500),
    ] {
        expect(&[call], expected.clone());
    }
    expect(&[call(100).with(reasoning, 400)], json!({"tokens.out": 500}));
}

#[test]
fn a_total_supplies_one_missing_side_and_never_both() {
    let call = || Span::bare_model(2).with("gen_ai.request.model", "gpt-4o").with("llm.usage.total_tokens", 1100);
    let whole = json!({"tokens.in": 1000, "tokens.out": 100, "cost_complete": true});
    expect(&[call().with("gen_ai.usage.input_tokens", 1000)], whole.clone());
    expect(&[call().with("gen_ai.usage.output_tokens", 100)], whole);
    expect(&[call()], json!({"tokens.in": 0, "cost_complete": false}));
}

#[test]
fn audio_images_and_searches_cost_their_own_rates() {
    let call = |model| Span::bare_model(2).with("gen_ai.request.model", model).using(1000, 500);
    // Text is 4 in, 0.40 cached and 16 out; audio is 32, 0.40 and 64.
    let spoken =
        call("gpt-realtime").with("gen_ai.usage.audio.input_tokens", 600).with("gen_ai.usage.audio.output_tokens", 400);
    let output = 100.0 * 16.0 + 400.0 * 64.0;
    expect(std::slice::from_ref(&spoken), json!({"cost_usd": usd(400.0 * 4.0 + 600.0 * 32.0 + output)}));
    let cached = spoken.with("gen_ai.usage.cache_read.input_tokens", 900);
    expect(&[cached], json!({"cost_usd": usd(900.0 * 0.4 + 100.0 * 32.0 + output)}));

    let reported = |model, report: Value| {
        call(model).with("openinference.span.kind", "LLM").with("output.value", report.to_string())
    };
    let drawn = json!({"usage_metadata": {
        "prompt_token_count": 1000, "total_token_count": 1500,
        "candidates_tokens_details": [{"modality": "IMAGE", "token_count": 400}],
    }});
    let cost = usd(1000.0 * 0.3 + 100.0 * 2.5 + 400.0 * 30.0);
    expect(&[reported("gemini-2.5-flash-image", drawn)], json!({"cost_usd": cost}));
    // A search costs a cent.
    let searched =
        json!({"usage": {"input_tokens": 1000, "output_tokens": 500, "server_tool_use": {"web_search_requests": 2}}});
    expect(&[reported(SONNET, searched)], json!({"cost_usd": usd(1000.0 * 3.0 + 500.0 * 15.0) + 0.02}));
    // A model that bills images as text.
    let seen =
        call("gpt-4o").with("gen_ai.usage.image.input_tokens", 800).with("gen_ai.usage.cache_read.input_tokens", 400);
    expect(&[seen], json!({"cost_usd": usd(600.0 * 2.5 + 400.0 * 1.25 + 500.0 * 10.0)}));
}

#[test]
fn a_reported_cost_counts_only_for_a_model_with_no_price() {
    for key in ["gen_ai.usage.cost", "gen_ai.usage.cost.amount", "operation.cost", "llm.cost.total"] {
        let unknown = || Span::model(2).with("gen_ai.request.model", "acme-1");
        expect(&[Span::model(2).with(key, 9.0)], json!({"cost_usd": 0.0035}));
        expect(&[unknown().with(key, "0.25")], json!({"cost_usd": 0.25, "cost_complete": true}));
        for call in [
            unknown().with(key, 0.0),
            unknown().with(key, -1.0),
            unknown().with(key, 0.25).with("gen_ai.usage.cost.currency", "EUR"),
        ] {
            expect(&[call], json!({"cost_usd": 0.0, "cost_complete": false}));
        }
    }
}
