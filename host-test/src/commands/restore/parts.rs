//! Spans grow a hundredfold when they are restored, so a batch of them may have to leave as several requests.

use anyhow::Result;

use super::holder::Holder;
use crate::wire::{self, number};

/// A part ends with the span that brings its payloads to this size.
const PART_BYTES: u64 = 16 << 20;

/// Hands over one resource's spans whole or, when their payloads are large, in parts that each repeat the resource
/// and the scope.
pub fn for_each(resource: &[u8], mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut total = 0_u64;
    for scope in wire::all(resource, number::SCOPE_SPANS) {
        for span in wire::all(scope?, number::SPANS) {
            total = total.saturating_add(moved_bytes(span?)?);
        }
    }
    if total <= PART_BYTES {
        return take(resource);
    }
    let bare_resource = wire::without(resource, number::SCOPE_SPANS)?;
    for scope in wire::all(resource, number::SCOPE_SPANS) {
        in_parts(scope?, |part| take(&[&bare_resource[..], &wire::message(number::SCOPE_SPANS, part)].concat()))?;
    }
    Ok(())
}

fn in_parts(scope: &[u8], mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let bare_scope = wire::without(scope, number::SPANS)?;
    let mut spans = wire::all(scope, number::SPANS).peekable();
    while spans.peek().is_some() {
        let (mut part, mut size) = (bare_scope.clone(), 0_u64);
        while size < PART_BYTES
            && let Some(span) = spans.next().transpose()?
        {
            wire::put(&mut part, number::SPANS, span);
            size = size.saturating_add(moved_bytes(span)?);
        }
        take(&part)?;
    }
    Ok(())
}

fn moved_bytes(span: &[u8]) -> Result<u64> {
    let holders = Holder::span_and_events(span)?;
    Ok(holders.iter().flat_map(|holder| &holder.moved).map(|moved| moved.size).fold(0, u64::saturating_add))
}
