//! The Vercel AI SDK's `ai.*` keys, versions 3 to 6. Version 7 speaks the GenAI conventions.

use super::prelude::*;
use crate::facts::ModelCall;

pub const DIALECT: Dialect = Dialect {
    // Azure Application Insights also has keys under `ai.`.
    key_marks: &["ai.operationId", "ai.model.", "ai.toolCall.", "ai.prompt", "ai.response."],
    signs: &["ai.operationId"],
    kind,
    keys: &[
        (Provider, &["ai.model.provider"]),
        (RequestModel, &["ai.model.id"]),
        (ResponseModel, &["ai.response.model"]),
        (ResponseId, &["ai.response.id"]),
        (Input, &["ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"]),
        (UncachedInput, &["ai.usage.inputTokenDetails.noCacheTokens"]),
        (Cached, &["ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"]),
        (CacheWrite, &["ai.usage.inputTokenDetails.cacheWriteTokens"]),
        (Output, &["ai.usage.outputTokens", "ai.usage.completionTokens"]),
        (Reasoning, &["ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"]),
        (Total, &["ai.usage.totalTokens"]),
        (FinishReason, &["ai.response.finishReason", "ai.finishReason"]),
        (Response, &["ai.response.toolCalls", "ai.result.toolCalls"]),
        (ToolName, &["ai.toolCall.name"]),
        (ToolCallId, &["ai.toolCall.id"]),
        (Arguments, &["ai.toolCall.args", "ai.toolCall.input"]),
        (Result, &["ai.toolCall.result", "ai.toolCall.output"]),
    ],
    bare_keys: &[(AgentName, &["ai.telemetry.functionId"])],
    content: &[
        "ai.prompt",
        "ai.prompt.messages",
        "ai.prompt.tools",
        "ai.response.text",
        "ai.response.reasoning",
        "ai.response.object",
        "ai.response.toolCalls",
        "ai.response.files",
        "ai.response.providerMetadata",
        "ai.result.text",
        "ai.result.object",
        "ai.result.toolCalls",
        "ai.toolCall.args",
        "ai.toolCall.input",
        "ai.toolCall.result",
        "ai.toolCall.output",
        "ai.schema",
        "ai.schema.description",
        "ai.value",
        "ai.values",
        "ai.embedding",
        "ai.embeddings",
        "ai.documents",
        "ai.query",
    ],
    amend,
    ..Dialect::EMPTY
};

fn operation<'a>(reading: &Reading<'a>) -> Option<&'a str> {
    reading.attribute("ai.operationId").unwrap_or(reading.span.name).strip_prefix("ai.")
}

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    Some(match operation(reading)?.rsplit('.').next()? {
        "doGenerate" | "doStream" => Kind::Model,
        "doEmbed" | "doRerank" => Kind::Embedding,
        "toolCall" => Kind::Tool,
        "generateText" | "streamText" | "generateObject" | "streamObject" => Kind::Agent,
        _ => Kind::Step,
    })
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    let Role::Model(call) = &mut facts.role else { return };
    // An object may be asked for as a tool call, which is then the answer.
    if operation(reading).is_some_and(|operation| operation.contains("Object")) {
        (call.wants_tool, call.requested_tools) = (false, Box::default());
    }
    if let Some(metadata) = reading.span.attributes.get("ai.response.providerMetadata") {
        Document::of(metadata).entries().for_each(|(provider, details)| read_metadata(provider, details, call));
    }
}

fn read_metadata(_provider: &[u8], details: Document<'_>, call: &mut ModelCall) {
    let tier = details.get("serviceTier").and_then(Document::word).and_then(model::service_tier);
    call.service_tier = call.service_tier.take().or(tier);
}
