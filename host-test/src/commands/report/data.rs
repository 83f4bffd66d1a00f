//! The JSON that the page reads. `page/data.d.ts` describes the same.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::links::Links;
use crate::marks::Reference;
use crate::record::Record;
use crate::view::{Payload, Row};
use crate::{table, text};

/// What the charts and the list need of a run. The page parses these for all runs.
pub fn listed(record: &Record) -> Value {
    let run = &record.run;
    let labels = json!({
        "agent": run.name, "tenant": run.tenant, "user": run.user, "conversation": run.conversation,
        "prompt": run.prompt_version,
    });
    json!({
        "trace": record.trace_id, "started": record.started_at, "ms": run.duration_ms, "labels": labels,
        "outcome": run.outcome, "anomalies": run.anomalies, "turns": run.turns, "path": run.tool_path,
        "models": run.models, "tokens": run.tokens, "cost": run.cost_usd, "costComplete": run.cost_complete,
        "payloads": table::retention(record), "tools": run.tool_sequence.iter().collect::<BTreeSet<_>>(),
    })
}

/// What a run's own panel needs. The page parses it when that opens.
pub fn detail(record: &Record, rows: &[Row], links: &Links) -> Value {
    let mut folders = Folders::default();
    let span = |row: &Row| {
        let span = row.span;
        let payloads: Vec<_> = span.payloads.iter().map(|payload| folders.payload(payload, record, links)).collect();
        json!({
            "id": span.span_id, "name": span.name, "kind": span.kind, "error": span.error, "depth": row.depth,
            "start": micros(row.start_ms), "ms": micros(row.duration_ms), "call": row.call, "tool": row.tool,
            "payloads": (!payloads.is_empty()).then_some(payloads),
        })
    };
    let spans: Vec<_> = rows.iter().map(span).collect();
    json!({ "why": record.why, "calls": record.calls, "tools": record.tools, "spans": spans, "folders": folders.0 })
}

fn micros(milliseconds: f64) -> f64 {
    (milliseconds * 1000.0).round() / 1000.0
}

/// A run's references differ in little but their last part, so the rest is written once.
#[derive(Default)]
struct Folders(Vec<Value>);

impl Folders {
    fn payload(&mut self, payload: &Payload, record: &Record, links: &Links) -> Value {
        let url = &payload.reference;
        let ours = Reference::parse(url);
        let (address, file) = url.split_at(ours.and(url.rfind('/')).map_or(0, |slash| slash + 1));
        let href = links.href(url, &record.trace_id);
        let folder = json!({
            "address": address,
            "href": href.as_ref().and_then(|href| href.strip_suffix(file)),
            "deleted": ours.is_some_and(|reference| is_deleted(reference, record)),
        });
        if self.0.last() != Some(&folder) {
            self.0.push(folder);
        }
        json!({ "key": payload.key, "size": payload.size, "folder": self.0.len() - 1, "file": file })
    }
}

/// When a run outlives a deletion, only its latest segment is left.
fn is_deleted(reference: Reference, record: &Record) -> bool {
    match (record.run.late_anomaly, record.run.payloads_kept) {
        (true, _) => reference.key.split('/').nth(3) != Some(&record.run.segment),
        (false, kept) => !kept,
    }
}

/// Drops nulls, and spells out the characters that would hide or reorder text.
pub fn tidy(value: &mut Value) {
    match value {
        Value::String(text) => *text = text::safe_lines(text),
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(tidy);
        }
        _ => {}
    }
}
