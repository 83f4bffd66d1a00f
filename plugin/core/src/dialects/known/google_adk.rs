//! Google's Agent Development Kit, beside the GenAI conventions that it also speaks.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    key_marks: &["gcp.vertex.agent."],
    name_marks: &["agent_run [", "execute_tool (merged"],
    kind,
    keys: &[
        (Response, &["gcp.vertex.agent.llm_response"]),
        (Arguments, &["gcp.vertex.agent.tool_call_args"]),
        (Result, &["gcp.vertex.agent.tool_response"]),
    ],
    content: &[
        "gcp.vertex.agent.llm_request",
        "gcp.vertex.agent.llm_response",
        "gcp.vertex.agent.tool_call_args",
        "gcp.vertex.agent.tool_response",
        "gcp.vertex.agent.data",
    ],
    amend,
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    match reading.span.name {
        "call_llm" => Some(Kind::Model),
        // It follows parallel tool calls, and only joins their results.
        "execute_tool (merged)" | "execute_tool (merged tools)" => Some(Kind::Step),
        name if name.starts_with("agent_run [") => Some(Kind::Agent),
        _ => None,
    }
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    if let Some(name) = reading.span.name.strip_prefix("agent_run [") {
        facts.agent_name = Some(Name::new(name.trim_end_matches(']')));
    }
}
