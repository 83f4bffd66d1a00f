//! Ordinary spans that passed lately, in case their trace turns out to be a run.
//!
//! Every ordinary span is written here, so this is two rings of fixed size: a write costs no
//! search and no allocation. Roots have a ring to themselves, which makes them last longer.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Node, Witness};
use crate::layout::RunKey;

#[derive(Default)]
pub struct Recent {
    roots: Ring,
    others: Ring,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Passed {
    trace: u64,
    pub node: Node,
    pub witness: Option<Box<Witness>>,
}

#[derive(Default)]
struct Ring {
    capacity: usize,
    /// Each with how many writes earlier the last one in its bucket was; zero for none.
    entries: Vec<(Passed, u32)>,
    /// The count of writes at each bucket's newest entry.
    newest: Vec<u64>,
    writes: u64,
    /// Where the next write goes.
    cursor: usize,
}

impl Recent {
    /// Sets the size of each ring, and keeps the newest entries that fit.
    pub fn resize(&mut self, capacity: usize) {
        if capacity != self.roots.capacity {
            let passed: Vec<_> = self.oldest_first().cloned().collect();
            *self = Self { roots: Ring::new(capacity), others: Ring::new(capacity) };
            passed.into_iter().for_each(|passed| self.insert(passed));
        }
    }

    #[inline]
    pub fn remember(&mut self, key: &RunKey, node: Node, witness: Option<Box<Witness>>) {
        self.insert(Passed { trace: hash(key), node, witness });
    }

    #[inline]
    pub fn insert(&mut self, passed: Passed) {
        if passed.node.is_root() { &mut self.roots } else { &mut self.others }.push(passed);
    }

    pub fn of_run(&self, key: &RunKey) -> impl Iterator<Item = &Passed> {
        let trace = hash(key);
        self.roots.of_trace(trace).chain(self.others.of_trace(trace))
    }

    pub fn oldest_first(&self) -> impl Iterator<Item = &Passed> {
        [&self.roots, &self.others].into_iter().flat_map(|ring| {
            let (newer, older) = ring.entries.split_at(ring.cursor);
            older.iter().chain(newer).map(|(passed, _)| passed)
        })
    }
}

/// Snapshots hold these, so the function must not change.
#[inline]
fn hash(key: &RunKey) -> u64 {
    xxh3_64_with_seed(&key.trace.0, key.partition.get())
}

impl Ring {
    fn new(capacity: usize) -> Self {
        Self { capacity, newest: vec![0; (capacity / 4).next_power_of_two()], ..Self::default() }
    }

    #[inline]
    fn bucket(&self, trace: u64) -> usize {
        trace as usize & (self.newest.len() - 1)
    }

    #[inline]
    fn push(&mut self, passed: Passed) {
        self.writes += 1;
        let bucket = self.bucket(passed.trace);
        let earlier = std::mem::replace(&mut self.newest[bucket], self.writes);
        let distance = if earlier == 0 { 0 } else { u32::try_from(self.writes - earlier).unwrap_or(0) };
        match self.entries.get_mut(self.cursor) {
            Some(entry) => *entry = (passed, distance),
            None => self.entries.push((passed, distance)),
        }
        self.cursor = if self.cursor + 1 == self.capacity { 0 } else { self.cursor + 1 };
    }

    fn of_trace(&self, trace: u64) -> impl Iterator<Item = &Passed> {
        let mut write = self.newest[self.bucket(trace)];
        std::iter::from_fn(move || {
            if write == 0 || self.writes - write >= self.capacity as u64 {
                return None;
            }
            let (passed, distance) = &self.entries[((write - 1) % self.capacity as u64) as usize];
            write = if *distance == 0 { 0 } else { write - u64::from(*distance) };
            Some(passed)
        })
        .filter(move |passed| passed.trace == trace)
    }
}
