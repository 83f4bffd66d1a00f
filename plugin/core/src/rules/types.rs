//! The rules as users write them. The doc comments become `rules.schema.json`, which editors show.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::dialects::OwnDialect;
use crate::facts::Outcome;
use crate::pattern::Pattern;
use crate::prices::PriceRules;

/// runfold's rules. Every key is optional.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a map of keys")]
#[schemars(title = "runfold rules")]
pub struct Rules {
    /// Free text, stamped on each run as `agent.run.rules_version`.
    #[schemars(extend("type" = ["string", "number"]))]
    pub version: String,
    /// What runfold does. Leave one out to switch it off.
    pub hooks: Vec<Hook>,
    pub payloads: Payloads,
    pub runs: Runs,
    pub anomalies: Anomalies,
    /// Conditions that decide a run's outcome ahead of the built-in ones. The first that holds wins.
    pub outcomes: Vec<OutcomeRule>,
    pub prices: PriceRules,
    pub labels: LabelKeys,
    /// Your own span names and attribute keys.
    pub dialects: Vec<OwnDialect>,
    pub limits: Limits,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            version: "default".into(),
            hooks: vec![Hook::ExtractPayloads, Hook::DeriveDimensions, Hook::TagAnomalies],
            payloads: Payloads::default(),
            runs: Runs::default(),
            anomalies: Anomalies::default(),
            outcomes: Vec::new(),
            prices: PriceRules::default(),
            labels: LabelKeys::default(),
            dialects: Vec::new(),
            limits: Limits::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hook {
    /// Move content to the object store, and apply retention.
    ExtractPayloads,
    /// Write outcome, turns, tool sequence, tokens and cost.
    DeriveDimensions,
    /// Write anomaly tags. Retention keeps anomalous runs with or without them.
    TagAnomalies,
}

/// What moves to the object store, and what is kept there.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a map of keys")]
pub struct Payloads {
    /// Content moves from this size; 0 moves all of it. Other values move from 1,024 bytes or this,
    /// whichever is more.
    pub min_bytes: u32,
    /// The share of normal runs whose payloads are kept. Anomalous runs always keep theirs.
    #[schemars(range(min = 0, max = 100))]
    pub keep_percent: f64,
    pub on_store_error: OnStoreError,
    /// Keys that move at any size. `*` stands for any text.
    pub always_move: Vec<Pattern>,
    /// Keys that stay at any size. This wins over `always_move`.
    pub never_move: Vec<Pattern>,
    /// What references start with, in place of the store's own URL.
    pub base_url: Option<String>,
    pub ref_style: RefStyle,
}

impl Default for Payloads {
    fn default() -> Self {
        Self {
            min_bytes: 1024,
            keep_percent: 100.0,
            on_store_error: OnStoreError::Inline,
            always_move: Vec::new(),
            never_move: Vec::new(),
            base_url: None,
            ref_style: RefStyle::Dotted,
        }
    }
}

/// What becomes of a value that the store did not take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnStoreError {
    /// It stays on the span.
    Inline,
    /// The sender is asked to send the batch again.
    Retry,
    /// It is dropped; its hash and size stay.
    HashOnly,
}

/// How the attributes that replace a value are named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RefStyle {
    /// `prompt.ref`, `prompt.hash`, `prompt.size`
    Dotted,
    /// `prompt_ref`, `prompt_hash`, `prompt_size`, for stores that reject `prompt` beside `prompt.ref`
    Underscore,
}

/// When a run is over.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a map of keys")]
pub struct Runs {
    /// How long a root waits for stragglers.
    pub settle: Period,
    /// How long a run with no root may be silent before a summary closes it.
    pub idle: Period,
    /// How long after a normal run closes its payloads are deleted.
    pub grace: Period,
    /// Names of spans that are a run's root although they have a parent. `*` stands for any text.
    pub root: Vec<Pattern>,
}

impl Default for Runs {
    fn default() -> Self {
        Self { settle: Period::seconds(10), idle: Period::seconds(900), grace: Period::seconds(900), root: Vec::new() }
    }
}

/// What makes a run anomalous, beside its outcome and its errors.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a map of keys")]
pub struct Anomalies {
    /// A longer run is a `long_run`.
    pub max_duration: Period,
    /// A run of more turns has `many_turns`.
    pub max_turns: u32,
    /// A dearer run has `high_cost`.
    pub max_cost_usd: f64,
    /// A block of one to four tool calls, repeated this many times running, is a `loop`.
    #[schemars(range(min = 2))]
    pub loop_repeats: u32,
    /// Other thresholds for one agent or tenant. For each threshold, the first entry that matches
    /// and sets it wins.
    pub overrides: Vec<Override>,
    /// Anomalies of your own.
    pub custom: Vec<CustomAnomaly>,
}

impl Default for Anomalies {
    fn default() -> Self {
        Self {
            max_duration: Period::seconds(300),
            max_turns: 25,
            max_cost_usd: 1.0,
            loop_repeats: 3,
            overrides: Vec::new(),
            custom: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a map with `agent` or `tenant`, and thresholds")]
pub struct Override {
    /// Matches `agent.run.name`. `*` stands for any text.
    pub agent: Option<Pattern>,
    /// Matches `agent.run.tenant`. `*` stands for any text.
    pub tenant: Option<Pattern>,
    pub max_duration: Option<Period>,
    pub max_turns: Option<u32>,
    pub max_cost_usd: Option<f64>,
    pub loop_repeats: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with `name` and `when`")]
pub struct CustomAnomaly {
    /// Letters, digits, `_` and `-`. It becomes the attribute `agent.run.anomaly.<name>`.
    pub name: String,
    /// A CEL condition on `run`, such as `"issue_refund" in run.tool_sequence`.
    pub when: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with `outcome` and `when`")]
pub struct OutcomeRule {
    pub outcome: Outcome,
    /// A CEL condition on `run`, in which `run.outcome` is the built-in outcome.
    pub when: String,
}

/// The span or resource attributes that a run's labels are read from. A list replaces the default.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a map of keys")]
pub struct LabelKeys {
    /// Without one of these, the name is the first agent's own.
    pub name: Vec<String>,
    pub prompt_version: Vec<String>,
    pub tenant: Vec<String>,
    pub user: Vec<String>,
    pub conversation: Vec<String>,
}

impl Default for LabelKeys {
    fn default() -> Self {
        let keys = |keys: &str| keys.split_whitespace().map(String::from).collect();
        Self {
            name: Vec::new(),
            prompt_version: keys(
                "prompt.version gen_ai.prompt.version llm.prompt_template.version traceloop.prompt.version",
            ),
            tenant: keys(
                "tenant tenant.id tenant_id traceloop.association.properties.tenant_id \
                 ai.telemetry.metadata.tenantId",
            ),
            user: keys(
                "user user.id user_id enduser.id traceloop.association.properties.user_id \
                 ai.telemetry.metadata.userId",
            ),
            conversation: keys(
                "gen_ai.conversation.id conversation conversation.id session.id gcp.vertex.agent.session_id \
                 traceloop.association.properties.session_id traceloop.association.properties.thread_id \
                 ai.telemetry.metadata.sessionId",
            ),
        }
    }
}

/// Bounds on the plugin's memory. Past one, payloads are kept and no span is dropped.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a map of keys")]
pub struct Limits {
    /// Past this many open runs, the one nearest its close is closed as `partial`.
    pub open_runs: u32,
    /// The same, for the spans of all open runs together.
    pub open_spans: u32,
    /// A run with more spans is `partial`, and the rest are not counted.
    pub spans_per_run: u32,
    /// Memory for closed runs, in MiB. An eighth of it may go to runs whose grace has passed.
    pub closed_runs_mib: u32,
    /// How many ordinary spans, and as many ordinary roots, are remembered in case their trace
    /// turns out to be a run.
    pub recent_spans: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            open_runs: 200_000,
            open_spans: 4_000_000,
            spans_per_run: 100_000,
            closed_runs_mib: 256,
            recent_spans: 65_536,
        }
    }
}

/// A length of time with its unit, such as `500ms`, `10s`, `15m` or `1h 30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema)]
pub struct Period(#[schemars(with = "String")] pub u64);

impl Period {
    pub const fn seconds(seconds: u64) -> Self {
        Self(seconds * 1_000_000_000)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(Duration::from_nanos(self.0)).fmt(f)
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        };
        // humantime reads a capital M as months, which nobody means here.
        let duration = humantime::parse_duration(&text.trim().to_lowercase()).map_err(|_| {
            de::Error::custom(format!(
                "`{text}` is not a length of time; write a number and a unit, such as `10s` or `15m`"
            ))
        })?;
        Ok(Self(duration.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}
