//! What a dialect is made of.

use super::reading::Reading;
use crate::facts::Facts;

pub type Keys = &'static [&'static str];

/// One producer's way of describing an agent. Start from [`Dialect::EMPTY`] and give what differs.
pub struct Dialect {
    /// Prefixes of attribute keys that ordinary traffic does not have. Spans with no mark are not read.
    pub key_marks: Keys,
    /// Prefixes of span names, for spans that have no such key.
    pub name_marks: Keys,
    /// Keys that `kind` or `amend` look at. Like any key below, one shows that the span speaks this dialect.
    pub signs: Keys,
    /// What the span is, if this dialect can tell.
    pub kind: fn(&Reading<'_>) -> Option<Kind>,
    /// Keys that mean the same on any span. For each field, the first key that a span has counts.
    pub keys: &'static [(Field, Keys)],
    /// Keys too common for that, such as `model`. They are read only where `kind` recognised the span.
    pub bare_keys: &'static [(Field, Keys)],
    /// Keys of content. `a.N` stands for the family `a.0...`, `a.1...`, `a.*` for each key under `a`,
    /// and `a.*.b` for any one word between.
    pub content: Keys,
    /// Prefixes of event names, each with the keys that are content in such events.
    pub event_content: &'static [(&'static str, Keys)],
    /// Whatever tables cannot say. It runs last, on each agent span that speaks this dialect.
    pub amend: fn(&Reading<'_>, &mut Facts),
}

impl Dialect {
    pub const EMPTY: Self = Self {
        key_marks: &[],
        name_marks: &[],
        signs: &[],
        kind: |_| None,
        keys: &[],
        bare_keys: &[],
        content: &[],
        event_content: &[],
        amend: |_, _| {},
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Agent,
    /// Wraps the agents that do the work.
    Workflow,
    Turn,
    Model,
    /// Embeddings or reranking.
    Embedding,
    Tool,
    /// A step that declares how the run ended.
    Finish,
    Step,
}

/// What an attribute can mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The GenAI conventions' word for the span's kind.
    Operation,
    AgentName,
    Provider,
    /// The host name or URL that was called.
    Endpoint,
    RequestModel,
    ResponseModel,
    ResponseId,
    ServiceTier,
    /// Input tokens, taken to include the cache unless the numbers show otherwise.
    Input,
    /// Input tokens, known to leave out cache reads and writes.
    UncachedInput,
    Cached,
    CacheWrite,
    CacheWrite5m,
    CacheWrite1h,
    Output,
    Reasoning,
    /// The parts of input, cache reads and output that have rates of their own.
    AudioIn,
    AudioCached,
    AudioOut,
    ImageIn,
    ImageOut,
    /// All tokens. It only serves to show what input and output leave out.
    Total,
    Cost,
    FinishReason,
    /// The model's answer, as JSON or nested values, in any shape that `tool::requests` knows.
    Response,
    ToolName,
    ToolCallId,
    Arguments,
    ArgumentsHash,
    Result,
    ResultSize,
    /// `false`, or a word such as `error`, when the call failed.
    Succeeded,
    ErrorType,
    Outcome,
    TotalTurns,
    TotalCost,
}

impl Field {
    pub const COUNT: usize = Self::TotalCost as usize + 1;

    pub fn is_token_count(self) -> bool {
        (Self::Input as usize..=Self::Total as usize).contains(&(self as usize))
    }
}
