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
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::api::{Delivery, Error, Host, Instant, Problem, RulesInfo};
use crate::layout::Segment;
use crate::rules::Policy;
use crate::runs::{Recent, Run, Table};
use clock::Clock;
use commit::Ticket;
use counters::Counters;
use jobs::Jobs;

/// How many moments of lost state are remembered; a run spans the latest if it spans any.
const MAX_STATE_LOSSES: usize = 64;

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
    state_lost: Vec<Instant>,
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
            state_lost: Vec::new(),
            counters: Counters::default(),
            serial: 0,
            mode: tick::Mode::Live,
        }
    }

    pub fn configure(&mut self, rules: &str) -> Result<RulesInfo, Vec<Problem>> {
        let old = std::mem::replace(&mut self.policy, Rc::new(Policy::load(rules)?));
        let periods = |policy: &Policy| [policy.rules.runs.settle, policy.rules.runs.idle, policy.rules.runs.grace];
        if periods(&old) != periods(&self.policy) {
            self.runs.reschedule(&self.policy.rules.runs);
        }
        self.recent.resize(self.policy.rules.limits.recent_spans as usize);
        Ok(self.policy.info())
    }

    pub fn state_lost(&mut self, at: Instant) {
        if self.state_lost.len() >= MAX_STATE_LOSSES {
            self.state_lost.remove(0);
        }
        self.state_lost.push(at);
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
        self.runs.put(run, &self.policy.rules.runs);
    }
}

/// Puts the totals that a [`Delivery`] gives on the root that the host held.
pub fn stamp(root: &[u8], totals: &[u8]) -> Result<Vec<u8>, Error> {
    Ok(crate::output::stamp(root, totals)?)
}
