//! Google's Agent Development Kit, beside the GenAI conventions that it also speaks.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    key_marks: &["gcp.vertex.agent."],
    name_marks: &["agent_run [", "execute_tool (merged"],
    kind,
    keys: &[(Reasoning, &["gen_ai.usage.experimental.reasoning_tokens"])],
    // These give way to the GenAI keys, since they are `{}` when content is switched off.
    bare_keys: &[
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
        name if name.starts_with("execute_tool") => Some(Kind::Tool),
        name if name.starts_with("agent_run [") => Some(Kind::Agent),
        _ => None,
    }
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    match &mut facts.role {
        Role::Agent { .. } => {
            let name = reading.span.name.strip_prefix("agent_run [");
            facts.agent_name = facts.agent_name.take().or(name.map(|name| Name::new(name.trim_end_matches(']'))));
        }
        Role::Model(call) => {
            if let Some(response) = reading.document("gcp.vertex.agent.llm_response") {
                native::complete_from_response(call, response);
            }
        }
        Role::Tool(call) => {
            let is_blank = |field| reading.value(field) == Some(Value::String(b"{}"));
            if is_blank(Arguments) && is_blank(Result) {
                (call.arguments, call.result_size) = (None, None);
            }
            let asks_a_person = |result| Document::of(result).mentions("This tool call requires confirmation");
            if facts.ending == Ending::Error && reading.value(Result).is_some_and(asks_a_person) {
                facts.ending = Ending::Paused;
            }
        }
        _ => {}
    }
}
