//! Model calls and their token counts.

use super::dialect::Field;
use super::document::Document;
use super::reading::{Reading, squeezed};
use super::tool;
use crate::facts::{ModelCall, ToolCall, Usage};
use crate::ids::Digest;
use crate::name::Name;
use crate::wire::Value;

/// Frameworks deliver a run's answer as a call to one of these, and the run ends well with it.
const FINAL_ANSWER_TOOLS: &[&str] = &[
    "finalresult",
    "finalanswer",
    "finaloutput",
    "setmodelresponse",
    "structuredoutput",
    "jsontoolcall",
    "exitloop",
    "json",
];

/// Ids that a framework invents where the provider gave none.
const INVENTED_IDS: &[&str] = &["aitxt-", "aiobj-", "run-", "lc_run-", "__fake_id__"];

/// Frameworks that put their own name where the provider's belongs.
const FRAMEWORKS: &[&str] = &[
    "strands-agents",
    "gcp.vertex.agent",
    "langchain",
    "langgraph",
    "crewai",
    "llamaindex",
    "microsoft.agent_framework",
];

/// Hosts that are called through another provider's client, whose name the span then carries.
const ENDPOINTS: &[(&str, &str)] = &[
    ("openrouter.ai", "openrouter"),
    (".azure.com", "azure"),
    ("api.groq.com", "groq"),
    ("api.together.", "together"),
    ("api.fireworks.ai", "fireworks"),
    ("api.cerebras.ai", "cerebras"),
    ("api.perplexity.ai", "perplexity"),
    ("ollama", "ollama"),
    (":11434", "ollama"),
];

pub fn call(reading: &Reading<'_>) -> ModelCall {
    let mut call = priced_part(reading);
    call.is_embedding = call.model().is_some_and(|model| is_for_embeddings(model));
    call.wants_tool = reading.finish_reason().is_some_and(|reason| asks_for_tool(&reason));
    let response = reading
        .value(Field::Response)
        .or_else(|| reading.in_event("gen_ai.client.inference.operation.details", "gen_ai.output.messages"))
        .or_else(|| reading.in_event("gen_ai.choice", "message"));
    if let Some(response) = response {
        set_requests(&mut call, tool::requests(Document::of(response)));
    }
    call
}

pub fn embedding(reading: &Reading<'_>) -> ModelCall {
    ModelCall { is_embedding: true, ..priced_part(reading) }
}

pub fn agent_usage(reading: &Reading<'_>) -> Option<ModelCall> {
    let call = priced_part(reading);
    (call.usage.is_reported() || call.reported_cost_usd.is_some()).then_some(call)
}

/// Bedrock's InvokeModel, among others, serves chat and embeddings alike.
pub fn is_for_embeddings(model: &str) -> bool {
    model.contains("embed") || model.contains("rerank")
}

pub fn asks_for_tool(finish_reason: &str) -> bool {
    matches!(&*squeezed(finish_reason), "toolcall" | "toolcalls" | "tooluse" | "functioncall")
}

/// Where the response shows the calls, they count and the finish reason does not.
pub fn set_requests(call: &mut ModelCall, mut requests: Vec<ToolCall>) {
    if !requests.is_empty() {
        requests.retain(|request| !is_final_answer(&request.name));
        call.wants_tool = !requests.is_empty();
        call.requested_tools = requests.into();
    }
}

fn is_final_answer(tool: &str) -> bool {
    // Pydantic AI has one such tool for each type of answer.
    tool.starts_with("final_result_") || FINAL_ANSWER_TOOLS.contains(&squeezed(tool).as_str())
}

pub fn response_id(id: &str) -> Option<Digest> {
    // LiteLLM's are OpenAI's prefix and a UUID.
    let is_litellms =
        id.strip_prefix("chatcmpl-").is_some_and(|rest| rest.len() == 36 && rest.matches('-').count() == 4);
    let is_invented = id.is_empty() || is_litellms || INVENTED_IDS.iter().any(|prefix| id.starts_with(prefix));
    (!is_invented).then(|| Digest::of(id.as_bytes()))
}

/// `None` for the tiers that cost the list price.
pub fn service_tier(tier: &str) -> Option<Name> {
    ["flex", "priority", "fast", "batch"].into_iter().find(|known| tier.eq_ignore_ascii_case(known)).map(Name::new)
}

fn priced_part(reading: &Reading<'_>) -> ModelCall {
    let mut call = ModelCall {
        provider: provider(reading).map(Name::new),
        request_model: reading.name(Field::RequestModel),
        response_model: reading.name(Field::ResponseModel),
        response_id: reading.text(Field::ResponseId).and_then(response_id),
        service_tier: reading.text(Field::ServiceTier).and_then(service_tier),
        reported_cost_usd: reading.dollars(Field::Cost),
        usage: usage(reading),
        ..ModelCall::default()
    };
    if let Some(total) = reading.count(Field::Total) {
        reconcile(&mut call, total);
    }
    call
}

fn provider<'a>(reading: &Reading<'a>) -> Option<&'a str> {
    let named = reading.text(Field::Provider).filter(|name| !FRAMEWORKS.iter().any(|it| it.eq_ignore_ascii_case(name)));
    let endpoint =
        reading.text(Field::Endpoint).filter(|_| named.is_none_or(|name| name.eq_ignore_ascii_case("openai")));
    let Some(endpoint) = endpoint else { return named };
    if reading.span.attributes.get("server.port").and_then(Value::count) == Some(11434) {
        return Some("ollama");
    }
    ENDPOINTS.iter().find(|(piece, _)| endpoint.contains(piece)).map(|(_, host)| *host).or(named)
}

fn usage(reading: &Reading<'_>) -> Usage {
    let cache_write_1h = reading.count(Field::CacheWrite1h);
    let mut usage = Usage {
        input: reading.count(Field::Input),
        cached: reading.count(Field::Cached),
        cache_write: reading.count(Field::CacheWrite).max(sum([reading.count(Field::CacheWrite5m), cache_write_1h])),
        cache_write_1h,
        output: reading.count(Field::Output),
        reasoning: reading.count(Field::Reasoning),
    };
    if let Some(uncached) = reading.count(Field::UncachedInput) {
        include_cache(&mut usage, uncached);
    }
    usage
}

/// For a producer whose input is known to leave the cache out. It never adds the cache twice.
pub fn add_cache_to_input(reading: &Reading<'_>, usage: &mut Usage) {
    if let Some(uncached) = reading.count(Field::Input) {
        include_cache(usage, uncached);
    }
}

fn include_cache(usage: &mut Usage, uncached: u32) {
    usage.input = usage.input.max(sum([Some(uncached), usage.cached, usage.cache_write]));
}

/// `None` if no count is given.
pub fn sum<const N: usize>(counts: [Option<u32>; N]) -> Option<u32> {
    counts.into_iter().flatten().reduce(u32::saturating_add)
}

/// What a total has beyond input and output shows which parts they leave out.
fn reconcile(call: &mut ModelCall, total: u32) {
    let thinks_unseen = call.model().is_some_and(|model| model.contains("gemini"));
    let usage = &mut call.usage;
    let Some(input) = usage.input else {
        // An embedding has no output, and some producers give only its total.
        usage.input = usage.output.is_none().then_some(total).filter(|_| total > 0);
        return;
    };
    let Some(beyond) = total.checked_sub(input.saturating_add(usage.output.unwrap_or(0))).filter(|n| *n > 0) else {
        return;
    };
    let cache = sum([usage.cached, usage.cache_write]).unwrap_or(0);
    let reasoning = usage.reasoning.unwrap_or(0);
    let (more_input, more_output) = match beyond {
        _ if beyond == reasoning => (0, reasoning),
        _ if beyond == cache => (cache, 0),
        _ if beyond == cache.saturating_add(reasoning) => (cache, reasoning),
        // Gemini's total also counts its thoughts, and what its built-in tools fed it.
        _ if thinks_unseen && usage.reasoning.is_none() && usage.output.is_some() => (0, beyond),
        _ if thinks_unseen && beyond > reasoning && usage.output.is_some_and(|output| output < reasoning) => {
            (beyond - reasoning, reasoning)
        }
        _ => return,
    };
    usage.input = Some(input + more_input);
    if more_output > 0 {
        usage.output = sum([usage.output, Some(more_output)]);
        usage.reasoning = Some(more_output);
    }
}
