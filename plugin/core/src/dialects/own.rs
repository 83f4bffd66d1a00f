//! The rules' `dialects`: a team's own span names and keys.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::dialect::{Field, Kind};
use crate::pattern::Pattern;

/// Your own span names and attribute keys. They come before the built-in dialects, which fill in the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OwnDialect {
    /// A label for whoever reads the rules.
    pub name: Option<String>,
    /// Which spans are what, by name. `*` stands for any run of characters.
    pub spans: OwnSpans,
    /// The attribute that holds each fact. They are read on every agent span.
    pub keys: OwnKeys,
    /// Further attributes that hold prompts, messages or documents. `*` stands for any run of characters.
    pub content: Vec<Pattern>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OwnSpans {
    /// One invocation of an agent.
    pub agent: Vec<Pattern>,
    /// One pass of an agent's loop. Without these, each model call is a turn.
    pub turn: Vec<Pattern>,
    /// One call to a model.
    pub model: Vec<Pattern>,
    /// One call for embeddings or reranking, which costs money and is no turn.
    pub embedding: Vec<Pattern>,
    /// One call to a tool.
    pub tool: Vec<Pattern>,
    /// A span that declares the run's outcome or totals.
    pub finish: Vec<Pattern>,
    /// Any other span of the agent: its content moves out, and it is not counted.
    pub step: Vec<Pattern>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OwnKeys {
    /// The agent's name.
    pub agent: Option<String>,
    /// Who serves the model, such as `openai` or `bedrock`.
    pub provider: Option<String>,
    /// The model's id.
    pub model: Option<String>,
    /// The provider's id of the response. Spans that share one are one call.
    pub response_id: Option<String>,
    /// Why the model stopped, such as `stop` or `tool_calls`.
    pub finish_reason: Option<String>,
    /// The model's answer as JSON, in which its tool calls are found. It is content.
    pub response: Option<String>,
    /// A model call's token counts.
    pub tokens: OwnTokenKeys,
    /// A model call's cost in dollars, for models that have no price.
    pub cost_usd: Option<String>,
    /// The tool's name. The default is the span's name.
    pub tool: Option<String>,
    /// The id of the tool call.
    pub tool_call_id: Option<String>,
    /// The tool's arguments. They are content.
    pub arguments: Option<String>,
    /// The tool's result. It is content.
    pub result: Option<String>,
    /// `false`, 0, `error`, `failed` or `failure` when the call failed.
    pub ok: Option<String>,
    /// How the run ended, on an agent span, a finish span or the root.
    pub outcome: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OwnTokenKeys {
    /// All input, cache reads and writes included.
    #[serde(rename = "in")]
    pub input: Option<String>,
    /// Input without cache reads and writes, as Anthropic and Bedrock count it. Give this or `in`.
    pub uncached: Option<String>,
    /// Input read from the cache.
    pub cached: Option<String>,
    /// Input written to the cache.
    pub cache_write: Option<String>,
    /// The part of `cache_write` that is kept for an hour.
    pub cache_write_1h: Option<String>,
    /// All output, reasoning included.
    pub out: Option<String>,
    /// The part of `out` that is reasoning.
    pub reasoning: Option<String>,
}

impl OwnDialect {
    fn kinds(&self) -> [(Kind, &[Pattern]); 7] {
        let OwnSpans { agent, turn, model, embedding, tool, finish, step } = &self.spans;
        [
            (Kind::Tool, tool),
            (Kind::Embedding, embedding),
            (Kind::Model, model),
            (Kind::Turn, turn),
            (Kind::Finish, finish),
            (Kind::Agent, agent),
            (Kind::Step, step),
        ]
    }

    pub(super) fn kind(&self, span_name: &str) -> Option<Kind> {
        let mut kinds = self.kinds().into_iter();
        kinds.find(|(_, patterns)| Pattern::any_matches(patterns, span_name.as_bytes())).map(|(kind, _)| kind)
    }

    pub(super) fn name_marks(&self) -> impl Iterator<Item = &str> {
        self.kinds().into_iter().flat_map(|(_, patterns)| patterns).filter_map(|pattern| pattern.0.split('*').next())
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = (Field, &str)> {
        let (keys, tokens) = (&self.keys, &self.keys.tokens);
        [
            (Field::AgentName, &keys.agent),
            (Field::Provider, &keys.provider),
            (Field::RequestModel, &keys.model),
            (Field::ResponseId, &keys.response_id),
            (Field::FinishReason, &keys.finish_reason),
            (Field::Response, &keys.response),
            (Field::Input, &tokens.input),
            (Field::UncachedInput, &tokens.uncached),
            (Field::Cached, &tokens.cached),
            (Field::CacheWrite, &tokens.cache_write),
            (Field::CacheWrite1h, &tokens.cache_write_1h),
            (Field::Output, &tokens.out),
            (Field::Reasoning, &tokens.reasoning),
            (Field::Cost, &keys.cost_usd),
            (Field::ToolName, &keys.tool),
            (Field::ToolCallId, &keys.tool_call_id),
            (Field::Arguments, &keys.arguments),
            (Field::Result, &keys.result),
            (Field::Succeeded, &keys.ok),
            (Field::Outcome, &keys.outcome),
        ]
        .into_iter()
        .filter_map(|(field, key)| Some((field, key.as_deref()?)))
    }
}
