//! Model calls: which model, at which host, and what it asked for.

use super::dialect::Field;
use super::document::Document;
use super::reading::{Reading, squeezed};
use super::{tool, usage};
use crate::facts::{ModelCall, ToolCall, Usage};
use crate::ids::ResponseId;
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
    "autogen",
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
    let mut call = priced_part(reading, false);
    call.wants_tool = reading.finish_reason().is_some_and(|reason| asks_for_tool(&reason));
    if let Some(response) = reading.response() {
        set_requests(&mut call, tool::requests(Document::of(response)));
    }
    call
}

pub fn embedding(reading: &Reading<'_>) -> ModelCall {
    priced_part(reading, true)
}

pub fn agent_usage(reading: &Reading<'_>) -> Option<ModelCall> {
    let call = priced_part(reading, false);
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
        (call.wants_tool, call.gives_answer) = (!requests.is_empty(), requests.is_empty());
        call.requested_tools = requests.into();
    }
}

/// For a call whose request shows that its tool call is the answer.
pub fn take_as_answer(call: &mut ModelCall) {
    (call.wants_tool, call.gives_answer) = (false, true);
}

fn is_final_answer(tool: &str) -> bool {
    // Pydantic AI has one such tool for each type of answer.
    tool.starts_with("final_result_") || FINAL_ANSWER_TOOLS.contains(&squeezed(tool).as_str())
}

pub fn response_id(id: &str) -> Option<ResponseId> {
    // LiteLLM's are OpenAI's prefix and a UUID.
    let is_litellms =
        id.strip_prefix("chatcmpl-").is_some_and(|rest| rest.len() == 36 && rest.matches('-').count() == 4);
    let is_invented = id.is_empty() || INVENTED_IDS.iter().any(|prefix| id.starts_with(prefix));
    (!is_invented).then(|| ResponseId::new(id, is_litellms))
}

/// `None` for the tiers that cost the list price.
pub fn service_tier(tier: &str) -> Option<Name> {
    ["flex", "priority", "fast", "batch"].into_iter().find(|known| tier.eq_ignore_ascii_case(known)).map(Name::new)
}

fn priced_part(reading: &Reading<'_>, is_embedding: bool) -> ModelCall {
    let mut call = ModelCall {
        provider: provider(reading).map(Name::new),
        request_model: reading.name(Field::RequestModel),
        response_model: reading.name(Field::ResponseModel),
        response_id: reading.text(Field::ResponseId).and_then(response_id),
        service_tier: reading.text(Field::ServiceTier).and_then(service_tier),
        reported_cost_usd: reading.dollars(Field::Cost),
        usage: usage::of(reading),
        extras: usage::extras(reading),
        ..ModelCall::default()
    };
    call.is_embedding = is_embedding || call.model().is_some_and(|model| is_for_embeddings(model));
    if let Some(total) = reading.count(Field::Total).filter(|total| *total > 0) {
        let is_gemini = call.model().is_some_and(|model| model.contains("gemini"));
        let usage = &mut call.usage;
        let rest = |part: u32| total.checked_sub(part).filter(|rest| *rest > 0);
        match (usage.input, usage.output) {
            (None | Some(0), _) if call.is_embedding => usage.input = Some(total),
            (None, Some(output)) => usage.input = rest(output),
            (Some(input), None) if !call.is_embedding && !has_cache(usage) => usage.output = rest(input),
            _ => usage::reconcile(usage, total, is_gemini),
        }
    }
    call
}

fn has_cache(usage: &Usage) -> bool {
    usage::sum([usage.cached, usage.cache_write]).is_some_and(|cache| cache > 0)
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
