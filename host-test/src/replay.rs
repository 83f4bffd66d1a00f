//! A session over recorded traces, whose clock and seed come from the input, so that its output repeats.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::input::Inputs;
use crate::plugin::{Plugin, RulesInfo};
use crate::rules_file::RulesFile;
use crate::runs::Runs;
use crate::session::{Hashing, Session, Sink};
use crate::store::Store;
use crate::wire;

const SECOND: u64 = 1_000_000_000;
/// A live host ticks every second. In a long silence a step is this share of the silence so far, so that a gap of
/// years takes thousands of ticks and not millions.
const STEPS_PER_SILENCE: u64 = 1024;
/// A request this far behind the clock shows that the input is not in order of time.
const OUT_OF_ORDER: u64 = 60 * SECOND;
const PROGRESS_AFTER: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// The clock stands still, so every run is open until the end and the order of the input does not matter.
    Untimed,
    /// Each request arrives when its last span ends.
    Timed,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Payloads {
    pub moved: u64,
    pub bytes_moved: u64,
    pub kept: u64,
    pub bytes_kept: u64,
}

pub struct Replay {
    session: Session,
    rules: RulesInfo,
    timing: Timing,
    now: u64,
    requests_out_of_order: u64,
}

impl Replay {
    pub fn start(plugin: &Plugin, rules: Option<&RulesFile>, store: Store, timing: Timing) -> Result<Self> {
        // Replays that may decide differently get different segments, so one never deletes what another keeps.
        let digest = Sha256::new()
            .chain_update(plugin.digest())
            .chain_update([timing as u8])
            .chain_update(rules.map_or("{}", RulesFile::json))
            .finalize();
        let seed = digest.iter().take(8).fold(0, |seed, &byte| seed << 8 | u64::from(byte));
        Self::over(Session::start(plugin, store, seed, Hashing::Host)?, rules, timing)
    }

    /// For a session with a seed or hashing of the caller's choice.
    pub fn over(mut session: Session, rules: Option<&RulesFile>, timing: Timing) -> Result<Self> {
        let rules = session.configure(rules)?;
        Ok(Self { session, rules, timing, now: 0, requests_out_of_order: 0 })
    }

    /// Feeds every request, then finishes.
    pub fn run(&mut self, inputs: Inputs, sink: &mut impl Sink) -> Result<()> {
        for_each_request(inputs, |request| self.feed(request, sink))?;
        self.finish(sink)
    }

    /// Takes one OTLP request in protobuf.
    pub fn feed(&mut self, request: Vec<u8>, sink: &mut impl Sink) -> Result<()> {
        if self.timing == Timing::Timed {
            self.advance_to(wire::latest_time(&request)?, sink)?;
        }
        self.session.process(request, self.now, sink)
    }

    pub fn finish(&mut self, sink: &mut impl Sink) -> Result<()> {
        self.session.finish(self.now, sink)
    }

    pub fn rules(&self) -> &RulesInfo {
        &self.rules
    }

    pub fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    /// What was moved and what is left of it. A trace may move payloads and never prove a run, so the records
    /// alone would miss some.
    pub fn payloads(&mut self, runs: &Runs) -> Result<Payloads> {
        let counters = self.session.instance().counters()?;
        let counter = |name| counters.iter().filter(|counter| counter.name == name).map(|counter| counter.value).sum();
        let (moved, bytes_moved) = (counter("payloads_moved"), counter("bytes_moved"));
        let mut payloads = Payloads { moved, bytes_moved, kept: moved, bytes_kept: bytes_moved };
        for record in runs.records() {
            let record = record?;
            if !record.run.payloads_kept {
                payloads.kept = payloads.kept.saturating_sub(record.payloads.count);
                payloads.bytes_kept = payloads.bytes_kept.saturating_sub(record.payloads.bytes);
            }
        }
        Ok(payloads)
    }

    /// How many requests of a timed replay ended well before one that came earlier.
    pub fn requests_out_of_order(&self) -> u64 {
        self.requests_out_of_order
    }

    fn advance_to(&mut self, arrival: u64, sink: &mut impl Sink) -> Result<()> {
        if arrival != 0 && self.now.saturating_sub(arrival) > OUT_OF_ORDER {
            self.requests_out_of_order += 1;
        }
        if self.now != 0 {
            ticks_between(self.now, arrival).try_for_each(|tick| self.session.tick(tick, sink))?;
        }
        self.now = self.now.max(arrival);
        Ok(())
    }
}

/// Whole seconds after `from`, always including the last one up to `to`.
fn ticks_between(from: u64, to: u64) -> impl Iterator<Item = u64> {
    let (first, last) = (from / SECOND, to / SECOND);
    let next =
        move |&second: &u64| (second < last).then(|| last.min(second + ((second - first) / STEPS_PER_SILENCE).max(1)));
    std::iter::successors(Some(first), next).skip(1).map(|second| second * SECOND)
}

/// Hands over each request, naming its place in any error. Long input gets a progress bar on a terminal.
pub fn for_each_request(mut inputs: Inputs, mut take: impl FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
    let started = Instant::now();
    let mut progress = None;
    while let Some(request) = inputs.next() {
        let request = request?;
        take(request.bytes).with_context(|| request.origin)?;
        if started.elapsed() > PROGRESS_AFTER {
            progress.get_or_insert_with(|| progress_bar(inputs.total_bytes())).set_position(inputs.bytes_read());
        }
    }
    Ok(())
}

fn progress_bar(total_bytes: Option<u64>) -> ProgressBar {
    let (bar, template) = match total_bytes {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {decimal_bytes} read"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_gap_has_a_tick_every_second() {
        let ticks: Vec<_> = ticks_between(SECOND / 2, 3 * SECOND + 1).collect();
        assert_eq!(ticks, [SECOND, 2 * SECOND, 3 * SECOND]);
        assert_eq!(ticks_between(5 * SECOND, SECOND).count(), 0);
    }

    #[test]
    fn the_longest_gap_has_few_ticks_and_ends_on_time() {
        assert!(ticks_between(1, u64::MAX).count() < 20_000);
        assert_eq!(ticks_between(1, u64::MAX).last(), Some(u64::MAX / SECOND * SECOND));
    }
}
