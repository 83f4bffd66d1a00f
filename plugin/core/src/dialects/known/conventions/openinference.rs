//! OpenInference, as Arize's instrumentors for Python and JavaScript write it.

use super::prelude::*;
use crate::facts::ModelCall;

const KIND: &str = "openinference.span.kind";

pub const DIALECT: Dialect = Dialect {
    key_marks: &["openinference.", "llm.", "embedding.embeddings.", "retrieval.documents."],
    // The second is listed so that it is not taken for a prompt.
    signs: &[KIND, "llm.cost.prompt"],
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
        (AudioIn, &["llm.token_count.prompt_details.audio"]),
        (AudioOut, &["llm.token_count.completion_details.audio"]),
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
        "message.tool_calls.N",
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
        "smolagents.task",
        "smolagents.additional_args",
        "task_description",
        "task_expected_output",
        "flow_inputs",
        "agent.goal",
        "agent.backstory",
        "input_messages",
        "output_messages",
    ],
    amend,
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    let span = reading.span;
    let Some(kind) = reading.attribute(KIND) else {
        // The kind is written last, so a long conversation pushes it past the SDK's attribute limit.
        return reading.has_family(&["llm.input_messages", "llm.output_messages"]).then_some(Kind::Model);
    };
    Some(match &*kind.get(..kind.len().min(16))?.to_ascii_uppercase() {
        // LlamaIndex gives this kind to every method of a model class.
        "LLM" if span.name.ends_with("._prepare_chat_with_tools") => Kind::Step,
        "LLM" => Kind::Model,
        "EMBEDDING" => Kind::Embedding,
        "RERANKER" if reading.has(Input) || reading.has(Total) => Kind::Embedding,
        // Instructor gives this kind to its wrapper of a model call.
        "TOOL" if span.scope.ends_with("instructor") => Kind::Step,
        "TOOL" => Kind::Tool,
        // The OpenAI Agents SDK's whole trace, which says OK whatever happens in it.
        "AGENT" if span.scope.contains("openai_agents") && reading.attribute("graph.node.id").is_none() => {
            Kind::Workflow
        }
        "AGENT" => Kind::Agent,
        _ if reading.has_usage() => Kind::Workflow,
        _ => Kind::Step,
    })
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    let name = reading.span.name;
    match &mut facts.role {
        Role::Model(call) => amend_model(reading, call),
        Role::Tool(call) => {
            if let Some(agent) = name.strip_prefix("handoff to ").filter(|_| !reading.has(ToolName)) {
                call.name = tool::handoff_to(agent);
            } else if name.ends_with("._use") {
                // CrewAI puts the model's thoughts beside the call.
                call.arguments = reading.document("input.value").and_then(|it| arguments::digest(it.get("calling")?));
            }
        }
        Role::Agent { workflow: false, .. } if facts.agent_name.is_none() && reading.attribute(KIND).is_some() => {
            facts.agent_name = Some(Name::new(name.strip_suffix("._execute_core").unwrap_or(name)));
        }
        _ => {}
    }
}

fn amend_model(reading: &Reading<'_>, call: &mut ModelCall) {
    model::set_requests(call, tool::flattened_requests(reading, "llm.output_messages."));

    // Agno, and the Bedrock instrumentor for JavaScript, pass on the provider's input as it is.
    let scope = reading.span.scope;
    let is_apart = |provider: &Name| matches!(&*provider.to_ascii_lowercase(), "anthropic" | "awsbedrock" | "aws");
    let is_agno = scope.ends_with(".agno") && call.provider.as_ref().is_some_and(is_apart);
    if is_agno || scope == "@arizeai/openinference-instrumentation-bedrock" {
        usage::add_cache_to_input(reading, &mut call.usage);
    }

    // The output is often the provider's whole response, which has what there are no keys for.
    if let Some(response) = reading.document("output.value") {
        let id = response.entries().next().filter(|(key, _)| *key == b"id").and_then(|(_, id)| id.word());
        call.response_id =
            call.response_id.or_else(|| model::response_id(id.filter(|_| response.mentions("\"usage\""))?));
        native::complete_from_response(call, response);
    }
    if let Some(Value::String(output)) = reading.span.attributes.get("output.value")
        && (scope.ends_with(".smolagents") || scope.ends_with(".dspy"))
    {
        native::complete_from_printed(call, output);
    }
    if call.reported_cost_usd.is_none() {
        let part = |key| reading.span.attributes.get(key)?.number();
        call.reported_cost_usd =
            part("llm.cost.prompt").map(|prompt| prompt + part("llm.cost.completion").unwrap_or(0.0));
    }
    if let Some(parameters) = reading.document("llm.invocation_parameters") {
        if call.request_model.is_none() {
            call.request_model = parameters.get("model").and_then(Document::word).map(Name::new);
        }
        // Forcing one named tool is how Instructor and LangChain ask for a structured answer.
        let is_forced =
            || parameters.last_member("tool_choice").is_some_and(|choice| choice.last_member("name").is_some());
        if call.wants_tool && is_forced() {
            model::take_as_answer(call);
        }
    }
}
