//! Finds an agent that keeps making the same tool calls.

use std::ops::Range;

use crate::facts::ToolCall;

pub const MAX_BLOCK: usize = 4;

/// The first block of up to `max_block` calls that comes `repeats` times running.
pub fn find(calls: &[&ToolCall], max_block: usize, repeats: u32) -> Option<Range<usize>> {
    let same = |a: &ToolCall, b: &ToolCall| a.arguments.is_some() && a.arguments == b.arguments && a.name == b.name;
    (1..=max_block).find_map(|block| {
        let needed = block as u64 * (u64::from(repeats) - 1);
        let mut streak = 0;
        let last = (block..calls.len()).find(|&at| {
            streak = if same(calls[at], calls[at - block]) { streak + 1 } else { 0 };
            streak >= needed
        })?;
        Some(last + 1 - block..last + 1)
    })
}
