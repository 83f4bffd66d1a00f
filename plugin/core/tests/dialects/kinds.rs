//! Which spans are agents, model calls and tools.

use super::*;

fn inferred(id: u64, name: &str, kind: &str) -> Span {
    span(id, name, json!({"openinference.span.kind": kind}))
}

/// A call of `search` in each dialect, given its arguments and its result.
pub fn tools(id: u64, arguments: &Value, result: &Value) -> Vec<Span> {
    vec![
        with(
            Span::tool(id, "search"),
            json!({"gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": result}),
        ),
        span(
            id,
            "running tool",
            json!({"gen_ai.tool.name": "search", "tool_arguments": arguments, "tool_response": result}),
        ),
        with(
            inferred(id, "Tool", "TOOL"),
            json!({"tool.name": "search", "input.value": arguments, "output.value": result}),
        ),
        span(
            id,
            "search.tool",
            json!({"traceloop.span.kind": "tool", "traceloop.entity.input": arguments, "traceloop.entity.output": result}),
        ),
        span(
            id,
            "ai.toolCall",
            json!({"ai.toolCall.name": "search", "ai.toolCall.args": arguments, "ai.toolCall.result": result}),
        ),
        span(
            id,
            "execute_tool search",
            json!({"gcp.vertex.agent.tool_call_args": arguments, "gcp.vertex.agent.tool_response": result}),
        ),
        span(id, "tool.call", json!({"tool.name": "search", "args": arguments, "result": result})),
    ]
}

#[track_caller]
fn expect_of_three_calls(arguments: [Value; 3], anomalies: Value) {
    let [first, second, third] = [0, 1, 2].map(|call| tools(call as u64 + 2, &arguments[call], &json!("found")));
    for ((first, second), third) in first.into_iter().zip(second).zip(third) {
        expect(&[first, second, third], json!({"tool_path": "search*3", "anomalies": anomalies}));
    }
}

#[test]
fn equal_arguments_are_a_loop_however_they_are_written() {
    let arguments =
        [json!(r#"{"q":"é","page":1}"#), json!(r#"{ "page": 1.0, "q": "\u00e9" }"#), json!({"q": "é", "page": 1})];
    expect_of_three_calls(arguments, json!(["loop"]));
}

#[test]
fn different_hidden_or_cut_arguments_are_no_loop() {
    expect_of_three_calls([1, 2, 3].map(|page| json!(format!(r#"{{"page":{page}}}"#))), json!([]));
    for same in [json!("__REDACTED__"), json!(r#"{"q":"a long text that was cu"#), Value::Null] {
        expect_of_three_calls([same.clone(), same.clone(), same], json!([]));
    }
}

#[test]
fn without_tool_spans_the_models_requests_are_the_sequence() {
    let flattened = |family: &str, name: &str| json!({format!("{family}.tool_calls.0.{name}"): "search", format!("{family}.tool_calls.1.{name}"): "read"});
    let parts = json!([{"role": "assistant", "parts": [{"type": "tool_call", "name": "search"}, {"type": "tool_call", "name": "read"}]}]);
    let blocks =
        json!([{"type": "tool_use", "name": "search", "input": {"name": "x"}}, {"type": "tool_use", "name": "read"}]);
    let bedrock = json!([{"toolUse": {"name": "search"}}, {"toolUse": {"name": "read"}}]);
    let gemini =
        json!({"content": {"parts": [{"function_call": {"name": "search"}}, {"function_call": {"name": "read"}}]}});
    let vercel = json!([{"toolCallId": "1", "toolName": "search"}, {"toolCallId": "2", "toolName": "read"}]);
    for call in [
        Span::model(2).with("gen_ai.output.messages", parts.to_string()),
        Span::model(2).with("gen_ai.output.messages", parts),
        Span::model(2).with_event("gen_ai.choice", "message", bedrock.to_string()),
        with(inferred(2, "LLM", "LLM"), flattened("llm.output_messages.0.message", "tool_call.function.name")),
        span(2, "openai.chat", flattened("gen_ai.completion.0", "name")),
        span(2, "ChatAnthropic.chat", json!({"gen_ai.completion.0.content": blocks.to_string()})),
        span(2, "call_llm", json!({"gcp.vertex.agent.llm_response": gemini.to_string()})),
        span(2, "ai.generateText.doGenerate", json!({"ai.response.toolCalls": vercel.to_string()})),
    ] {
        expect(&[call], json!({"turns": 1, "tool_sequence": ["search", "read"], "outcome": "halted"}));
    }
}

#[test]
fn embeddings_cost_money_and_are_no_turn() {
    let model = "text-embedding-3-small";
    for call in [
        span(
            2,
            "embeddings",
            json!({"gen_ai.operation.name": "embeddings", "gen_ai.request.model": model, "gen_ai.usage.input_tokens": 1000}),
        ),
        with(
            inferred(2, "CreateEmbeddings", "EMBEDDING"),
            json!({"embedding.model_name": model, "llm.token_count.total": 1000}),
        ),
        span(
            2,
            "openai.embeddings",
            json!({"llm.request.type": "embedding", "gen_ai.request.model": model, "llm.usage.total_tokens": 1000}),
        ),
        span(2, "ai.embed.doEmbed", json!({"ai.model.id": model, "ai.usage.tokens": 1000})),
    ] {
        expect(&[call], json!({"turns": 0, "cost_usd": usd(1000.0 * 0.02), "cost_complete": true}));
    }
}

#[test]
fn a_wrappers_usage_counts_only_when_nothing_under_it_has_any() {
    let counts = json!({"llm.model_name": "gpt-4o", "llm.token_count.prompt": 9000, "llm.token_count.completion": 900});
    let genai = |span: Span| span.with("gen_ai.request.model", "gpt-4o").using(9000, 900);
    for wrapper in [
        genai(Span::agent(2)),
        genai(span(2, "plan.task", json!({"traceloop.span.kind": "task"}))),
        with(inferred(2, "Agent.run", "AGENT"), counts.clone()),
        with(inferred(2, "Crew.kickoff", "CHAIN"), counts),
        span(
            2,
            "ai.generateText",
            json!({"ai.model.id": "gpt-4o", "ai.usage.promptTokens": 9000, "ai.usage.completionTokens": 900}),
        ),
        span(2, "agent run", json!({"agent_name": "a", "model_name": "gpt-4o", "logfire.msg": "a run"}))
            .using(9000, 900),
    ] {
        let wrapper = wrapper.during(2, 9);
        expect(std::slice::from_ref(&wrapper), json!({"model_calls": 0, "cost_usd": usd(9000.0 * 2.5 + 900.0 * 10.0)}));
        expect(&[wrapper, Span::model(3).under(2)], json!({"model_calls": 1, "tokens.in": 1000}));
    }
}

#[test]
fn a_span_that_repeats_a_finished_calls_usage_is_not_counted() {
    let fetched = Span::model(3).with("gen_ai.operation.name", "fetch_response");
    for repeat in [fetched, Span::model(3).with("litellm.cache_hit", true)] {
        expect(&[Span::model(2), repeat], json!({"model_calls": 1, "cost_usd": 0.0035}));
    }
}

#[test]
fn a_call_that_lost_all_but_its_messages_to_the_attribute_limit_is_a_turn() {
    for key in
        ["llm.input_messages.70.message.content", "llm.output_messages.0.message.role", "gen_ai.prompt.70.content"]
    {
        expect(&[Span::model(2), span(3, "call", json!({key: "text"}))], json!({"turns": 2, "cost_complete": false}));
    }
}

#[test]
fn an_id_that_a_framework_made_up_does_not_keep_twins_apart() {
    let twin = |id, scope, response| Span::model(id).during(2, 4).in_scope(scope).with("gen_ai.response.id", response);
    for invented in ["aitxt-XbSn2kQ8", "lc_run--01a2", "chatcmpl-74998be7-37d8-49be-9d12-a3bd7ac65950"] {
        expect(&[twin(2, "framework", invented), twin(3, "client", "msg_1")], json!({"model_calls": 1}));
    }
    expect(&[twin(2, "framework", "msg_2"), twin(3, "client", "msg_1")], json!({"model_calls": 2}));

    let [one, other] =
        ["chatcmpl-74998be7-37d8-49be-9d12-a3bd7ac65950", "chatcmpl-74998be7-37d8-49be-9d12-a3bd7ac65951"];
    expect(&[twin(2, "gateway", one), twin(3, "client", other)], json!({"model_calls": 2}));
    expect(&[twin(2, "gateway", one), twin(3, "client", one).during(5, 6)], json!({"model_calls": 1}));
}

#[test]
fn a_root_of_no_kind_can_name_the_run() {
    for key in ["agent.name", "gen_ai.agent.name"] {
        let root = Span::new(1, "handle").during(0, 9).with(key, "support");
        expect(&[root, Span::model(2)], json!({"name": "support"}));
    }
}

#[test]
fn an_mcp_clients_span_is_part_of_the_frameworks_tool_call() {
    let request = |id, method| span(id, "tools/call stock", json!({"mcp.method.name": method})).under(2);
    let spans =
        [Span::tool(2, "mcp__shop__stock").during(2, 9), request(3, "tools/list"), request(4, "tools/call").failed()];
    expect(&spans, json!({"tool_sequence": ["mcp__shop__stock"], "tool_errors": 1}));
}

#[test]
fn a_handoff_has_the_name_of_the_tool_that_the_model_called() {
    let traceloop = json!({"traceloop.span.kind": "handoff", "gen_ai.handoff.to_agent": "Billing Desk"});
    for handoff in [inferred(2, "handoff to Billing Desk", "TOOL"), span(2, "triage.handoff", traceloop)] {
        expect(&[handoff], json!({"tool_sequence": ["transfer_to_billing_desk"]}));
    }
}
