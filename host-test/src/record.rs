//! A run's record, as the plugin writes it. Missing and unknown fields are fine, so that other builds can be read.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Record {
    pub trace_id: String,
    /// RFC 3339, in UTC.
    pub started_at: String,
    /// `root` or `summary`.
    pub totals_on: String,
    pub run: Run,
    pub why: Reasons,
    pub calls: Vec<Call>,
    pub tools: Vec<Tool>,
    pub payloads: Payloads,
}

impl Record {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).context("cannot read the plugin's record of a run")
    }

    /// The bytes of payloads that are still in the store after retention.
    pub fn bytes_kept(&self) -> u64 {
        if self.run.payloads_kept { self.payloads.bytes } else { 0 }
    }
}

/// The `agent.run.*` attributes, without that prefix.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Run {
    pub outcome: String,
    pub turns: u64,
    pub model_calls: u64,
    pub tool_calls: u64,
    pub tool_errors: u64,
    pub duration_ms: u64,
    pub tool_sequence: Vec<String>,
    pub tool_path: String,
    pub tokens: Tokens,
    pub cost_usd: f64,
    pub cost_complete: bool,
    pub models: Vec<String>,
    pub anomalies: Vec<String>,
    pub name: Option<String>,
    pub prompt_version: Option<String>,
    pub tenant: Option<String>,
    pub user: Option<String>,
    pub conversation: Option<String>,
    pub cost_delta_usd: f64,
    pub payloads_kept: bool,
    pub late_anomaly: bool,
    pub revision: u32,
    pub segment: String,
    pub rules_version: String,
    pub rules_hash: String,
    pub prices_version: String,
    pub plugin_version: String,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Tokens {
    #[serde(rename = "in")]
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub uncached: u64,
    pub out: u64,
    pub reasoning: u64,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Reasons {
    pub outcome: Reason,
    /// By anomaly name.
    pub anomalies: BTreeMap<String, Reason>,
    pub retention: Reason,
    /// Why `cost_complete` is false.
    pub cost: Option<Reason>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Reason {
    /// A key of the rules, or `builtin`.
    pub rule: String,
    pub detail: String,
    pub span_id: Option<String>,
}

/// One model call, however many spans recorded it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Call {
    /// First the span whose figures won.
    pub span_ids: Vec<String>,
    pub kind: String,
    pub model: Option<String>,
    pub provider: Option<String>,
    pub failed: bool,
    pub tokens: Option<Tokens>,
    pub cost_usd: Option<f64>,
    pub priced_by: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Tool {
    pub span_ids: Vec<String>,
    pub name: String,
    pub ok: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Payloads {
    pub folders: Vec<String>,
    pub count: u64,
    pub bytes: u64,
}
