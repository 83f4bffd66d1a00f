//! What a replay came to, as text and as JSON.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use crate::cli::warn;
use crate::record::Record;
use crate::replay::{Payloads, Replay};
use crate::runs::Runs;
use crate::store::Location;
use crate::text::{self, bytes, count, number};
use crate::wire::{self, number::SPAN_ATTRIBUTES};
use crate::{marks, table};

/// The table is laid out this many rows at a time, so that its memory is bounded.
const ROWS_PER_PAGE: usize = 2000;

/// Spans, and their size as OTLP protobuf.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Traffic {
    spans: u64,
    bytes: u64,
}

impl Traffic {
    pub fn add(&mut self, request: &[u8]) -> Result<()> {
        self.bytes += request.len() as u64;
        self.spans += wire::count_spans(request)?;
        Ok(())
    }
}

pub fn count_processed(request: &[u8]) -> Result<u64> {
    if memchr::memmem::find(request, marks::KEEP.as_bytes()).is_none() {
        return Ok(0);
    }
    let mut processed = 0;
    wire::for_each_span(request, |span| {
        processed += u64::from(marks::kind(&wire::attributes(span, SPAN_ATTRIBUTES)?).is_some());
        Ok(())
    })?;
    Ok(processed)
}

#[derive(Default, Serialize)]
pub struct Summary {
    runs: u64,
    anomalous_runs: u64,
    outcomes: BTreeMap<String, u64>,
    cost_usd: f64,
    runs_with_incomplete_cost: u64,
    input: Traffic,
    output: Traffic,
    spans_already_processed: u64,
    requests_out_of_order: u64,
    payloads: Payloads,
    store: String,
    store_errors: u64,
    latest_store_error: Option<String>,
    limits_hit: BTreeMap<String, u64>,
    rules_version: String,
    rules_hash: String,
    prices_version: String,
    plugin_version: String,
    plugin_memory_bytes: u64,
    #[serde(skip)]
    runs_spared: u64,
    #[serde(skip)]
    lacks_trace_ids: bool,
}

impl Summary {
    pub fn new(runs: &Runs, input: Traffic, output: Traffic, processed: u64, replay: &mut Replay) -> Result<Self> {
        let rules = replay.rules().clone();
        let requests_out_of_order = replay.requests_out_of_order();
        let payloads = replay.payloads(runs)?;
        let session = replay.session();
        let counters = session.instance().counters()?;
        let runs_spared = counters.iter().find(|it| it.name == "segments_spared").map_or(0, |it| it.value);
        let limits = counters.into_iter().filter(|it| it.name == "limits_hit" && it.value > 0);
        let mut summary = Self {
            input,
            output,
            spans_already_processed: processed,
            requests_out_of_order,
            runs_spared,
            payloads,
            store: session.store().url().to_owned(),
            store_errors: session.store().failures().count,
            latest_store_error: session.store().failures().latest.clone(),
            limits_hit: limits.map(|counter| (counter.label_value, counter.value)).collect(),
            rules_version: rules.version,
            rules_hash: rules.hash,
            prices_version: rules.prices_version,
            plugin_version: rules.plugin_version,
            plugin_memory_bytes: session.instance().memory_bytes(),
            ..Self::default()
        };
        for record in runs.records() {
            summary.add(record?);
        }
        Ok(summary)
    }

    fn add(&mut self, record: Record) {
        self.runs += 1;
        self.lacks_trace_ids |= record.trace_id.bytes().all(|digit| digit == b'0');
        self.anomalous_runs += u64::from(!record.run.anomalies.is_empty());
        self.cost_usd += record.run.cost_usd;
        self.runs_with_incomplete_cost += u64::from(!record.run.cost_complete);
        *self.outcomes.entry(record.run.outcome).or_default() += 1;
    }

    /// One JSON document, with a run on each line.
    pub fn write_json(&self, runs: &Runs, out: &mut dyn Write) -> Result<()> {
        write!(out, "{{\"runs\":[")?;
        for (index, json) in runs.jsons().enumerate() {
            write!(out, "{}\n{}", if index == 0 { "" } else { "," }, text::safe_json(&json?))?;
        }
        Ok(writeln!(out, "\n],\"summary\":{}}}", text::safe_json(&serde_json::to_string(self)?))?)
    }

    pub fn write_text(&self, runs: &Runs, store: &Location, out: &mut dyn Write) -> Result<()> {
        let mut records = runs.records().peekable();
        while records.peek().is_some() {
            let page: Vec<_> = records.by_ref().take(ROWS_PER_PAGE).collect::<Result<_>>()?;
            writeln!(out, "{}\n", table::fitted(&page))?;
        }
        writeln!(out, "Runs      {}", self.describe_runs())?;
        writeln!(out, "Spans     {}", self.describe_spans())?;
        Ok(writeln!(out, "Payloads  {}", text::safe(&self.describe_payloads(store)))?)
    }

    fn describe_runs(&self) -> String {
        if self.runs == 0 {
            return "none".to_owned();
        }
        let cost = table::cost(self.cost_usd, self.runs_with_incomplete_cost == 0);
        let unpriced = match self.runs_with_incomplete_cost {
            0 => String::new(),
            runs => format!(" (≥: usage or a price is missing in {}; `runfold show` says which)", count(runs, "run")),
        };
        format!("{}, of which {} anomalous, costing {cost}{unpriced}", number(self.runs), number(self.anomalous_runs))
    }

    fn describe_spans(&self) -> String {
        let (before, after) = (self.input.bytes, self.output.bytes);
        // Rounded down, so that only nothing is 100% smaller.
        let percent = before.abs_diff(after) * 100 / before.max(1);
        let change = match percent {
            0 => "about the same size".to_owned(),
            _ => format!("{percent}% {}", if after < before { "smaller" } else { "larger" }),
        };
        let (spans_in, spans_out) = (number(self.input.spans), number(self.output.spans));
        format!("{spans_in} in, {spans_out} out; {} became {}, {change}", bytes(before), bytes(after))
    }

    fn describe_payloads(&self, store: &Location) -> String {
        let Payloads { moved, bytes_moved, kept, bytes_kept } = self.payloads;
        if moved == 0 {
            return format!("none moved to {store}");
        }
        let kept = if kept == moved { "all".to_owned() } else { format!("{} ({})", number(kept), bytes(bytes_kept)) };
        format!("{} ({}) moved to {store}, {kept} kept", number(moved), bytes(bytes_moved))
    }

    pub fn warn(&self) {
        if self.spans_already_processed > 0 {
            let spans = count(self.spans_already_processed, "span");
            warn(format_args!(
                "runfold had already processed {spans}; such spans pass untouched and uncounted. \
                 `runfold restore` gives back the originals"
            ));
        } else if self.runs == 0 {
            let spans = count(self.input.spans, "span");
            warn(format_args!(
                "found no agent runs in {spans}. If your agent has names of its own, see `dialects` in the rules"
            ));
        }
        if self.lacks_trace_ids {
            warn("some agent spans have no trace id, so they were all counted as the one run 000000000000");
        }
        if self.runs_spared > 0 {
            let runs = count(self.runs_spared, "normal run");
            warn(format_args!(
                "the payloads of {runs} stay, because the store's keep/ folder has an earlier anomaly of theirs"
            ));
        }
        if self.requests_out_of_order > 0 {
            let requests = count(self.requests_out_of_order, "request");
            warn(format_args!(
                "the input is not in order of time: {requests} came over a minute late, and the clock never goes back"
            ));
        }
        for (limit, times) in &self.limits_hit {
            warn(format_args!("the limit {limit} was hit {}; see `limits` in the rules", count(*times, "time")));
        }
        if let Some(cause) = &self.latest_store_error {
            let (store, times) = (&self.store, count(self.store_errors, "time"));
            warn(format_args!(
                "the store {store} failed {times}, and payloads that it did not take were treated as \
                 `on_store_error` says. The last failure: {cause}"
            ));
        }
    }
}
