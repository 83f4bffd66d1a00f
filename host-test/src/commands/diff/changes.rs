//! What differs between two replays of the same traces. This is also the JSON output.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::Side;
use crate::marks;
use crate::record::Record;

/// Two builds may add the same costs in another order.
const COST_TOLERANCE: f64 = 1e-12;
/// These change only with a value that is shown, or with when the totals were sent.
const FOLLOWERS: [&str; 2] = ["cost_delta_usd", "revision"];
const COST_ATTRIBUTES: [&str; 2] = ["agent.run.cost_usd", "agent.run.cost_delta_usd"];

#[derive(Serialize)]
pub struct Comparison {
    pub differs: bool,
    pub old: Totals,
    pub new: Totals,
    pub bytes_kept_change: i64,
    pub changed_runs: Vec<ChangedRun>,
    /// The span attributes that differ anywhere, in runs or outside them.
    pub changed_attributes: BTreeSet<String>,
}

#[derive(Default, Serialize)]
pub struct Totals {
    pub rules_version: String,
    pub rules_hash: String,
    pub prices_version: String,
    pub plugin_version: String,
    pub runs: u64,
    pub anomalous_runs: u64,
    pub cost_usd: f64,
    pub bytes_kept: u64,
}

#[derive(Serialize)]
pub struct ChangedRun {
    pub trace_id: String,
    pub name: Option<String>,
    /// By the name of the value. A run that only one side finds has the one change `found`.
    pub changes: BTreeMap<String, Change>,
}

#[derive(Serialize)]
pub struct Change {
    pub old: Value,
    pub new: Value,
}

impl Comparison {
    pub fn new(old: &mut Side, new: &mut Side) -> Result<Self> {
        let ((old_runs, old_spans), (new_runs, new_spans)) = (&old.results, &new.results);
        let only_new = new_runs.ids().into_iter().filter(|id| !old_runs.contains(*id));
        let mut changed_runs = Vec::new();
        for id in old_runs.ids().into_iter().chain(only_new) {
            changed_runs.extend(ChangedRun::between(old_runs.json(id)?, new_runs.json(id)?)?);
        }
        let mut changed_attributes = old_spans.keys_that_differ(new_spans);
        // The records have decided on these, with a tolerance.
        changed_attributes.retain(|key| !COST_ATTRIBUTES.contains(&key.as_str()));
        let (old, new) = (Totals::of(old)?, Totals::of(new)?);
        Ok(Self {
            differs: !changed_runs.is_empty() || !changed_attributes.is_empty(),
            bytes_kept_change: new.bytes_kept as i64 - old.bytes_kept as i64,
            old,
            new,
            changed_runs,
            changed_attributes,
        })
    }
}

impl Totals {
    fn of(side: &mut Side) -> Result<Self> {
        let rules = side.replay.rules().clone();
        let mut totals = Self {
            rules_version: rules.version,
            rules_hash: rules.hash,
            prices_version: rules.prices_version,
            plugin_version: rules.plugin_version,
            bytes_kept: side.replay.payloads(&side.results.0)?.bytes_kept,
            ..Self::default()
        };
        for record in side.results.0.records() {
            let record = record?;
            totals.runs += 1;
            totals.anomalous_runs += u64::from(!record.run.anomalies.is_empty());
            totals.cost_usd += record.run.cost_usd;
        }
        Ok(totals)
    }
}

impl ChangedRun {
    fn between(old: Option<String>, new: Option<String>) -> Result<Option<Self>> {
        let Some(either) = new.as_ref().or(old.as_ref()) else { return Ok(None) };
        let changes = match (&old, &new) {
            (Some(old), Some(new)) => changes(&values(old)?, &values(new)?),
            _ => [("found".to_owned(), Change { old: old.is_some().into(), new: new.is_some().into() })].into(),
        };
        let record = Record::parse(either)?;
        Ok((!changes.is_empty()).then_some(Self { trace_id: record.trace_id, name: record.run.name, changes }))
    }
}

/// A run's values by flat name, untyped, so that those of a newer build are compared too.
fn values(json: &str) -> Result<BTreeMap<String, Value>> {
    let mut record = Record::parse(json)?;
    let mut values = BTreeMap::new();
    flatten("", serde_json::from_str::<Value>(json)?["run"].take(), &mut values);
    values.retain(|name, _| !marks::STAMPS.iter().chain(&FOLLOWERS).any(|ignored| ignored == name));
    values.insert("bytes_kept".to_owned(), record.bytes_kept().into());
    record.run.anomalies.sort();
    values.insert("anomalies".to_owned(), record.run.anomalies.into());
    Ok(values)
}

fn flatten(name: &str, value: Value, values: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                flatten(format!("{name}.{key}").trim_start_matches('.'), member, values);
            }
        }
        value => drop(values.insert(name.to_owned(), value)),
    }
}

fn changes(old: &BTreeMap<String, Value>, new: &BTreeMap<String, Value>) -> BTreeMap<String, Change> {
    let change = |name: &String| {
        let [old, new] = [old, new].map(|values| values.get(name).cloned().unwrap_or_default());
        let is_close = old.as_f64().zip(new.as_f64()).is_some_and(|(old, new)| (old - new).abs() < COST_TOLERANCE);
        (old != new && !is_close).then(|| (name.clone(), Change { old, new }))
    };
    old.keys().chain(new.keys()).filter_map(change).collect()
}
