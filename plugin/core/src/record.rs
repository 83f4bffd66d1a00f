//! A run's record: its totals, and the rule behind every decision. Stored under `runs/`.
//!
//! Users keep these, so fields are only ever added.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::facts::{Outcome, Tokens};
use crate::name::Name;

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize)]
pub struct Record {
    pub format: u32,
    pub trace_id: String,
    /// The partition's folder in the store.
    pub partition: Option<String>,
    /// Records that share this count the same spans, so only their highest revision holds.
    pub first_segment: String,
    /// RFC 3339, in UTC.
    pub started_at: String,
    /// `root` or `summary`: where the latest totals are.
    pub totals_on: &'static str,
    /// The `agent.run.*` attributes, without that prefix.
    pub run: RunValues,
    pub why: Reasons,
    pub calls: Vec<CallRecord>,
    pub tools: Vec<ToolRecord>,
    pub payloads: PayloadsRecord,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunValues {
    #[serde(flatten)]
    pub totals: Totals,
    pub cost_delta_usd: f64,
    pub payloads_kept: bool,
    /// The run's first anomaly came after `grace`, when its earlier payloads were already deleted.
    pub late_anomaly: bool,
    pub revision: u32,
    pub segment: String,
    pub rules_version: String,
    pub rules_hash: String,
    pub prices_version: String,
    pub plugin_version: &'static str,
}

/// What a run did. The rules' conditions see this as `run`.
#[derive(Clone, Debug, Serialize)]
pub struct Totals {
    pub outcome: Outcome,
    pub turns: u64,
    pub model_calls: u64,
    pub tool_calls: u64,
    pub tool_errors: u64,
    pub duration_ms: u64,
    /// Whole here; the span has the first 256.
    pub tool_sequence: Vec<Name>,
    pub tool_path: String,
    pub tokens: TokenRecord,
    pub cost_usd: f64,
    pub cost_complete: bool,
    pub models: Vec<Name>,
    pub anomalies: Vec<String>,
    pub name: Option<Name>,
    pub prompt_version: Option<Name>,
    pub tenant: Option<Name>,
    pub user: Option<Name>,
    pub conversation: Option<Name>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TokenRecord {
    #[serde(rename = "in")]
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub uncached: u64,
    pub out: u64,
    pub reasoning: u64,
}

impl From<Tokens> for TokenRecord {
    fn from(tokens: Tokens) -> Self {
        Self {
            input: tokens.input,
            cached: tokens.cached,
            cache_write: tokens.cache_write,
            uncached: tokens.uncached(),
            out: tokens.output,
            reasoning: tokens.reasoning,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Reasons {
    pub outcome: Reason,
    /// By anomaly name.
    pub anomalies: BTreeMap<String, Reason>,
    pub retention: Reason,
    /// Why `cost_complete` is false.
    pub cost: Option<Reason>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    /// A key of the rules, such as `anomalies.max_turns` or `outcomes[0]`, or `builtin`.
    pub rule: String,
    pub detail: String,
    /// The span that showed it, where one did.
    pub span_id: Option<String>,
}

/// One model call, however many spans recorded it. In order of start.
#[derive(Clone, Debug, Serialize)]
pub struct CallRecord {
    /// First the span whose figures won.
    pub span_ids: Vec<String>,
    /// `model`, `embedding`, or `agent` for an agent's own usage.
    pub kind: &'static str,
    pub model: Option<Name>,
    pub provider: Option<Name>,
    pub failed: bool,
    /// `None` when no span reported usage.
    pub tokens: Option<TokenRecord>,
    pub cost_usd: Option<f64>,
    /// `rules`, `table` or `span`.
    pub priced_by: Option<&'static str>,
}

/// One tool call, in the order of `tool_sequence`.
#[derive(Clone, Debug, Serialize)]
pub struct ToolRecord {
    /// Empty when only a model's request shows the call.
    pub span_ids: Vec<String>,
    pub name: Name,
    pub ok: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct PayloadsRecord {
    /// This segment's folders, relative to the store's URL.
    pub folders: Vec<String>,
    /// How many values of the run were moved, and their size.
    pub count: u64,
    pub bytes: u64,
}

impl Reason {
    pub fn built_in(detail: impl Into<String>) -> Self {
        Self::of_rule("builtin", detail)
    }

    pub fn of_rule(rule: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { rule: rule.into(), detail: detail.into(), span_id: None }
    }

    #[must_use]
    pub fn on(self, span: crate::ids::SpanId) -> Self {
        Self { span_id: Some(span.to_string()), ..self }
    }
}
