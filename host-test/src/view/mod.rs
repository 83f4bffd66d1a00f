//! Runs together with their spans, for the commands that draw them.

mod folded;
mod span;
mod tree;
pub mod values;

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};

use self::folded::Folded;
pub use self::span::{Payload, Span};
pub use self::tree::Row;
use crate::cli::warn;
use crate::input::Inputs;
use crate::record::Record;
use crate::replay::{self, Replay};
use crate::runs::Runs;
use crate::session::Sink;
use crate::wire::{self, number};
use crate::{marks, text};

/// The runs of some input, in order of start, and the spans of their traces.
pub struct View {
    pub records: Vec<Record>,
    spans: BTreeMap<String, Vec<Span>>,
}

impl View {
    /// Replays all the input, and keeps the traces that `prefix` names. Input with no run at all is an error.
    pub fn replay(replay: &mut Replay, inputs: Inputs, prefix: &str) -> Result<Self> {
        let mut sink = (Runs::default(), Traces { prefix, by_id: BTreeMap::new(), spans_seen: 0 });
        let mut folded_earlier = HashSet::new();
        replay::for_each_request(inputs, |request| {
            wire::for_each_span(&request, |span| {
                if marks::kind(&wire::attributes(span, number::SPAN_ATTRIBUTES)?).is_some() {
                    folded_earlier.insert(trace_id(span)?);
                }
                Ok(())
            })?;
            replay.feed(request, &mut sink)
        })?;
        replay.finish(&mut sink)?;
        let (runs, traces) = sink;
        ensure!(
            !runs.is_empty() || !folded_earlier.is_empty(),
            "found no agent runs in {}. If your agent has names of its own, see `dialects` in the rules",
            text::count(traces.spans_seen, "span")
        );

        let wanted = |record: &Result<Record>| record.as_ref().map_or(true, |it| is_named(&it.trace_id, prefix));
        let mut records: Vec<_> = runs.records().filter(wanted).collect::<Result<_>>()?;
        let counted: HashSet<_> = records.iter().map(|record| record.trace_id.clone()).collect();
        let (mut spans, mut without_totals) = (BTreeMap::new(), 0);
        for (id, trace) in traces.by_id {
            if folded_earlier.contains(&id) && !counted.contains(&id) {
                let record = trace.folded.into_record(&id, &trace.spans);
                without_totals += u64::from(record.is_none());
                records.extend(record);
            }
            spans.insert(id, trace.spans);
        }
        records.sort_by_cached_key(|record| humantime::parse_rfc3339(&record.started_at).ok());

        if without_totals > 0 {
            let traces = text::count(without_totals, "trace");
            warn(format_args!("left out {traces} that runfold had processed earlier, but whose totals are not here"));
        }
        let mixed = counted.intersection(&folded_earlier).count() as u64;
        if mixed > 0 {
            let runs = text::count(mixed, "run");
            warn(format_args!("some spans of {runs} were processed earlier; they are drawn, but not counted"));
        }
        Ok(Self { records, spans })
    }

    pub fn rows(&self, record: &Record) -> Vec<Row<'_>> {
        tree::rows(self.spans.get(&record.trace_id).map_or(&[], Vec::as_slice), record)
    }
}

struct Traces<'a> {
    prefix: &'a str,
    by_id: BTreeMap<String, Trace>,
    spans_seen: u64,
}

#[derive(Default)]
struct Trace {
    /// Each once, and without runfold's own summaries.
    spans: Vec<Span>,
    span_ids: HashSet<String>,
    folded: Folded,
}

impl Sink for Traces<'_> {
    fn batch(&mut self, batch: &[u8]) -> Result<()> {
        wire::for_each_span(batch, |encoded| {
            self.spans_seen += 1;
            let id = trace_id(encoded)?;
            if !is_named(&id, self.prefix) {
                return Ok(());
            }
            let attributes = wire::attributes(encoded, number::SPAN_ATTRIBUTES)?;
            let span = Span::read(encoded, &attributes)?;
            let trace = self.by_id.entry(id).or_default();
            let has_no_id = span.span_id.bytes().all(|digit| digit == b'0');
            let is_new = has_no_id || trace.span_ids.insert(span.span_id.clone());
            // Of two copies of a root, only one has the totals.
            if is_new || marks::find(&attributes, "agent.run.outcome").is_some() {
                trace.folded.add(&span, &attributes)?;
            }
            if is_new && span.kind.as_deref() != Some("summary") {
                trace.spans.push(span);
            }
            Ok(())
        })
    }
}

/// Jaeger and Tempo show an id without its leading zeros.
fn is_named(trace_id: &str, prefix: &str) -> bool {
    [trace_id, crate::text::significant_id(trace_id)].iter().any(|id| id.starts_with(prefix))
        || trace_id.trim_start_matches('0') == prefix.trim_start_matches('0')
}

fn trace_id(span: &[u8]) -> Result<String> {
    Ok(span::id(wire::one(span, number::TRACE_ID)?, 32))
}
