//! A provider's own usage report, which some producers pass along inside content.
//!
//! It often has what the attributes lack: cache counts, one-hour writes, Gemini's thoughts.

use super::document::Document;
use super::model::{service_tier, sum};
use crate::facts::{ModelCall, Usage};

/// Completes a call from the provider's whole response, wherever in it the report lies.
pub fn complete_from_response(call: &mut ModelCall, response: Document<'_>) {
    if !response.is_object() {
        return;
    }
    if call.service_tier.is_none() {
        call.service_tier = response.last_member("service_tier").and_then(Document::word).and_then(service_tier);
    }
    if let Some(report) = ["usage", "usage_metadata", "usageMetadata"].iter().find_map(|key| response.last_member(key))
    {
        complete(&mut call.usage, report);
    }
}

/// Takes the report's counts, unless it is about some other input than the attributes are.
pub fn complete(usage: &mut Usage, report: Document<'_>) {
    let full = read(report);
    let Some(input) = full.input.filter(|_| full.is_reported()) else { return };
    let uncached = input.saturating_sub(sum([full.cached, full.cache_write]).unwrap_or(0));
    if usage.input.is_none_or(|own| [0, input, uncached].contains(&own)) {
        *usage = full.or(*usage);
    }
}

/// Reads the report of OpenAI, Anthropic, Bedrock, Gemini, LiteLLM or LangChain.
pub fn read(report: Document<'_>) -> Usage {
    let mut usage = Usage::default();
    let (mut beside_cache, mut cache_apart, mut gemini_total, mut tool_input) = (None, false, None, None);
    for (key, value) in report.entries() {
        let within = |keys: &[&str]| keys.iter().find_map(|key| value.get(key)?.count());
        match key {
            b"prompt_tokens" | b"prompt_token_count" | b"promptTokenCount" => usage.input = value.count(),
            // Whether this includes the cache shows in how the cache is reported.
            b"input_tokens" | b"inputTokens" => beside_cache = value.count(),
            b"cache_read_input_tokens" | b"cacheReadInputTokens" => {
                (usage.cached, cache_apart) = (value.count().or(usage.cached), true);
            }
            b"cache_creation_input_tokens" | b"cacheWriteInputTokens" => {
                (usage.cache_write, cache_apart) = (value.count().or(usage.cache_write), true);
            }
            b"cached_content_token_count" | b"cachedContentTokenCount" | b"prompt_cache_hit_tokens" => {
                usage.cached = value.count();
            }
            b"prompt_tokens_details" | b"input_tokens_details" | b"input_token_details" => {
                usage.cached = usage.cached.max(within(&["cached_tokens", "cache_read"]));
                usage.cache_write = usage.cache_write.max(within(&["cache_write_tokens", "cache_creation"]));
            }
            b"cacheDetails" => {
                let for_an_hour = value.elements().find(|it| it.get("ttl").and_then(Document::word) == Some("1h"));
                usage.cache_write_1h = for_an_hour.and_then(|write| write.get("inputTokens")?.count());
            }
            b"completion_tokens" | b"output_tokens" | b"outputTokens" => usage.output = value.count(),
            b"completion_tokens_details" | b"output_tokens_details" | b"output_token_details" => {
                usage.reasoning = within(&["reasoning_tokens", "reasoning"]);
            }
            b"thoughts_token_count" | b"thoughtsTokenCount" => usage.reasoning = value.count(),
            b"tool_use_prompt_token_count" | b"toolUsePromptTokenCount" => tool_input = value.count(),
            b"total_token_count" | b"totalTokenCount" => gemini_total = value.count(),
            _ => {}
        }
    }
    if let Some(count) = report.last_member("ephemeral_1h_input_tokens") {
        usage.cache_write_1h = count.count();
    }
    let apart = if cache_apart { sum([usage.cached, usage.cache_write]) } else { None };
    usage.input = usage.input.or_else(|| sum([Some(beside_cache?), apart]));
    if let Some((total, input)) = gemini_total.zip(sum([usage.input, tool_input])) {
        // Gemini's count of candidates has the thoughts in it for some models only.
        (usage.input, usage.output) = (Some(input), total.checked_sub(input).filter(|output| *output > 0));
    }
    usage
}
