//! LiteLLM's OpenTelemetry callback, in the library and in the proxy.

use super::prelude::*;

/// The provider's request and response, field by field, as `llm.<provider>.<field>`.
const RAW: &str = "raw_gen_ai_request";

pub const DIALECT: Dialect = Dialect {
    name_marks: &[RAW],
    signs: &["metadata.usage_object", "litellm.cache_hit"],
    kind,
    keys: &[(Cost, &["gen_ai.cost.total_cost"])],
    content: &[
        "llm.*.messages",
        "llm.*.system",
        "llm.*.tools",
        "llm.*.toolConfig",
        "llm.*.prompt",
        "llm.*.input",
        "llm.*.instructions",
        "llm.*.contents",
        "llm.*.system_instruction",
        "llm.*.content",
        "llm.*.choices",
        "llm.*.candidates",
        "llm.*.output",
        "llm.*.data",
        "llm.*.stringified_raw_response",
    ],
    amend,
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    // An answer from LiteLLM's own cache repeats the first call's usage, and costs nothing.
    if reading.span.attributes.get("litellm.cache_hit").and_then(Value::flag) == Some(true) {
        return Some(Kind::Step);
    }
    // By default the GenAI keys go on the caller's span, where each call overwrites the last.
    (reading.span.name == RAW).then_some(Kind::Model)
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    let Role::Model(call) = &mut facts.role else { return };
    if let Some(report) = reading.document("metadata.usage_object") {
        native::complete(call, report);
    }
    if reading.span.name != RAW {
        return;
    }
    for attribute in reading.span.attributes.iter() {
        let Some((provider, field)) = attribute.key.strip_prefix("llm.").and_then(|key| key.split_once('.')) else {
            continue;
        };
        match (field, attribute.value.text()) {
            ("usage" | "usageMetadata", _) => _ = native::complete(call, Document::of(attribute.value)),
            ("id" | "responseId", Some(id)) => call.response_id = model::response_id(id),
            ("model" | "modelVersion", Some(model)) => {
                call.provider = (provider != "None").then(|| Name::new(provider));
                call.response_model = Some(Name::new(model));
                call.is_embedding = model::is_for_embeddings(model);
            }
            _ => {}
        }
    }
}
