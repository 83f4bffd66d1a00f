//! OpenInference, as Arize's instrumentors for Python and JavaScript write it.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    key_marks: &["openinference.", "llm.", "embedding.embeddings.", "retrieval.documents."],
    signs: &["openinference.span.kind"],
    kind,
    keys: &[
        // `llm.provider` is the host, and `llm.system` the maker of the API.
        (Provider, &["llm.provider", "llm.system"]),
        (RequestModel, &["llm.request.model_name"]),
        (ResponseModel, &["llm.response.model_name", "llm.model_name"]),
        (Input, &["llm.token_count.prompt"]),
        (Cached, &["llm.token_count.prompt_details.cache_read", "llm.token_count.prompt_details.cache_input"]),
        (CacheWrite, &["llm.token_count.prompt_details.cache_write"]),
        (Output, &["llm.token_count.completion"]),
        (Reasoning, &["llm.token_count.completion_details.reasoning"]),
        (Total, &["llm.token_count.total"]),
        (Cost, &["llm.cost.total"]),
        (FinishReason, &["llm.finish_reason"]),
    ],
    bare_keys: &[
        (AgentName, &["agent.name"]),
        (RequestModel, &["embedding.model_name", "reranker.model_name"]),
        (ToolName, &["tool.name", "tool_call.function.name"]),
        (ToolCallId, &["tool.id", "tool_call.id"]),
        (Arguments, &["tool_call.function.arguments", "input.value"]),
        (Result, &["output.value"]),
    ],
    content: &[
        "input.value",
        "output.value",
        "llm.input_messages.N",
        "llm.output_messages.N",
        "llm.input_messages",
        "llm.output_messages",
        "llm.prompts",
        "llm.prompts.N",
        "llm.choices.N",
        "llm.tools.N",
        "llm.function_call",
        "llm.invocation_parameters",
        "llm.prompt_template.template",
        "llm.prompt_template.variables",
        "tool.description",
        "tool.parameters",
        "tool.json_schema",
        "tool_call.function.arguments",
        "retrieval.documents.N",
        "reranker.query",
        "reranker.input_documents.N",
        "reranker.output_documents.N",
        "embedding.embeddings.N",
        "embedding.text",
        "embedding.vector",
        "embedding.invocation_parameters",
    ],
    amend,
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    let span = reading.span;
    let Some(kind) = reading.attribute("openinference.span.kind") else {
        // The kind is written last, so a long conversation pushes it past the SDK's attribute limit.
        let has_messages = span.attributes.iter().any(|attribute| attribute.key.starts_with("llm.input_messages."));
        return has_messages.then_some(Kind::Model);
    };
    Some(match &*kind.get(..kind.len().min(16))?.to_ascii_uppercase() {
        // LlamaIndex gives this kind to every method of a model class.
        "LLM" if span.name.ends_with("._prepare_chat_with_tools") => Kind::Step,
        "LLM" => Kind::Model,
        "EMBEDDING" => Kind::Embedding,
        "RERANKER" if reading.has(Input) || reading.has(Total) => Kind::Embedding,
        "TOOL" => Kind::Tool,
        // The OpenAI Agents SDK's whole trace, which says OK whatever happens in it.
        "AGENT" if span.scope.contains("openai_agents") && reading.attribute("graph.node.id").is_none() => {
            Kind::Workflow
        }
        "AGENT" => Kind::Agent,
        _ => Kind::Step,
    })
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    let document = |key| reading.span.attributes.get(key).map(Document::of);
    match &mut facts.role {
        Role::Model(call) => {
            model::set_requests(call, tool::flattened_requests(reading, "llm.output_messages."));
            // There are no keys for these, but the output is often the provider's whole response.
            if let Some(response) = document("output.value").filter(|_| call.response_id.is_none()) {
                let id = response.entries().next().filter(|(key, _)| *key == b"id").and_then(|(_, id)| id.word());
                call.response_id = id.and_then(model::response_id);
            }
        }
        Role::Tool(call) => {
            if let Some(agent) = reading.span.name.strip_prefix("handoff to ").filter(|_| !reading.has(ToolName)) {
                // The SDK's own name for the tool, which is what the model asked for.
                let agent = agent.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").to_ascii_lowercase();
                call.name = Name::new(&format!("transfer_to_{agent}"));
            } else if reading.span.name.ends_with("._use") {
                // CrewAI puts the model's thoughts beside the call.
                call.arguments = document("input.value").and_then(|input| arguments::digest(input.get("calling")?));
            }
        }
        Role::Agent { workflow: false, .. } if facts.agent_name.is_none() => {
            let name = reading.span.name;
            facts.agent_name = Some(Name::new(name.strip_suffix("._execute_core").unwrap_or(name)));
        }
        _ => {}
    }
}
