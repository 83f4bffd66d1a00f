//! What came back and what did not. A run's totals, which tell of retention, may come after its other spans.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use crate::marks;
use crate::text::{self, bytes, count, number};
use crate::wire::Attribute;

#[derive(Default)]
pub struct Tally {
    report: Report,
    deleted_traces: HashSet<String>,
}

#[derive(Default, Serialize)]
pub struct Report {
    spans: u64,
    spans_processed: u64,
    summaries_dropped: u64,
    payloads_restored: u64,
    bytes_restored: u64,
    foreign_references: u64,
    removed_by_retention: Vec<Absent>,
    pub missing: Vec<Absent>,
}

#[derive(Serialize)]
pub struct Absent {
    trace_id: String,
    span_id: String,
    key: String,
}

impl Tally {
    pub fn add_span(&mut self, trace_id: &str, attributes: &[Attribute]) {
        let kind = marks::kind(attributes);
        let flag = |key| marks::find(attributes, key).and_then(Attribute::as_bool);
        if flag("agent.run.payloads_kept") == Some(false) || flag("agent.run.late_anomaly") == Some(true) {
            self.deleted_traces.insert(trace_id.to_owned());
        }
        if kind == Some("summary") {
            self.report.summaries_dropped += 1;
        } else {
            self.report.spans += 1;
            self.report.spans_processed += u64::from(kind.is_some());
        }
    }

    pub fn add_foreign(&mut self, references: u64) {
        self.report.foreign_references += references;
    }

    pub fn add_payload(&mut self, trace_id: &str, span_id: &str, key: &[u8], body: Option<&[u8]>) {
        if let Some(body) = body {
            self.report.payloads_restored += 1;
            self.report.bytes_restored += body.len() as u64;
        } else {
            let key = String::from_utf8_lossy(key).into_owned();
            self.report.missing.push(Absent { trace_id: trace_id.to_owned(), span_id: span_id.to_owned(), key });
        }
    }

    pub fn into_report(self) -> Report {
        let absent = self.report.missing.into_iter();
        let (removed_by_retention, missing) = absent.partition(|absent| self.deleted_traces.contains(&absent.trace_id));
        Report { removed_by_retention, missing, ..self.report }
    }
}

impl Report {
    pub fn write_text(&self, out: &mut dyn Write) -> Result<()> {
        let (payloads, size) = (count(self.payloads_restored, "payload"), bytes(self.bytes_restored));
        writeln!(out, "Restored {payloads} ({size}) in {}.", count(self.spans, "span"))?;
        if self.spans_processed + self.payloads_restored == 0 {
            writeln!(out, "None of these spans has runfold's marks.")?;
        }
        if self.foreign_references > 0 {
            writeln!(out, "Left {} that runfold did not write.", count(self.foreign_references, "reference"))?;
        }
        write_absent(out, "Retention removed", &self.removed_by_retention)?;
        write_absent(out, "The store lacks, for no reason that the spans give,", &self.missing)
    }
}

fn write_absent(out: &mut dyn Write, heading: &str, payloads: &[Absent]) -> Result<()> {
    if payloads.is_empty() {
        return Ok(());
    }
    writeln!(out, "{heading} {}. Reference, hash and size stay:", count(payloads.len() as u64, "payload"))?;
    let mut traces = BTreeMap::<&str, BTreeMap<&str, u64>>::new();
    for payload in payloads {
        *traces.entry(&payload.trace_id).or_default().entry(&payload.key).or_default() += 1;
    }
    for (trace_id, keys) in traces {
        let describe = |(key, times)| match times {
            1 => text::safe_within(key, 80),
            _ => format!("{} ×{}", text::safe_within(key, 80), number(times)),
        };
        writeln!(out, "  {trace_id}  {}", keys.into_iter().map(describe).collect::<Vec<_>>().join(", "))?;
    }
    Ok(())
}
