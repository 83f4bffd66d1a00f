//! The time that settle, idle and grace are measured in.
//!
//! It never steps back, and it stands still between a snapshot and the first call after `restore`.
//! No span could arrive in that gap, so it must not make a run idle or use up its grace.

use crate::api::Instant;
use crate::rules::Period;

/// A reading this far back is a clock that was set, not calls out of order. Time goes on from there,
/// or one wrong reading would hold every root until the clock caught up with it.
const RESET: Period = Period::seconds(60);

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
        if reading > *last || *last - reading > RESET.0 {
            *last = reading;
        }
        self.now
    }
}
