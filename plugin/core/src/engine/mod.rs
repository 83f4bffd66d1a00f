//! The plugin's calls. Each file here is one step of the interface.

mod admit;
mod cleanup;
mod clock;
mod close;
mod commit;
mod counters;
mod jobs;
mod limits;
mod prepare;
mod snapshot;
mod tick;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::api::{Delivery, Error, Host, Instant, Problem, RulesInfo};
use crate::layout::Segment;
use crate::rules::{Period, Policy};
use crate::runs::{Recent, Run, Table};
use clock::Clock;
use commit::Ticket;
use counters::Counters;
use jobs::Jobs;

const MAX_GAPS: usize = 64;
/// A root that ended this long before a crash may still be on its way: it is how long a Collector retries.
const ROOTS_ON_THEIR_WAY: Period = Period::seconds(300);

/// One instance of the plugin.
pub struct Engine {
    host: Host,
    policy: Rc<Policy>,
    clock: Clock,
    runs: Table,
    recent: Recent,
    tickets: BTreeMap<u64, Ticket>,
    jobs: Jobs,
    outbox: Outbox,
    /// A run that was going on in one of these may have spans that this instance never saw.
    gaps: Vec<Range<Instant>>,
    counters: Counters,
    /// Numbers runs, tickets and waiting roots.
    serial: u64,
    mode: tick::Mode,
}

/// What closed runs have produced and the host has not fetched.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Outbox {
    deliveries: VecDeque<Delivery>,
    records: VecDeque<String>,
}

impl Engine {
    /// Starts with no runs and the default rules.
    pub fn new(host: Host) -> Self {
        let policy = Policy::load("{}").expect("the default rules are sound");
        let mut recent = Recent::default();
        recent.resize(policy.rules.limits.recent_spans as usize);
        Self {
            host,
            policy: Rc::new(policy),
            clock: Clock::default(),
            runs: Table::default(),
            recent,
            tickets: BTreeMap::new(),
            jobs: Jobs::default(),
            outbox: Outbox::default(),
            gaps: Vec::new(),
            counters: Counters::default(),
            serial: 0,
            mode: tick::Mode::Live,
        }
    }

    pub fn configure(&mut self, rules: &str) -> Result<RulesInfo, Vec<Problem>> {
        let old = std::mem::replace(&mut self.policy, Rc::new(Policy::load(rules)?));
        let periods = |policy: &Policy| [policy.rules.runs.settle, policy.rules.runs.idle, policy.rules.runs.grace];
        if periods(&old) != periods(&self.policy) {
            self.runs.reschedule(&self.policy.rules);
        }
        self.recent.resize(self.policy.rules.limits.recent_spans as usize);
        Ok(self.policy.info())
    }

    pub fn state_lost(&mut self, at: Instant) {
        self.note_gap(at..at);
    }

    pub fn crashed(&mut self, at: Instant) {
        self.note_gap(at.saturating_sub(ROOTS_ON_THEIR_WAY.0)..at);
    }

    fn note_gap(&mut self, gap: Range<Instant>) {
        if self.gaps.len() >= MAX_GAPS {
            self.gaps.remove(0);
        }
        self.gaps.push(gap);
    }

    fn next_serial(&mut self) -> u64 {
        self.serial = self.serial.wrapping_add(1);
        self.serial
    }

    /// A token that no other instance, and no other moment of this one, comes to.
    fn new_segment(&self, unique: &[&[u8]]) -> Segment {
        Segment(xxh3_64_with_seed(&unique.concat(), self.host.seed))
    }

    fn put_back(&mut self, run: Box<Run>) {
        self.runs.put(run, &self.policy.rules);
    }
}

/// Puts the totals that a [`Delivery`] gives on the root that the host held.
pub fn stamp(root: &[u8], totals: &[u8]) -> Result<Vec<u8>, Error> {
    Ok(crate::output::stamp(root, totals)?)
}
