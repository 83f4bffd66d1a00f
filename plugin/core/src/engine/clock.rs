//! The time that settle, idle and grace are measured in.
//!
//! It never steps back, and it stands still between a snapshot and the first call after `restore`.
//! No span could arrive in that gap, so it must not make a run idle or use up its grace.

use crate::api::Instant;

#[derive(Default)]
pub struct Clock {
    now: u64,
    /// The host's latest reading.
    last: Option<Instant>,
}

impl Clock {
    pub fn resuming_at(now: u64) -> Self {
        Self { now, last: None }
    }

    pub fn now(&self) -> u64 {
        self.now
    }

    pub fn advance(&mut self, reading: Instant) -> u64 {
        let last = self.last.get_or_insert(reading);
        self.now = self.now.saturating_add(reading.saturating_sub(*last));
        *last = reading.max(*last);
        self.now
    }
}
