//! Failures, pauses, limits and declared outcomes.

use super::kinds::tools;
use super::*;

#[test]
fn a_tool_can_report_failure_only_in_its_result() {
    for result in [
        json!(r#"{"content":[{"type":"text","text":"no such order"}],"isError":true}"#),
        json!({"content": [], "isError": true}),
        json!(r#""{\"isError\": true}""#),
        json!(r#"{"result":{"is_error":true}}"#),
        json!(r#"{"isError":true,"content":[{"text":"cut sho"#),
        json!("{'status': 'error', 'error_message': 'no such order'}"),
        json!(r#"{"error":"no such order"}"#),
        json!("meta=None content=[TextContent(text='no')] structuredContent=None isError=True"),
        json!("CallToolResult(meta=None, content=[], is_error=True, result_type='complete')"),
    ] {
        for tool in tools(2, &json!("{}"), &result) {
            expect(&[tool], json!({"tool_errors": 1, "outcome": "completed", "anomalies": ["tool_error"]}));
        }
    }
}

#[test]
fn a_result_that_only_speaks_of_errors_is_no_failure() {
    for result in [
        json!(r#"{"content":[{"text":"{\"isError\": true}"}],"isError":false}"#),
        json!(r#"{"error":null}"#),
        json!(r#"{"rows":[{"status":"error"}]}"#),
        json!(r#"{"line":12,"error":"unused variable"}"#),
        json!("Error handling is described in chapter 9."),
        json!("meta=None content=[TextContent(text='set isError=True')] isError=False"),
    ] {
        for tool in tools(2, &json!("{}"), &result) {
            expect(&[tool], json!({"tool_errors": 0, "anomalies": []}));
        }
    }
}

#[test]
fn claude_code_reports_a_tools_failure_on_a_child() {
    let tool = span(2, "claude_code.tool", json!({"tool_name": "Bash"})).during(2, 5);
    for (success, errors) in [(true, 0), (false, 1)] {
        let child = span(3, "claude_code.tool.execution", json!({"success": success})).under(2);
        expect(&[tool.clone(), child], json!({"tool_sequence": ["Bash"], "tool_errors": errors}));
    }
}

#[test]
fn an_exception_that_is_a_pause_a_limit_or_a_stop_is_read_wherever_it_is_named() {
    for (exception, outcome) in [
        ("langgraph.errors.GraphInterrupt", "escalated"),
        ("pydantic_ai.exceptions.ApprovalRequired", "escalated"),
        ("agents.exceptions.MaxTurnsExceeded", "budget_exhausted"),
        ("pydantic_ai.exceptions.UsageLimitExceeded", "budget_exhausted"),
        ("litellm.BudgetExceededError", "budget_exhausted"),
        ("agents.InputGuardrailTripwireTriggered", "halted"),
        ("asyncio.exceptions.CancelledError", "halted"),
        ("AbortError", "halted"),
        ("openai.RateLimitError", "failed"),
        ("litellm.ContextWindowExceededError", "failed"),
        ("RecursionError", "failed"),
    ] {
        for root in [
            Span::root().failed().with_event("exception", "exception.type", exception),
            Span::root().with("error.type", exception),
            Span::root().failed_with(&format!("{exception}: see the log")),
        ] {
            expect(&[root, Span::model(2)], json!({"outcome": outcome}));
        }
    }
}

#[test]
fn a_message_or_a_finish_reason_can_tell_too() {
    let stopped = |reason| Span::root().with_event("gen_ai.choice", "finish_reason", reason);
    for (root, outcome) in [
        (Span::root().failed_with("Max turns exceeded: {'max_turns': 5}"), "budget_exhausted"),
        (Span::root().failed_with("(Interrupt(value='Approve?'),)"), "escalated"),
        (Span::root().failed_with("Rate limit reached for gpt-4o"), "failed"),
        (stopped("limit_turns"), "budget_exhausted"),
        (stopped("interrupt"), "escalated"),
        (stopped("guardrail_intervened"), "halted"),
        (stopped("max_tokens"), "completed"),
    ] {
        expect(&[root, Span::model(2)], json!({"outcome": outcome}));
    }
}

#[test]
fn a_request_for_a_tool_is_known_in_every_spelling() {
    for reason in
        [json!(["tool_calls"]), json!("tool-calls"), json!(r#"["tool_use"]"#), json!("FinishReason.TOOL_CALLS")]
    {
        expect(&[Span::model(2).with("gen_ai.response.finish_reasons", reason)], json!({"outcome": "halted"}));
    }
}

#[test]
fn a_tool_call_that_is_the_answer_completes_the_run_whatever_the_clients_span_says() {
    let client =
        Span::model(3).under(2).during(2, 3).in_scope("client").with("anthropic.message.stop_reason", "tool_use");
    let answer = json!([{"parts": [{"type": "tool_call", "name": "final_result"}]}]);
    let forced = json!({
        "openinference.span.kind": "LLM", "llm.finish_reason": "tool_use",
        "llm.invocation_parameters": r#"{"tool_choice": {"type": "tool", "name": "Invoice"}}"#,
    });
    for framework in [
        Span::model(2).with("gen_ai.output.messages", answer.to_string()),
        span(2, "ChatAnthropic", forced),
        span(2, "ai.generateObject.doGenerate", json!({"ai.response.finishReason": "tool-calls"})),
    ] {
        expect(&[framework, client.clone()], json!({"model_calls": 1, "outcome": "completed"}));
    }
}

#[test]
fn a_declared_outcome_is_normalised() {
    for (word, outcome) in
        [("Needs-Human", "escalated"), ("max_turns", "budget_exhausted"), ("Outcome.ERROR", "failed")]
    {
        let declared = json!({"outcome": word});
        for declaring in
            [span(9, "agent.finish", declared.clone()), with(Span::new(1, "handle").during(0, 9), declared)]
        {
            expect(&[declaring, Span::model(2)], json!({"outcome": outcome}));
        }
    }
}

#[test]
fn the_outcome_of_something_else_does_not_hide_a_failure() {
    for other in [
        span(3, "charge card", json!({"outcome": "success"})),
        Span::tool(3, "pay").with("outcome", "success"),
        Span::agent(3).with("gen_ai.agent.invocation.status", "completed"),
        Span::new(1, "http post").during(0, 60).with("outcome", "SUCCESS"),
    ] {
        expect(&[Span::agent(2).during(0, 9).failed(), other], json!({"outcome": "failed"}));
    }
}

#[test]
fn a_tool_that_waits_for_approval_has_not_failed() {
    let unconfirmed = json!({"error": "This tool call requires confirmation, please approve or reject."});
    for tool in [
        Span::tool(2, "refund").with("gcp.vertex.agent.tool_response", unconfirmed.to_string()),
        Span::tool(2, "refund").with("pydantic_ai.tool.deferral.name", "ApprovalRequired"),
        Span::tool(2, "refund").failed().with_event("exception", "exception.type", "GraphInterrupt"),
    ] {
        expect(&[tool], json!({"outcome": "escalated", "tool_errors": 0}));
    }
}

#[test]
fn a_providers_refusal_halts_the_run_and_a_malformed_call_is_an_error() {
    let ended = |reason| [Span::model(2).with("gen_ai.response.finish_reasons", json!([reason]))];
    for reason in ["refusal", "SAFETY", "prohibited_content", "FinishReason.RECITATION"] {
        expect(&ended(reason), json!({"outcome": "halted"}));
    }
    expect(&ended("malformed_function_call"), json!({"anomalies": ["model_error"]}));
}

#[test]
fn a_finish_reason_may_stand_only_in_the_output_messages() {
    for (reason, outcome) in [("cancelled", "halted"), ("interrupt", "escalated"), ("limit_turns", "budget_exhausted")]
    {
        let messages = json!([{"role": "assistant", "parts": [], "finish_reason": reason}]);
        let in_event = Span::root().with_event(
            "gen_ai.client.inference.operation.details",
            "gen_ai.output.messages",
            messages.to_string(),
        );
        for agent in [in_event, Span::root().with("gen_ai.output.messages", messages)] {
            expect(&[Span::model(2), agent], json!({"outcome": outcome}));
        }
    }
}

#[test]
fn the_end_of_a_stream_is_no_failure_on_a_model_call_alone() {
    let raising = |span: Span, name| span.failed().with_event("exception", "exception.type", name);
    expect(&[raising(Span::model(2), "StopIteration")], json!({"anomalies": []}));
    expect(&[raising(Span::tool(2, "next"), "StopIteration")], json!({"anomalies": ["tool_error"]}));
    expect(&[Span::model(2), raising(Span::root(), "StopIteration")], json!({"outcome": "failed"}));
    expect(&[Span::model(2), raising(Span::root(), "GeneratorExit")], json!({"outcome": "halted"}));
}

#[test]
fn strands_tells_a_tools_failure_and_its_structured_output_in_its_own_keys() {
    let tool = Span::tool(3, "PersonInfo").with("gen_ai.event.start_time", "2026-03-01T00:00:03Z");
    expect(&[tool.clone().with("tool.status", "error")], json!({"tool_errors": 1}));
    let asking = Span::model(2).with("gen_ai.response.finish_reasons", json!(["tool_use"]));
    expect(&[asking.clone(), tool.clone()], json!({"outcome": "halted"}));
    let description = "IMPORTANT: This StructuredOutputTool should only be invoked as the last and final tool";
    expect(&[asking, tool.with("gen_ai.tool.description", description)], json!({"outcome": "completed"}));
}

#[test]
fn pydantic_ais_first_schema_shows_what_the_model_asked_for() {
    let calls = json!([{"id": "c0", "type": "function", "function": {"name": "search", "arguments": "{}"}}]);
    let last = |name| json!([{"event.name": name, "message": {"role": "assistant", "tool_calls": calls}}]).to_string();
    expect(
        &[Span::model(2).with("events", last("gen_ai.choice"))],
        json!({"tool_path": "search", "outcome": "halted"}),
    );
    expect(&[Span::model(2).with("events", last("gen_ai.assistant.message"))], json!({"tool_calls": 0}));
}

#[test]
fn a_finish_span_that_failed_declares_failure() {
    expect(&[Span::model(2), span(3, "agent.finish", json!({})).failed()], json!({"outcome": "failed"}));
}

#[test]
fn a_tools_events_and_langchains_message_are_read_whoever_sent_them() {
    let asked = |id| Span::tool(id, "search").with_event("gen_ai.tool.message", "content", r#"{"q": 1}"#);
    expect(&[2, 3, 4].map(asked), json!({"anomalies": ["loop"]}));
    let message = r#"{"type": "tool", "data": {"content": "no", "type": "tool", "status": "error"}}"#;
    expect(&[Span::tool(2, "search").with("gen_ai.tool.call.result", message)], json!({"tool_errors": 1}));
}
