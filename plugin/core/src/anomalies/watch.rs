//! Spots an anomaly on the span where it first shows, long before the run closes.
//!
//! Counting a whole run for every span would be quadratic. So running sums, which can only
//! overstate, say when a count is worth making.

use serde::{Deserialize, Serialize};

use super::{Thresholds, loops};
use crate::derive::derive;
use crate::facts::{Ending, Outcome, Role, ToolCall};
use crate::rules::Policy;
use crate::runs::{Node, Run};

/// Runs of up to this many spans are counted whenever the sums call for it. Longer ones must also
/// have grown by an eighth since they were last counted.
const ALWAYS_COUNTED: usize = 256;
const MAX_LOOP_WINDOW: usize = 1024;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Watch {
    turns: u64,
    cost_usd: f64,
    /// The earliest start and the latest end.
    extent: Option<(u64, u64)>,
    suspects_loop: bool,
    spans_at_last_count: u32,
}

/// Whether the run, with its new span at `place`, is anomalous as far as can be told yet.
pub fn shows_anomaly(run: &mut Run, place: usize, cost_usd: Option<f64>, policy: &Policy) -> bool {
    let nodes = run.spans.nodes();
    let node = &nodes[place];
    if node.is_ordinary() && !node.is_root() {
        return false;
    }
    let declared = run.declarations.last().filter(|(id, _)| *id == node.id).and_then(|(_, declared)| declared.outcome);
    if ended_badly(node) || declared.is_some_and(|outcome| outcome != Outcome::Completed) {
        return true;
    }

    let thresholds = Thresholds::new(&policy.rules.anomalies, &run.labels);
    let watch = &mut run.watch;
    watch.turns = watch.turns.saturating_add(u64::from(matches!(node.role, Role::Model(_) | Role::Turn)));
    watch.cost_usd += cost_usd.unwrap_or(0.0);
    let (start, end) =
        watch.extent.map_or((node.start, node.end), |(start, end)| (start.min(node.start), end.max(node.end)));
    watch.extent = Some((start, end));
    watch.suspects_loop = watch.suspects_loop || may_close_loop(&nodes[..=place], thresholds.loop_repeats.value);

    let is_suspect = watch.suspects_loop
        || watch.turns > thresholds.turns.value.into()
        || watch.cost_usd > thresholds.cost_usd.value
        || end.saturating_sub(start) > thresholds.duration.value.0;
    let has_grown = nodes.len() <= ALWAYS_COUNTED || nodes.len() / 9 * 8 >= watch.spans_at_last_count as usize;
    if !(is_suspect && has_grown && run.is_run) {
        return false;
    }
    let derived = derive(run, policy);
    let is_anomalous = !thresholds.exceeded(&derived).is_empty();
    run.watch = Watch {
        turns: derived.totals.turns,
        cost_usd: derived.totals.cost_usd,
        extent: Some((derived.start, derived.end)),
        suspects_loop: false,
        spans_at_last_count: run.spans.nodes().len() as u32,
    };
    is_anomalous
}

/// A step's error is none of the anomalies; whatever it brings down says so itself.
fn ended_badly(node: &Node) -> bool {
    match node.ending {
        Ending::Fine => false,
        Ending::Error => node.is_root() || !matches!(node.role, Role::Step | Role::Turn),
        Ending::Paused | Ending::LimitReached | Ending::Stopped => true,
    }
}

/// Looks for a loop among the latest spans, unmerged, so a block may be twice its real length.
fn may_close_loop(nodes: &[Node], repeats: u32) -> bool {
    fn of_span(node: &Node) -> &[ToolCall] {
        node.tool().map_or(&[], std::slice::from_ref)
    }
    fn of_request(node: &Node) -> &[ToolCall] {
        node.model().map_or(&[], |call| &call.requested_tools)
    }
    let Some((newest, earlier)) = nodes.split_last() else { return false };
    let calls_of = if newest.tool().is_some() { of_span } else { of_request };
    let Some(arguments) = calls_of(newest).last().and_then(|call| call.arguments) else { return false };
    let window = (repeats as usize).saturating_mul(8 * loops::MAX_BLOCK).min(MAX_LOOP_WINDOW);
    let earlier = &earlier[earlier.len().saturating_sub(window)..];
    let recent = || earlier.iter().chain([newest]);
    let alike = recent().flat_map(calls_of).filter(|call| call.arguments == Some(arguments)).count();
    if alike < repeats as usize {
        return false;
    }
    let mut ordered: Vec<_> = recent().collect();
    ordered.sort_by_key(|node| node.start);
    let calls: Vec<_> = ordered.into_iter().flat_map(calls_of).collect();
    loops::find(&calls, 2 * loops::MAX_BLOCK, repeats).is_some()
}
