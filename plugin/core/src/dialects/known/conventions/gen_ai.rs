//! The OpenTelemetry GenAI conventions, old and new, with the spellings that producers add to them.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    key_marks: &["gen_ai."],
    kind,
    keys: &[
        (Operation, &["gen_ai.operation.name"]),
        (Endpoint, &["server.address", "gen_ai.openai.api_base"]),
        (AgentName, &["gen_ai.agent.name", "gen_ai.workflow.name"]),
        (Provider, &["gen_ai.provider.name", "gen_ai.system"]),
        (RequestModel, &["gen_ai.request.model"]),
        (ResponseModel, &["gen_ai.response.model"]),
        (ResponseId, &["gen_ai.response.id"]),
        (
            ServiceTier,
            &[
                "gen_ai.response.service_tier",
                "openai.response.service_tier",
                "gen_ai.openai.response.service_tier",
                "anthropic.response.service_tier",
                "gen_ai.request.service_tier",
                "openai.request.service_tier",
                "gen_ai.openai.request.service_tier",
            ],
        ),
        (Input, &["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "gen_ai.response.prompt_tokens"]),
        (
            Output,
            &["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "gen_ai.response.completion_tokens"],
        ),
        (
            Cached,
            &[
                "gen_ai.usage.cache_read.input_tokens",
                "gen_ai.usage.cache_read_input_tokens",
                "gen_ai.usage.cache_read_tokens",
                "gen_ai.usage.cached_tokens",
                "gen_ai.usage.cached_input_tokens",
                "gen_ai.usage.input_tokens.cached",
                "gen_ai.usage.input_tokens_details.cached_tokens",
                "gen_ai.usage.prompt_tokens_details.cached_tokens",
            ],
        ),
        (
            CacheWrite,
            &[
                "gen_ai.usage.cache_write.input_tokens",
                "gen_ai.usage.cache_creation.input_tokens",
                "gen_ai.usage.cache_write_input_tokens",
                "gen_ai.usage.cache_creation_input_tokens",
                "gen_ai.usage.cache_write_tokens",
                "gen_ai.usage.cache_creation_tokens",
                "gen_ai.usage.input_tokens.cache_write",
            ],
        ),
        (
            CacheWrite5m,
            &[
                "anthropic.usage.cache_creation.ephemeral_5m_input_tokens",
                "gen_ai.usage.cache_creation.ephemeral_5m_input_tokens",
            ],
        ),
        (
            CacheWrite1h,
            &[
                "anthropic.usage.cache_creation.ephemeral_1h_input_tokens",
                "gen_ai.usage.cache_creation.ephemeral_1h_input_tokens",
                "gen_ai.usage.cache_write_1h_tokens",
                "gen_ai.usage.cache_write_1h.input_tokens",
            ],
        ),
        (
            Reasoning,
            &[
                "gen_ai.usage.reasoning.output_tokens",
                "gen_ai.usage.reasoning_tokens",
                "gen_ai.usage.output_tokens.reasoning",
                "gen_ai.usage.output_tokens_details.reasoning_tokens",
            ],
        ),
        (AudioIn, &["gen_ai.usage.audio.input_tokens"]),
        (AudioCached, &["gen_ai.usage.audio.cache_read.input_tokens"]),
        (AudioOut, &["gen_ai.usage.audio.output_tokens"]),
        (ImageIn, &["gen_ai.usage.image.input_tokens"]),
        (ImageOut, &["gen_ai.usage.image.output_tokens"]),
        (Total, &["gen_ai.usage.total_tokens"]),
        (Cost, &["gen_ai.usage.cost.amount", "gen_ai.usage.cost", "gen_ai.usage.total_cost"]),
        (
            FinishReason,
            &[
                "gen_ai.response.finish_reasons",
                "gen_ai.response.finish_reason",
                "gen_ai.response.stop_reason",
                "gen_ai.agent.finish_reason",
                "gen_ai.agent.invocation.status",
                "anthropic.message.stop_reason",
            ],
        ),
        (Response, &["gen_ai.output.messages", "gen_ai.completion"]),
        (ToolName, &["gen_ai.tool.name"]),
        (ToolCallId, &["gen_ai.tool.call.id"]),
        (Arguments, &["gen_ai.tool.call.arguments", "gen_ai.tool.arguments", "gen_ai.tool.input"]),
        (ArgumentsHash, &["gen_ai.tool.call.arguments.hash"]),
        (
            Result,
            &["gen_ai.tool.call.result", "gen_ai.tool.result", "gen_ai.tool.output", "anthropic.tool_result.content"],
        ),
        (ResultSize, &["gen_ai.tool.call.result.size"]),
        (ErrorType, &["error.type"]),
    ],
    bare_keys: &[(ArgumentsHash, &["args.hash"]), (ResultSize, &["result.size"])],
    content: &[
        "gen_ai.input.messages",
        "gen_ai.output.messages",
        "gen_ai.system_instructions",
        "gen_ai.prompt",
        "gen_ai.completion",
        "gen_ai.prompt.variables",
        "gen_ai.prompt.variable.*",
        "gen_ai.tool.definitions",
        "gen_ai.tool.description",
        "gen_ai.tool.call.arguments",
        "gen_ai.tool.call.result",
        "gen_ai.tool.arguments",
        "gen_ai.tool.result",
        "gen_ai.tool.input",
        "gen_ai.tool.output",
        "gen_ai.retrieval.documents",
        "gen_ai.retrieval.query.text",
        "gen_ai.memory.records",
        "gen_ai.memory.query.text",
        "gen_ai.agent.description",
        "gen_ai.request.messages",
        "gen_ai.request.available_tools",
        "gen_ai.response.text",
        "gen_ai.response.tool_calls",
        "gen_ai.embeddings.input",
        "gen_ai.event.content",
        "gen_ai.evaluation.explanation",
        "gen_ai.input.messages.N",
        "gen_ai.output.messages.N",
        "anthropic.tool_result.content",
    ],
    event_content: &[(
        "gen_ai.",
        &["content", "message", "tool_calls", "body", "message.content", "message.tool_calls"],
    )],
    amend,
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    Some(match reading.text(Operation)? {
        "chat" | "generate_content" | "text_completion" | "realtime_inference" => Kind::Model,
        // Names that producers use beside the standard ones.
        "completion" | "chat_completion" | "chat.completion" => Kind::Model,
        "chat.completions" | "chat.streaming_completions" | "text.completions" | "text.streaming_completions" => {
            Kind::Model
        }
        "embeddings" | "embedding" | "rerank" => Kind::Embedding,
        "execute_tool" => Kind::Tool,
        "invoke_agent" => Kind::Agent,
        "invoke_workflow" | "invoke_runner" => Kind::Workflow,
        // A fetched response repeats the usage of the call that made it.
        "create_agent" | "plan" | "retrieval" | "fetch_response" | "agent_step" | "execute_task" => Kind::Step,
        _ => return None,
    })
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    match &mut facts.role {
        Role::Model(call) if call.reported_cost_usd.is_some() => {
            let currency = reading.attribute("gen_ai.usage.cost.currency");
            call.reported_cost_usd.take_if(|_| currency.is_some_and(|code| !code.eq_ignore_ascii_case("USD")));
        }
        // Some producers, Strands among them, record a tool's input and output as a conversation.
        Role::Tool(call) => {
            let in_details = |key| reading.in_event("gen_ai.client.inference.operation.details", key);
            let arguments = || match reading.in_event("gen_ai.tool.message", "content") {
                Some(arguments) => arguments::digest(Document::of(arguments)),
                None => tool::requests(Document::of(in_details("gen_ai.input.messages")?)).first()?.arguments,
            };
            call.arguments = call.arguments.or_else(arguments);
            let result = reading.in_event("gen_ai.choice", "message").or_else(|| in_details("gen_ai.output.messages"));
            call.result_size = call.result_size.or_else(|| tool::size(result?));
        }
        // Agent spans are named `invoke_agent {name}`, or after their model where they have no name.
        Role::Agent { .. } if facts.agent_name.is_none() => {
            let name = reading.span.name.strip_prefix("invoke_agent ");
            facts.agent_name = name.filter(|name| Some(*name) != reading.text(RequestModel)).map(Name::new);
        }
        _ => {}
    }
}
