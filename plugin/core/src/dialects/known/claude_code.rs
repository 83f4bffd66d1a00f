//! Claude Code and the Claude Agent SDK.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    name_marks: &["claude_code."],
    kind,
    bare_keys: &[
        (RequestModel, &["model"]),
        (ResponseId, &["request_id"]),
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
        "new_context",
        "system_prompt_preview",
        "user_system_prompt",
        "system_reminders",
        "response.model_output",
        "response.thinking_output",
    ],
    event_content: &[("tool.output", &["content", "output", "diff", "bash_command"])],
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    Some(match reading.span.name.strip_prefix("claude_code.")? {
        "interaction" => Kind::Agent,
        "llm_request" => Kind::Model,
        "tool" => Kind::Tool,
        _ => Kind::Step,
    })
}
