//! Reads a run back from spans that runfold processed earlier, such as a Collector's output. The plugin passes those
//! uncounted. They carry the totals and each call's figures, but not the reasons.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use serde_json::{Map, Value};

use super::span::Span;
use super::values;
use crate::record::{Call, Record, Run, Tool};
use crate::wire::Attribute;

/// What the spans of one trace say of their run.
#[derive(Default)]
pub struct Folded {
    /// The latest revision, and the kind of span that had it.
    totals: Option<(Run, String)>,
    /// With the start of each.
    calls: Vec<(u64, Call)>,
    tools: Vec<(u64, Tool)>,
}

impl Folded {
    /// Values of the wrong type are not runfold's, and are passed over.
    pub fn add(&mut self, span: &Span, attributes: &[Attribute]) -> Result<()> {
        let Some(kind) = &span.kind else { return Ok(()) };
        let span_ids = vec![span.span_id.clone()];
        let run = under("agent.run.", attributes)?;
        if run.contains_key("outcome")
            && let Ok(run) = serde_json::from_value::<Run>(run.into())
            && self.totals.as_ref().is_none_or(|(latest, _)| latest.revision <= run.revision)
        {
            self.totals = Some((run, kind.clone()));
        }
        let call = under("agent.call.", attributes)?;
        if !call.is_empty()
            && let Ok(mut call) = serde_json::from_value::<Call>(call.into())
        {
            if let Some(tokens) = &mut call.tokens {
                tokens.uncached = tokens.input.saturating_sub(tokens.cached).saturating_sub(tokens.cache_write);
            }
            let (kind, failed) = ("model".to_owned(), span.error.is_some());
            self.calls.push((span.start, Call { span_ids, kind, failed, ..call }));
        } else if kind == "tool"
            && let Ok(tool) = serde_json::from_value::<Tool>(under("agent.tool.", attributes)?.into())
        {
            self.tools.push((span.start, Tool { span_ids, ..tool }));
        }
        Ok(())
    }

    /// `None` when no span had totals.
    pub fn into_record(self, trace_id: &str, spans: &[Span]) -> Option<Record> {
        let (run, totals_on) = self.totals?;
        let started = UNIX_EPOCH + Duration::from_nanos(super::tree::start_of(spans));
        let mut record = Record {
            trace_id: trace_id.to_owned(),
            started_at: humantime::format_rfc3339_millis(started).to_string(),
            totals_on,
            run,
            calls: in_order(self.calls),
            tools: in_order(self.tools),
            ..Record::default()
        };
        for payload in spans.iter().flat_map(|span| &span.payloads) {
            record.payloads.count += 1;
            record.payloads.bytes = record.payloads.bytes.saturating_add(payload.size.unwrap_or(0));
        }
        Some(record)
    }
}

fn in_order<T>(mut items: Vec<(u64, T)>) -> Vec<T> {
    items.sort_by_key(|(start, _)| *start);
    items.into_iter().map(|(_, item)| item).collect()
}

/// The attributes with this prefix, in the shape that they have in a record.
fn under(prefix: &str, attributes: &[Attribute]) -> Result<Map<String, Value>> {
    let (mut found, mut tokens) = (Map::new(), Map::new());
    for attribute in attributes {
        let Some(key) = attribute.key.strip_prefix(prefix.as_bytes()) else { continue };
        let (map, key) = key.strip_prefix(b"tokens.").map_or((&mut found, key), |key| (&mut tokens, key));
        map.insert(values::lossy(key), values::plain(attribute.value)?);
    }
    if !tokens.is_empty() {
        found.insert("tokens".into(), tokens.into());
    }
    Ok(found)
}
