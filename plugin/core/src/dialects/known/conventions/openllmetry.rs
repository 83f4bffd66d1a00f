//! Traceloop's OpenLLMetry: its own keys, and the flattened messages of its versions before the GenAI ones.

use super::prelude::*;
use crate::ids::Digest;

pub const DIALECT: Dialect = Dialect {
    key_marks: &["traceloop.span.kind", "traceloop.entity.input", "traceloop.entity.output", "llm."],
    signs: &["traceloop.span.kind", "llm.request.type"],
    kind,
    keys: &[
        (RequestModel, &["llm.request.model", "traceloop.association.properties.ls_model_name"]),
        (ResponseModel, &["llm.response.model"]),
        (Provider, &["llm.vendor"]),
        (Input, &["llm.usage.prompt_tokens"]),
        (Output, &["llm.usage.completion_tokens"]),
        (Reasoning, &["llm.usage.reasoning_tokens"]),
        (Total, &["llm.usage.total_tokens"]),
        (FinishReason, &["llm.response.finish_reason", "llm.response.stop_reason"]),
        (Arguments, &["traceloop.entity.input"]),
        (Result, &["traceloop.entity.output"]),
        (Succeeded, &["gen_ai.task.status"]),
    ],
    content: &[
        "gen_ai.prompt.N",
        "gen_ai.completion.N",
        "llm.prompts.N",
        "llm.completions.N",
        "llm.request.functions.N",
        "traceloop.entity.input",
        "traceloop.entity.output",
        "gen_ai.task.input",
        "gen_ai.task.output",
        "gen_ai.request.structured_output_schema",
        "traceloop.prompt.template",
        "traceloop.prompt.template_variables.*",
    ],
    amend,
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    match (reading.attribute("llm.request.type"), reading.attribute("traceloop.span.kind")) {
        (Some(request), _) if model::is_for_embeddings(request) => Some(Kind::Embedding),
        (_, Some("tool" | "handoff")) => Some(Kind::Tool),
        (_, Some("agent")) => Some(Kind::Agent),
        (_, Some("workflow")) => Some(Kind::Workflow),
        (Some(_), _) => Some(Kind::Model),
        // The SDK's attribute limit may have left only the messages.
        _ if !reading.has(Operation) && reading.has_family(&["gen_ai.prompt", "gen_ai.completion"]) => {
            Some(Kind::Model)
        }
        (None, Some(_)) if reading.has_usage() => Some(Kind::Workflow),
        (None, Some(_)) => Some(Kind::Step),
        (None, None) => None,
    }
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    let entity = || reading.attribute("traceloop.entity.name").map(Name::new);
    match &mut facts.role {
        Role::Model(call) => {
            let reason = reading.attribute("gen_ai.completion.0.finish_reason");
            call.wants_tool |= !reading.has(Response) && reason.is_some_and(model::asks_for_tool);
            let mut requests = tool::flattened_requests(reading, "gen_ai.completion.");
            // Through LangChain, Anthropic's tool calls are blocks of the content.
            if let Some(blocks) = reading.document("gen_ai.completion.0.content").filter(|it| it.is_list())
                && requests.is_empty()
            {
                requests = tool::requests(blocks);
            }
            model::set_requests(call, requests);
            if call.provider.is_none() {
                call.provider = reading.attribute("traceloop.association.properties.ls_provider").map(Name::new);
            }
        }
        Role::Tool(call) => {
            if let Some(agent) = reading.attribute("gen_ai.handoff.to_agent") {
                call.name = tool::handoff_to(agent);
            } else if let Some(name) = entity().filter(|_| !reading.has(ToolName)) {
                call.name = name;
            }
            // LangChain's callback wraps the arguments with step numbers and ids, which differ on every call.
            if let Some(wrapper) = reading.value(Arguments).map(Document::of)
                && let Some(printed) = wrapper.get("input_str")
            {
                call.arguments =
                    wrapper.get("inputs").and_then(arguments::digest).or_else(|| arguments::digest(printed));
                let id = wrapper.at(&["kwargs", "tool_call_id"]).and_then(Document::word);
                call.call_id = call.call_id.or(id.map(|id| Digest::of(id.as_bytes())));
            }
        }
        Role::Agent { .. } if facts.agent_name.is_none() => facts.agent_name = entity(),
        _ => {}
    }
}
