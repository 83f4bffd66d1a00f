//! The plugin's state as bytes, for a restart or a swap.
//!
//! A snapshot is the magic, the format as four bytes, a checksum, and [`State`] in postcard.
//! postcard has no field names, so any change to a type that `State` reaches is a new format, and
//! `restore` must go on reading the old ones.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::clock::Clock;
use super::jobs::{Pending, Step, Task};
use super::{Engine, Outbox};
use crate::api::{Error, Instant};
use crate::runs::{Frozen, Passed, Stage};

const MAGIC: &[u8; 16] = b"runfold snapshot";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct State<Runs = Vec<Frozen>> {
    now: u64,
    serial: u64,
    job_serial: u64,
    forgotten_runs: u64,
    gaps: Vec<Range<Instant>>,
    runs: Runs,
    recent: Vec<Passed>,
    jobs: Vec<Pending>,
    outbox: Outbox,
}

impl Engine {
    pub fn snapshot(&self) -> Vec<u8> {
        let state = State {
            now: self.clock.now(),
            serial: self.serial,
            job_serial: self.jobs.serial,
            forgotten_runs: self.runs.forgotten,
            gaps: self.gaps.clone(),
            runs: &self.runs,
            recent: self.recent.oldest_first().cloned().collect(),
            jobs: self.jobs.all().cloned().collect(),
            outbox: self.outbox.clone(),
        };
        let header = [MAGIC.as_slice(), &FORMAT.to_le_bytes(), &[0; 8]].concat();
        let body_start = header.len();
        let mut snapshot = postcard::to_extend(&state, header).expect("the state has no sequence of unknown length");
        let checksum = xxh3_64(&snapshot[body_start..]);
        snapshot[body_start - 8..body_start].copy_from_slice(&checksum.to_le_bytes());
        snapshot
    }

    pub fn restore(&mut self, snapshot: &[u8]) -> Result<(), Error> {
        let has_runs =
            [Stage::Open, Stage::InGrace, Stage::Retired].into_iter().any(|stage| self.runs.count(stage) > 0);
        if has_runs || !self.tickets.is_empty() {
            return Err(Error::permanent("a snapshot can only be restored before the first batch"));
        }
        let state = decode(snapshot)?;
        self.clock = Clock::resuming_at(state.now);
        self.serial = state.serial;
        self.jobs.serial = state.job_serial;
        self.outbox = state.outbox;
        self.runs.forgotten = state.forgotten_runs;
        state.gaps.into_iter().for_each(|gap| self.note_gap(gap));
        state.recent.into_iter().for_each(|passed| self.recent.insert(passed));
        for mut run in state.runs.into_iter().filter_map(Frozen::thaw) {
            run.open_tickets = 0;
            self.counters.waiting_roots += u64::from(run.has_waiting_root());
            self.runs.forget(&run.key);
            self.put_back(run);
        }
        for mut pending in state.jobs {
            // Any amount of time may have passed since the last look for a `keep` object.
            if let Task::Cleanup(cleanup) = &mut pending.task {
                cleanup.step = Step::FirstLook;
            }
            self.jobs.queue(pending, state.now);
        }
        Ok(())
    }
}

fn decode(snapshot: &[u8]) -> Result<State, Error> {
    let damaged = || Error::permanent("the snapshot is damaged or cut short");
    let rest = snapshot.strip_prefix(MAGIC).ok_or_else(|| Error::permanent("this is not a runfold snapshot"))?;
    let (format, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
    let format = u32::from_le_bytes(*format);
    if format != FORMAT {
        return Err(Error::permanent(format!("the snapshot has format {format}; this plugin reads up to {FORMAT}")));
    }
    let (checksum, body) = rest.split_first_chunk().ok_or_else(damaged)?;
    if u64::from_le_bytes(*checksum) != xxh3_64(body) {
        return Err(damaged());
    }
    postcard::from_bytes(body).map_err(|_| damaged())
}
