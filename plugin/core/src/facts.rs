//! What a span says, in no particular dialect. Facts are small and never hold content.
//!
//! Snapshots hold these types as they are, so a change here needs a new snapshot format.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ids::{Digest, ResponseId};
use crate::name::Name;

/// What the dialects make of one span.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    pub role: Role,
    pub ending: Ending,
    /// The name of the agent or workflow that this span is, or belongs to.
    pub agent_name: Option<Name>,
    /// What the producer says about the whole run.
    pub declared: Declared,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// Not an agent's span: HTTP, a database, or a root with no agent attributes.
    #[default]
    Ordinary,
    /// Any other span of an agent framework. It may hold content, but does not make a trace a run.
    Step,
    Agent {
        /// It only wraps the agents that do the work, and may say OK when they fail.
        workflow: bool,
        /// The agent's own usage, which counts only when nothing under it has any.
        usage: Option<Box<ModelCall>>,
    },
    Turn,
    Model(Box<ModelCall>),
    Tool(Box<ToolCall>),
}

/// How a span ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Fine,
    /// An error, by its status or by what its result says.
    Error,
    /// A pause for a person. It is no error, whatever the status says.
    Paused,
    /// A turn, token or cost limit of the run.
    LimitReached,
    /// A guardrail or a cancellation.
    Stopped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    /// As the span spells it; the price table makes sense of it.
    pub provider: Option<Name>,
    pub request_model: Option<Name>,
    pub response_model: Option<Name>,
    /// Never one that a framework made up for itself.
    pub response_id: Option<ResponseId>,
    /// The price tier, such as `flex`, `priority` or `batch`.
    pub service_tier: Option<Name>,
    pub usage: Usage,
    pub extras: Option<Box<Extras>>,
    pub reported_cost_usd: Option<f64>,
    /// Embeddings and reranking cost money, and are no turn.
    pub is_embedding: bool,
    /// The model asked for a tool, other than one that delivers the final answer.
    pub wants_tool: bool,
    /// The response shows that its tool call delivers the final answer, which another span of the call may not know.
    pub gives_answer: bool,
    /// The tool calls in the response, in order, without those that deliver the final answer.
    pub requested_tools: Box<[ToolCall]>,
}

/// Token counts as one span reports them; `None` where it does not.
///
/// A dialect known to leave the cache out of input, or reasoning out of output, adds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: Option<u32>,
    pub cached: Option<u32>,
    pub cache_write: Option<u32>,
    /// The part of `cache_write` that is kept for an hour.
    pub cache_write_1h: Option<u32>,
    pub output: Option<u32>,
    pub reasoning: Option<u32>,
}

/// What is billed at rates of its own. The token counts are parts of input and output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extras {
    pub audio_in: u32,
    pub audio_cached: u32,
    pub audio_out: u32,
    pub image_in: u32,
    pub image_out: u32,
    pub web_searches: u32,
}

/// Settled token counts: `input` includes the cache, and `output` includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub cache_write_1h: u64,
    pub output: u64,
    pub reasoning: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: Name,
    pub call_id: Option<Digest>,
    /// Equal for equal arguments, however they are spaced or ordered; `None` if not recorded.
    pub arguments: Option<Digest>,
    /// In bytes, where the span has the result or says its size.
    pub result_size: Option<u32>,
    /// Its span shows that the tool only delivers the run's answer.
    pub delivers_answer: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub outcome: Option<Outcome>,
    pub total_turns: Option<u32>,
    pub total_cost_usd: Option<f64>,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Escalated,
    Halted,
    BudgetExhausted,
    Failed,
    Incomplete,
}

impl Outcome {
    pub const ALL: [Self; 6] =
        [Self::Completed, Self::Escalated, Self::Halted, Self::BudgetExhausted, Self::Failed, Self::Incomplete];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Escalated => "escalated",
            Self::Halted => "halted",
            Self::BudgetExhausted => "budget_exhausted",
            Self::Failed => "failed",
            Self::Incomplete => "incomplete",
        }
    }
}

impl Usage {
    /// All zeros is how several producers say that they do not know.
    pub fn is_reported(&self) -> bool {
        [self.input, self.cached, self.cache_write, self.cache_write_1h, self.output, self.reasoning]
            .iter()
            .any(|count| count.is_some_and(|count| count > 0))
    }

    /// These counts, with the gaps filled from another span of the same call.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if !self.is_reported() {
            return other;
        }
        // A whole that is short by just the part that it lacks has left that part out.
        let whole = |own: Option<u32>, others: Option<u32>, borrowed: [Option<u32>; 2]| {
            let with_parts = own.and_then(|own| borrowed.into_iter().flatten().try_fold(own, u32::checked_add));
            others.filter(|_| with_parts == others).or(own).or(others)
        };
        let borrowed = |own: Option<u32>, others: Option<u32>| others.filter(|_| own.is_none());
        let cache = [borrowed(self.cached, other.cached), borrowed(self.cache_write, other.cache_write)];
        Self {
            input: whole(self.input, other.input, cache),
            cached: self.cached.or(other.cached),
            cache_write: self.cache_write.or(other.cache_write),
            cache_write_1h: self.cache_write_1h.or(other.cache_write_1h),
            output: whole(self.output, other.output, [borrowed(self.reasoning, other.reasoning), None]),
            reasoning: self.reasoning.or(other.reasoning),
        }
    }

    /// A part that exceeds its whole shows that the producer left it out, so it is added.
    pub fn settle(self) -> Tokens {
        let count = |count: Option<u32>| u64::from(count.unwrap_or(0));
        let including = |whole: u64, part: u64| if part > whole { whole + part } else { whole };
        let (cached, cache_write_1h, reasoning) =
            (count(self.cached), count(self.cache_write_1h), count(self.reasoning));
        let cache_write = count(self.cache_write).max(cache_write_1h);
        Tokens {
            input: including(count(self.input), cached + cache_write),
            cached,
            cache_write,
            cache_write_1h,
            output: including(count(self.output), reasoning),
            reasoning,
        }
    }
}

impl Tokens {
    pub fn uncached(&self) -> u64 {
        self.input - self.cached - self.cache_write
    }
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cached += other.cached;
        self.cache_write += other.cache_write;
        self.cache_write_1h += other.cache_write_1h;
        self.output += other.output;
        self.reasoning += other.reasoning;
    }
}

impl ModelCall {
    /// The model that answered, else the one asked for.
    pub fn model(&self) -> Option<&Name> {
        self.response_model.as_ref().or(self.request_model.as_ref())
    }
}
