//! Puts a trace's spans in the order of a tree, and ties each to its call in the run's record.

use std::collections::HashMap;

use serde::Serialize;

use super::span::Span;
use crate::record::Record;

const NANOS_PER_MS: f64 = 1e6;

/// A span in its place. Rows come parents first, and siblings in order of start.
#[derive(Debug, Serialize)]
pub struct Row<'a> {
    #[serde(flatten)]
    pub span: &'a Span,
    pub depth: usize,
    /// From the start of the trace's first span.
    pub start_ms: f64,
    pub duration_ms: f64,
    /// The index of its entry in the record's `calls`, or in `tools`.
    pub call: Option<usize>,
    pub tool: Option<usize>,
    #[serde(skip)]
    pub is_last_child: bool,
}

/// The earliest start that any span gives.
pub fn start_of(spans: &[Span]) -> u64 {
    spans.iter().map(|span| span.start).filter(|&start| start > 0).min().unwrap_or(0)
}

/// Every span gets one row, even when its parent is missing or its parents go round in a circle.
pub fn rows<'a>(spans: &'a [Span], record: &Record) -> Vec<Row<'a>> {
    let mut by_start: Vec<_> = spans.iter().collect();
    by_start.sort_by_key(|span| (span.start, span.end, &span.span_id));
    let places: HashMap<_, _> = by_start.iter().enumerate().map(|(place, span)| (&*span.span_id, place)).collect();
    let (mut tops, mut children) = (Vec::new(), vec![Vec::new(); spans.len()]);
    for (place, span) in by_start.iter().enumerate() {
        match places.get(&*span.parent_span_id) {
            Some(&parent) if parent != place => children[parent].push(place),
            _ => tops.push(place),
        }
    }

    let calls = indexes_by_span(record.calls.iter().map(|call| &call.span_ids));
    let tools = indexes_by_span(record.tools.iter().map(|tool| &tool.span_ids));
    let origin = start_of(spans);
    let mut rows = Vec::with_capacity(spans.len());
    let mut drawn = vec![false; spans.len()];
    // What is left after the tops hangs from a circle.
    for top in tops.into_iter().chain(0..spans.len()) {
        let mut stack = vec![(top, 0, true)];
        while let Some((place, depth, is_last_child)) = stack.pop() {
            if std::mem::replace(&mut drawn[place], true) {
                continue;
            }
            let span = by_start[place];
            rows.push(Row {
                span,
                depth,
                start_ms: span.start.saturating_sub(origin) as f64 / NANOS_PER_MS,
                duration_ms: (span.end - span.start) as f64 / NANOS_PER_MS,
                call: calls.get(&*span.span_id).copied(),
                tool: tools.get(&*span.span_id).copied(),
                is_last_child,
            });
            let last_first = children[place].iter().rev().filter(|&&child| !drawn[child]);
            stack.extend(last_first.enumerate().map(|(index, &child)| (child, depth + 1, index == 0)));
        }
    }
    rows
}

fn indexes_by_span<'a>(entries: impl Iterator<Item = &'a Vec<String>>) -> HashMap<&'a str, usize> {
    entries.enumerate().flat_map(|(index, ids)| ids.iter().map(move |id| (&**id, index))).collect()
}
