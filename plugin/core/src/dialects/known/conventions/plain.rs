//! The plain vocabulary, for agents that are traced by hand.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    key_marks: &["agent.name", "agent.outcome", "outcome", "total_turns", "total_cost"],
    name_marks: &["agent.turn", "agent.finish", "llm.call", "tool.call"],
    kind,
    // These count only on a span that speaks for the whole run, and never make a span an agent's.
    keys: &[
        (Outcome, &["agent.outcome"]),
        (TotalTurns, &["total_turns"]),
        (TotalCost, &["total_cost", "total_cost_usd"]),
    ],
    bare_keys: &[
        (AgentName, &["agent.name"]),
        (Provider, &["provider"]),
        (RequestModel, &["model"]),
        (Input, &["tokens.in", "tokens.input"]),
        (Cached, &["tokens.cached"]),
        (CacheWrite, &["tokens.cache_write"]),
        (CacheWrite1h, &["tokens.cache_write_1h"]),
        (Output, &["tokens.out", "tokens.output"]),
        (Reasoning, &["tokens.reasoning"]),
        (Cost, &["cost_usd", "cost"]),
        (FinishReason, &["finish_reason", "stop_reason"]),
        (Response, &["response", "completion"]),
        (ToolName, &["tool.name", "tool"]),
        (Arguments, &["args", "arguments"]),
        (ArgumentsHash, &["args.hash", "args_hash"]),
        (Result, &["result"]),
        (ResultSize, &["result.size", "result_size"]),
        (Succeeded, &["ok"]),
    ],
    content: &["prompt", "system_prompt", "messages", "response", "completion", "args", "arguments", "result"],
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    // A number or a tool may follow the name, as in `agent.turn 3`.
    match reading.span.name.split([' ', ':', '[', '(', '#']).next()? {
        "agent.turn" => Some(Kind::Turn),
        "agent.finish" => Some(Kind::Finish),
        "llm.call" => Some(Kind::Model),
        "tool.call" => Some(Kind::Tool),
        _ => None,
    }
}
