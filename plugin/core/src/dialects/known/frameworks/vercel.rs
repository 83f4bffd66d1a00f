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
        model::take_as_answer(call);
        call.requested_tools = Box::default();
    }
    if let Some(metadata) = reading.document("ai.response.providerMetadata") {
        metadata.entries().for_each(|(_provider, details)| read_metadata(reading, details, call));
    }
}

/// Before version 6 the attributes lack most cache counts, and Anthropic's and Bedrock's input leaves them out.
fn read_metadata(reading: &Reading<'_>, details: Document<'_>, call: &mut ModelCall) {
    let usage = &mut call.usage;
    let mut is_old = reading.attribute("ai.request.headers.user-agent").is_some_and(|agent| agent.starts_with("ai/5."));
    let mut has_cache_apart = false;
    let bedrock = details.get("usage").filter(|report| report.get("input_tokens").is_none());
    for (key, value) in details.entries().chain(bedrock.into_iter().flat_map(Document::entries)) {
        match key {
            // Only version 4 has this one.
            b"cacheReadInputTokens" => (usage.cached, is_old, has_cache_apart) = (value.tokens(), true, true),
            b"cacheCreationInputTokens" | b"cacheWriteInputTokens" => {
                (usage.cache_write, has_cache_apart) = (usage.cache_write.max(value.tokens()), true);
            }
            b"cachedPromptTokens" => usage.cached = usage.cached.max(value.tokens()),
            b"reasoningTokens" => usage.reasoning = usage.reasoning.max(value.tokens()),
            b"serviceTier" => call.service_tier = value.word().and_then(model::service_tier),
            _ => {}
        }
    }
    usage.cache_write_1h = usage.cache_write_1h.or_else(|| native::read(bedrock?).cache_write_1h);
    if let Some(report) = details.get("usage").or_else(|| details.get("usageMetadata")) {
        native::complete(call, report);
    }
    if is_old && has_cache_apart {
        usage::add_cache_to_input(reading, &mut call.usage);
    }
}
