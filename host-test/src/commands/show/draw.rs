//! One run on a terminal: its totals, its tree, and the reason for each decision.

use std::io::Write;

use anyhow::Result;
use comfy_table::CellAlignment::{Left, Right};

use crate::record::{Call, Reason, Record, Tool};
use crate::table;
use crate::text::{self, bytes, count, dollars, number};
use crate::view::Row;

/// Deeper spans are indented no further, and say their depth.
const MAX_INDENT: usize = 16;
const MAX_NAME: usize = 48;
const MAX_NOTE: usize = 100;

pub fn run(record: &Record, rows: &[Row], out: &mut dyn Write) -> Result<()> {
    for section in [totals(record), tree(record, rows), decisions(record, rows)] {
        if !section.is_empty() {
            writeln!(out, "{section}")?;
        }
    }
    Ok(())
}

fn totals(record: &Record) -> String {
    let (run, tokens) = (&record.run, &record.run.tokens);
    let labels = [
        ("agent", &run.name),
        ("tenant", &run.tenant),
        ("user", &run.user),
        ("conversation", &run.conversation),
        ("prompt", &run.prompt_version),
    ];
    let labels = labels.iter().filter_map(|(label, value)| Some(format!("{label} {}", value.as_ref()?)));
    let calls = [count(run.turns, "turn"), count(run.model_calls, "model call"), count(run.tool_calls, "tool call")];
    let parts = |parts: &[(u64, &str)]| {
        let parts = parts.iter().filter(|(part, _)| *part > 0).map(|(part, name)| format!("{} {name}", number(*part)));
        Some(parts.collect::<Vec<_>>().join(", ")).filter(|all| !all.is_empty()).map(|all| format!(" ({all})"))
    };
    let input = parts(&[(tokens.cached, "cached"), (tokens.cache_write, "written to the cache")]).unwrap_or_default();
    let output = parts(&[(tokens.reasoning, "reasoning")]).unwrap_or_default();
    let lines = [
        ("Run", format!("{} at {}", record.trace_id, record.started_at)),
        ("Labels", labels.collect::<Vec<_>>().join(", ")),
        ("Totals", format!("{} in {}", calls.join(", "), duration(run.duration_ms as f64))),
        ("Tools", run.tool_path.clone()),
        ("Tokens", format!("{} in{input}, {} out{output}", number(tokens.input), number(tokens.out))),
        ("Cost", table::cost(run.cost_usd, run.cost_complete)),
    ];
    let lines = lines.iter().filter(|(_, value)| !value.is_empty());
    lines.map(|(title, value)| format!("{title:8}{}\n", text::safe(value))).collect()
}

fn tree(record: &Record, rows: &[Row]) -> String {
    let heading = ["SPAN", "KIND", "START", "TIME", "IN", "CACHED", "OUT", "COST", ""].map(String::from);
    let mut branches = Branches::default();
    let lines = rows.iter().map(|row| {
        let call = row.call.map(|index| &record.calls[index]).filter(|call| is_first(&call.span_ids, row));
        let [input, cached, output] = match call.and_then(|call| call.tokens) {
            Some(tokens) => [tokens.input, tokens.cached, tokens.out].map(number),
            None => Default::default(),
        };
        [
            branches.before(row) + &text::safe_within(&row.span.name, MAX_NAME),
            row.span.kind.clone().unwrap_or_default(),
            duration(row.start_ms),
            duration(row.duration_ms),
            input,
            cached,
            output,
            call.map(cost).unwrap_or_default(),
            notes(record, row).join("; "),
        ]
    });
    let alignments = [Left, Left, Right, Right, Right, Right, Right, Right, Left];
    table::columns([heading].into_iter().chain(lines), alignments).trim_fmt() + "\n"
}

/// For each level above the current row, whether a sibling is still to come.
#[derive(Default)]
struct Branches(Vec<bool>);

impl Branches {
    fn before(&mut self, row: &Row) -> String {
        let Some(above) = row.depth.checked_sub(1) else { return String::new() };
        self.0.truncate(above);
        let trunk = self.0.iter().take(MAX_INDENT).map(|&goes_on| if goes_on { "│  " } else { "   " });
        let depth = if above > MAX_INDENT { format!("({} deep) ", row.depth) } else { String::new() };
        let line = trunk.chain([if row.is_last_child { "└─ " } else { "├─ " }, &depth]).collect();
        self.0.push(!row.is_last_child);
        line
    }
}

/// Whether this is the span whose figures count, of those that recorded one call.
fn is_first(span_ids: &[String], row: &Row) -> bool {
    span_ids.first() == Some(&row.span.span_id)
}

fn cost(call: &Call) -> String {
    match (call.cost_usd, call.tokens) {
        (Some(cost), _) => dollars(cost),
        (None, Some(_)) => "no price".to_owned(),
        (None, None) => "no usage".to_owned(),
    }
}

fn notes(record: &Record, row: &Row) -> Vec<String> {
    let mut notes = Vec::new();
    notes.extend(row.call.map(|index| call_note(&record.calls[index], index + 1, row)));
    notes.extend(row.tool.map(|index| tool_note(&record.tools[index], index + 1, row)));
    if row.depth == 0 && !row.span.parent_span_id.is_empty() {
        notes.push("its parent is not here".to_owned());
    }
    let failed_call = row.call.is_some_and(|index| record.calls[index].failed);
    match row.span.error.as_deref().map(|message| message.lines().next().unwrap_or_default()) {
        Some("") => notes.push("error".to_owned()),
        Some(message) => notes.push(format!("error: {message}")),
        None if failed_call || row.tool.is_some_and(|index| !record.tools[index].ok) => notes.push("failed".to_owned()),
        None => {}
    }
    let mut notes: Vec<_> = notes.iter().map(|note| text::safe_within(note, MAX_NOTE)).collect();
    let shown_here = record.why.anomalies.iter().filter(|(_, why)| why.span_id.as_ref() == Some(&row.span.span_id));
    notes.extend(shown_here.map(|(anomaly, _)| format!("◀ {}", text::safe(anomaly))));
    notes
}

fn call_note(call: &Call, number: usize, row: &Row) -> String {
    if !is_first(&call.span_ids, row) {
        return format!("merged into call {number}");
    }
    let kind = match &*call.kind {
        "embedding" => ", embedding",
        "agent" => ", the agent's own usage",
        _ => "",
    };
    let price = match call.priced_by.as_deref() {
        Some("rules") => ", priced by the rules",
        Some("span") => ", cost as reported",
        _ => "",
    };
    format!("call {number}: {}{kind}{price}", call.model.as_deref().unwrap_or("unknown model"))
}

fn tool_note(tool: &Tool, number: usize, row: &Row) -> String {
    if is_first(&tool.span_ids, row) {
        format!("tool {number}: {}", tool.name)
    } else {
        format!("merged into tool {number}")
    }
}

fn decisions(record: &Record, rows: &[Row]) -> String {
    let (run, why) = (&record.run, &record.why);
    let unrecorded = Reason::default();
    let mut lines = vec![("Outcome", run.outcome.clone(), &why.outcome)];
    for anomaly in &run.anomalies {
        lines.push(("Anomaly", anomaly.clone(), why.anomalies.get(anomaly).unwrap_or(&unrecorded)));
    }
    if !run.cost_complete {
        lines.push(("Cost", "incomplete".to_owned(), why.cost.as_ref().unwrap_or(&unrecorded)));
    }
    if record.payloads.count > 0 {
        let payloads = format!("{} ({})", number(record.payloads.count), bytes(record.payloads.bytes));
        lines.push(("Payloads", format!("{payloads} {}", table::retention(record)), &why.retention));
    }
    let lines = lines.into_iter().map(|(title, decision, reason)| {
        let on = rows.iter().find(|row| Some(&row.span.span_id) == reason.span_id.as_ref());
        let on =
            on.map(|row| format!(" ({} at {})", text::safe_within(&row.span.name, MAX_NAME), duration(row.start_ms)));
        let detail = reason.detail.split_whitespace().collect::<Vec<_>>().join(" ") + &on.unwrap_or_default();
        [title, &decision, &reason.rule, &detail].map(|cell| text::safe(cell).into_owned())
    });
    let mut drawn = table::columns(lines, [Left; 4]).trim_fmt();
    if why.outcome.rule.is_empty() {
        drawn += "\nThese spans were processed earlier. The reasons are in the run's record, under runs/ in the store.";
    }
    drawn
}

fn duration(milliseconds: f64) -> String {
    let seconds = (milliseconds / 1000.0).round() as u64;
    match milliseconds {
        ..999.5 => format!("{milliseconds:.0}ms"),
        ..59_950.0 => format!("{:.1}s", milliseconds / 1000.0),
        ..3_599_500.0 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
