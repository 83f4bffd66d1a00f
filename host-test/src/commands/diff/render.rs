//! A comparison as text.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;
use serde_json::Value;

use super::changes::{Change, ChangedRun, Comparison};
use crate::text::{self, bytes, count, dollars, number};

/// What people look for first; the rest follows by name.
const FIRST: [&str; 5] = ["outcome", "anomalies", "cost_usd", "payloads_kept", "bytes_kept"];
const ATTRIBUTES_SHOWN: usize = 8;
const LONGEST_VALUE: usize = 100;

pub fn write_text(comparison: &Comparison, out: &mut dyn Write) -> Result<()> {
    let Comparison { old, new, changed_runs, changed_attributes, .. } = comparison;
    if !comparison.differs {
        return Ok(writeln!(out, "No difference in {}.", count(old.runs, "run"))?);
    }
    changed_runs.iter().try_for_each(|run| write_run(run, out))?;
    let only_new = changed_runs.iter().filter(|run| run.changes.get("found").is_some_and(|found| found.new == true));
    let runs = old.runs + only_new.count() as u64;
    writeln!(out, "Changed     {} of {}", number(changed_runs.len() as u64), count(runs, "run"))?;
    writeln!(out, "Anomalous   {}", shift(old.anomalous_runs, new.anomalous_runs, number))?;
    writeln!(out, "Cost        {}", cost_shift(old.cost_usd, new.cost_usd))?;
    writeln!(out, "Bytes kept  {}", shift(old.bytes_kept, new.bytes_kept, bytes))?;

    let is_shown_above = |key: &str| !changed_runs.is_empty() && key.starts_with("agent.run.");
    let unlisted = |key: &&String| !is_shown_above(key) && !stands_for_another(key, changed_attributes);
    let mut keys: Vec<_> = changed_attributes.iter().filter(unlisted).map(|key| text::safe_within(key, 60)).collect();
    if keys.len() > ATTRIBUTES_SHOWN {
        let more = keys.drain(ATTRIBUTES_SHOWN..).count();
        keys.push(format!("and {more} more"));
    }
    if !keys.is_empty() {
        writeln!(out, "On spans    {}", keys.join(", "))?;
    }
    Ok(())
}

/// Whether `key` is part of the reference to a value that moves on one side and stays on the other.
fn stands_for_another(key: &str, changed: &BTreeSet<String>) -> bool {
    key.rsplit_once(['.', '_'])
        .is_some_and(|(value, part)| ["ref", "hash", "size", "encoding"].contains(&part) && changed.contains(value))
}

fn write_run(run: &ChangedRun, out: &mut dyn Write) -> Result<()> {
    let heading = format!("{}  {}", run.trace_id, run.name.as_deref().unwrap_or_default());
    writeln!(out, "{}", text::safe_within(heading.trim_end(), LONGEST_VALUE))?;
    let mut changes: Vec<_> = run.changes.iter().collect();
    changes.sort_by_key(|(name, _)| FIRST.iter().position(|first| first == name).unwrap_or(FIRST.len()));
    for (name, change) in changes {
        writeln!(out, "  {:<14} {}", text::safe(name), describe(name, change))?;
    }
    Ok(writeln!(out)?)
}

fn describe(name: &str, Change { old, new }: &Change) -> String {
    match (name, old.as_f64().zip(new.as_f64())) {
        ("cost_usd", Some((old, new))) => cost_shift(old, new),
        ("bytes_kept", Some((old, new))) => shift(old as u64, new as u64, bytes),
        _ => [old, new].map(|value| text::safe_within(&plain(value), LONGEST_VALUE)).join(" → "),
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) if !items.is_empty() => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        Value::Null | Value::String(_) | Value::Array(_) => "none".to_owned(),
        other => other.to_string(),
    }
}

fn shift(old: u64, new: u64, show: fn(u64) -> String) -> String {
    if old == new {
        return format!("{}, unchanged", show(old));
    }
    format!("{} → {} ({}{})", show(old), show(new), if new > old { "+" } else { "-" }, show(old.abs_diff(new)))
}

fn cost_shift(old: f64, new: f64) -> String {
    if old == new {
        return format!("{}, unchanged", dollars(old));
    }
    format!("{} → {} ({}{})", dollars(old), dollars(new), if new > old { "+" } else { "" }, dollars(new - old))
}
