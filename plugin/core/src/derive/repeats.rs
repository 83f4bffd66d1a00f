//! Tells, as a model span passes, whether another span already carries its call's figures.
//!
//! This looks only at the spans that arrived around it. The totals do not depend on it.

use super::calls::look_alike;
use crate::facts::Role;
use crate::runs::{Node, SpanSet};

const NEIGHBOURS: usize = 32;
const MAX_HOPS: usize = 8;

/// Spans from `first_new` on are in the batch at hand; the ones before have left.
pub fn repeats_call(spans: &SpanSet, place: usize, first_new: usize) -> bool {
    let nodes = spans.nodes();
    let node = &nodes[place];
    let mut neighbours = place.saturating_sub(NEIGHBOURS)..nodes.len().min(place + NEIGHBOURS);
    neighbours.any(|other_place| {
        let other = &nodes[other_place];
        let (Some(call), Some(other_call)) = (node.model(), other.model()) else { return false };
        let same_id = call.response_id.is_some() && call.response_id == other_call.response_id;
        if other_place == place || other.repeats_call || !(same_id || node.overlaps(other)) {
            return false;
        }
        let is_outer = lies_under(spans, other, node);
        let is_inner = lies_under(spans, node, other);
        let gives_way = match (call.usage.is_reported(), other_call.usage.is_reported()) {
            (true, false) => false,
            (false, true) => true,
            _ if other_place < first_new || is_outer => true,
            _ => !is_inner && (other.duration(), other_place) < (node.duration(), place),
        };
        let is_nested = (is_outer || is_inner) && call.is_embedding == other_call.is_embedding;
        gives_way && (same_id || is_nested || (node.scope != other.scope && look_alike(call, other_call)))
    })
}

fn lies_under(spans: &SpanSet, inner: &Node, outer: &Node) -> bool {
    let mut parent = inner.parent;
    for _ in 0..MAX_HOPS {
        if parent == outer.id {
            return true;
        }
        match spans.find(parent).map(|place| &spans.nodes()[place]) {
            Some(node) if !matches!(node.role, Role::Tool(_) | Role::Agent { .. }) => parent = node.parent,
            _ => break,
        }
    }
    false
}
