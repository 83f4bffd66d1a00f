//! Pydantic AI, beside the GenAI conventions that it also speaks.

use super::prelude::*;

const DEFERRAL: &str = "pydantic_ai.tool.deferral.name";

pub const DIALECT: Dialect = Dialect {
    key_marks: &["pydantic_ai.", "all_messages_events"],
    signs: &["logfire.msg", "events", DEFERRAL],
    kind,
    keys: &[
        (Input, &["gen_ai.aggregated_usage.input_tokens"]),
        (Output, &["gen_ai.aggregated_usage.output_tokens"]),
        (
            Cached,
            &[
                "gen_ai.aggregated_usage.cache_read.input_tokens",
                "gen_ai.usage.details.cache_read_tokens",
                "gen_ai.usage.details.cache_read_input_tokens",
                "gen_ai.usage.details.cached_tokens",
                "gen_ai.usage.details.cached_content_tokens",
            ],
        ),
        (
            CacheWrite,
            &[
                "gen_ai.aggregated_usage.cache_creation.input_tokens",
                "gen_ai.usage.details.cache_write_tokens",
                "gen_ai.usage.details.cache_creation_input_tokens",
            ],
        ),
        (Reasoning, &["gen_ai.usage.details.reasoning_tokens", "gen_ai.usage.details.thoughts_tokens"]),
        (AudioIn, &["gen_ai.usage.details.input_audio_tokens"]),
        (AudioCached, &["gen_ai.usage.details.cache_audio_read_tokens"]),
        (AudioOut, &["gen_ai.usage.details.output_audio_tokens"]),
        (Cost, &["operation.cost"]),
        (Arguments, &["tool_arguments"]),
        (Result, &["tool_response"]),
    ],
    bare_keys: &[(AgentName, &["agent_name"]), (RequestModel, &["model_name"])],
    content: &[
        "pydantic_ai.all_messages",
        "pydantic_ai.instructions",
        "pydantic_ai.tool.deferral.metadata",
        "model_request_parameters",
        "final_result",
        "all_messages_events",
        "events",
        "tool_arguments",
        "tool_response",
    ],
    amend,
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    // Before its third schema, an agent's span had no operation name.
    let is_agent = reading.text(Operation).is_none_or(|operation| operation == "invoke_agent");
    (is_agent && reading.attribute("agent_name").is_some() && reading.attribute("model_name").is_some())
        .then_some(Kind::Agent)
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    if reading.attribute(DEFERRAL) == Some("ApprovalRequired") {
        facts.ending = Ending::Paused;
    }
    // In its first schema, a call's messages are one list, with the answer last.
    if let Role::Model(call) = &mut facts.role
        && let Some(last) = reading.document("events").and_then(|events| events.elements().last())
        && last.get("event.name").and_then(Document::word) == Some("gen_ai.choice")
    {
        model::set_requests(call, tool::requests(last));
    }
}
