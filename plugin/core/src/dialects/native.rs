//! A provider's own usage report, which some producers pass along inside content.
//!
//! It often has what the attributes lack: cache counts, one-hour writes, Gemini's thoughts.

use super::document::{Document, container_len};
use super::model::service_tier;
use super::usage::{if_any, reconcile, sum};
use crate::facts::{Extras, ModelCall, Usage};

/// Completes a call from the provider's whole response, wherever in it the report lies.
pub fn complete_from_response(call: &mut ModelCall, response: Document<'_>) {
    if !response.is_object() {
        return;
    }
    if call.service_tier.is_none() {
        call.service_tier = response.last_member("service_tier").and_then(Document::word).and_then(service_tier);
    }
    let mut reports = ["usage", "usage_metadata", "usageMetadata"].iter().filter_map(|key| response.last_member(key));
    reports.any(|report| complete(call, report));
}

/// The same for a response that Python printed, as in `ChatCompletion(usage=CompletionUsage(prompt_tokens=9))`.
pub fn complete_from_printed(call: &mut ModelCall, text: &[u8]) {
    let Some(at) = memchr::memmem::rfind(text, b"usage=") else { return };
    let mut source = Vec::new();
    for &byte in text[at + "usage=".len()..].iter().take(2048) {
        if byte == b'(' {
            let class = source.iter().rev().take_while(|letter: &&u8| letter.is_ascii_alphanumeric()).count();
            source.truncate(source.len() - class);
        }
        source.push(match byte {
            b'(' => b'{',
            b')' => b'}',
            b'=' => b':',
            other => other,
        });
    }
    if container_len(&source).is_some() {
        complete(call, Document::Source(&source));
    }
}

/// Takes the report's counts, unless it is about some other input than the attributes are.
pub fn complete(call: &mut ModelCall, report: Document<'_>) -> bool {
    let full = read(report);
    let Some(input) = full.input.filter(|_| full.is_reported()) else { return false };
    let uncached = input.saturating_sub(sum([full.cached, full.cache_write]).unwrap_or(0));
    let is_same_call = call.usage.input.is_none_or(|own| [0, input, uncached].contains(&own));
    if is_same_call {
        // A report may say 0 for a count that it has under another name.
        let own = call.usage;
        call.usage = Usage {
            cached: full.cached.max(own.cached),
            cache_write: full.cache_write.max(own.cache_write),
            ..full.or(own)
        };
        call.extras = if_any(extras(report)).or(call.extras.take());
        // OpenRouter says what it charged.
        call.reported_cost_usd = call.reported_cost_usd.or_else(|| report.get("cost")?.scalar().number());
    }
    is_same_call
}

/// Reads the report of OpenAI, Anthropic, Bedrock, Gemini, LiteLLM, LangChain or DSPy.
pub fn read(report: Document<'_>) -> Usage {
    let mut usage = Usage::default();
    let (mut beside_cache, mut cache_apart, mut total) = (None, false, None);
    let (mut gemini_total, mut tool_input) = (None, None);
    for (key, value) in report.entries() {
        let within = |keys: &[&str]| keys.iter().filter_map(|key| value.get(key)?.tokens()).max();
        match key {
            b"prompt_tokens" | b"prompt_token_count" | b"promptTokenCount" => usage.input = value.tokens(),
            // Whether this includes the cache shows in how the cache is reported.
            b"input_tokens" | b"inputTokens" => beside_cache = value.tokens(),
            b"cache_read_input_tokens" | b"cacheReadInputTokens" => {
                (usage.cached, cache_apart) = (usage.cached.max(value.tokens()), true);
            }
            b"cache_creation_input_tokens" | b"cache_write_input_tokens" | b"cacheWriteInputTokens" => {
                (usage.cache_write, cache_apart) = (usage.cache_write.max(value.tokens()), true);
            }
            b"cached_content_token_count"
            | b"cachedContentTokenCount"
            | b"prompt_cache_hit_tokens"
            | b"cache_read_tokens" => usage.cached = usage.cached.max(value.tokens()),
            b"cache_write_tokens" => usage.cache_write = usage.cache_write.max(value.tokens()),
            b"prompt_tokens_details" | b"input_tokens_details" | b"input_token_details" | b"cache_creation" => {
                let lifetime = |key| value.last_member(key).and_then(Document::tokens);
                usage.cache_write_1h = usage.cache_write_1h.max(lifetime("ephemeral_1h_input_tokens"));
                usage.cached = usage.cached.max(within(&["cached_tokens", "cache_read"]));
                usage.cache_write = usage
                    .cache_write
                    .max(within(&["cache_write_tokens", "cache_creation"]))
                    .max(sum([lifetime("ephemeral_5m_input_tokens"), usage.cache_write_1h]));
            }
            b"cacheDetails" => {
                let for_an_hour = value.elements().find(|it| it.get("ttl").and_then(Document::word) == Some("1h"));
                usage.cache_write_1h = for_an_hour.and_then(|write| write.get("inputTokens")?.tokens());
            }
            b"completion_tokens" | b"output_tokens" | b"outputTokens" => usage.output = value.tokens(),
            b"completion_tokens_details" | b"output_tokens_details" | b"output_token_details" => {
                usage.reasoning = within(&["reasoning_tokens", "reasoning"]);
            }
            b"thoughts_token_count" | b"thoughtsTokenCount" | b"reasoning_tokens" => usage.reasoning = value.tokens(),
            b"tool_use_prompt_token_count" | b"toolUsePromptTokenCount" => tool_input = value.tokens(),
            b"total_tokens" | b"totalTokens" => total = value.tokens(),
            b"total_token_count" | b"totalTokenCount" => gemini_total = value.tokens(),
            _ => {}
        }
    }
    let apart = if cache_apart { sum([usage.cached, usage.cache_write]) } else { None };
    usage.input = usage.input.or_else(|| sum([Some(beside_cache?), apart]));
    if let Some((total, input)) = gemini_total.zip(sum([usage.input, tool_input])) {
        // Gemini's count of candidates has the thoughts in it for some models only.
        (usage.input, usage.output) = (Some(input), total.checked_sub(input).filter(|output| *output > 0));
    }
    if let Some(total) = total {
        reconcile(&mut usage, total, false);
    }
    usage
}

fn extras(report: Document<'_>) -> Extras {
    let mut extras = Extras::default();
    for (key, value) in report.entries() {
        let within = |keys: &[&str]| keys.iter().find_map(|key| value.get(key)?.tokens()).unwrap_or(0);
        // Gemini lists its counts by modality.
        let listed = |modality| {
            let entry = value.elements().find(|it| it.get("modality").and_then(Document::word) == Some(modality));
            entry.and_then(|it| it.get("token_count").or_else(|| it.get("tokenCount"))?.tokens())
        };
        let audio = || listed("AUDIO").unwrap_or_else(|| within(&["audio_tokens", "audio"]));
        let image = || listed("IMAGE").unwrap_or_else(|| within(&["image_tokens"]));
        match key {
            b"prompt_tokens_details" | b"promptTokensDetails" | b"input_tokens_details" | b"input_token_details" => {
                (extras.audio_in, extras.image_in) = (audio(), image());
            }
            b"completion_tokens_details"
            | b"candidates_tokens_details"
            | b"candidatesTokensDetails"
            | b"output_tokens_details"
            | b"output_token_details" => (extras.audio_out, extras.image_out) = (audio(), image()),
            b"cache_tokens_details" | b"cacheTokensDetails" => extras.audio_cached = audio(),
            b"server_tool_use" => extras.web_searches = within(&["web_search_requests"]),
            _ => {}
        }
    }
    extras
}
