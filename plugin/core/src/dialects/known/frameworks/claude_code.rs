//! Claude Code and the Claude Agent SDK.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    name_marks: &["claude_code."],
    kind,
    bare_keys: &[
        (RequestModel, &["model"]),
        (ResponseId, &["request_id"]),
        (ServiceTier, &["speed"]),
        (UncachedInput, &["input_tokens"]),
        (Cached, &["cache_read_tokens"]),
        (CacheWrite, &["cache_creation_tokens"]),
        (Output, &["output_tokens"]),
        (Cost, &["cost_usd"]),
        (FinishReason, &["stop_reason"]),
        (ToolName, &["tool_name"]),
        (ToolCallId, &["tool_use_id"]),
        (Arguments, &["tool_input", "full_command"]),
        (Succeeded, &["success"]),
    ],
    content: &[
        "user_prompt",
        "tool_input",
        "tool_parameters",
        "full_command",
        "file_path",
        "new_context",
        "system_prompt_preview",
        "user_system_prompt",
        "system_reminders",
        "response.model_output",
        "response.thinking_output",
    ],
    event_content: &[("tool.output", &["content", "output", "diff", "bash_command"])],
    amend,
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    Some(match reading.span.name.strip_prefix("claude_code.")? {
        "interaction" => Kind::Agent,
        "llm_request" => Kind::Model,
        "tool" => Kind::Tool,
        // A failure shows only on this child, which then counts as a part of the call.
        "tool.execution" if has_failed(reading) => Kind::Tool,
        _ => Kind::Step,
    })
}

fn has_failed(reading: &Reading<'_>) -> bool {
    reading.span.status_is_error || reading.span.attributes.get("success").and_then(Value::flag) == Some(false)
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    match &mut facts.role {
        Role::Tool(call) if !reading.has(ToolName) && reading.span.name.ends_with(".execution") => {
            call.name = Name::new("");
        }
        Role::Model(call) => {
            call.wants_tool |=
                reading.span.attributes.get("response.has_tool_call").and_then(Value::flag) == Some(true);
        }
        _ => {}
    }
}
