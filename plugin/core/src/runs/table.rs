//! All runs, by key and by what is due.
//!
//! A run is taken out to be changed and then put back, so the lists and sums cannot go stale.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::layout::RunKey;
use crate::name::Blob;
use crate::rules::Runs;

/// What a closed run costs beside its frozen bytes: its entries in the map and in a list.
const ENTRY_BYTES: u64 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Open,
    /// Closed, and waiting for `grace` to pass.
    InGrace,
    /// Only a mark: it is kept so that late spans are counted once, and goes when room is needed.
    Retired,
}

/// A run in its compact form, as closed runs and snapshots hold it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Frozen {
    bytes: Box<[u8]>,
    resource: Blob,
}

impl Frozen {
    fn of(run: &Run) -> Self {
        let bytes = postcard::to_allocvec(run).expect("a run has no map or sequence of unknown length");
        Self { bytes: bytes.into(), resource: run.resource.clone() }
    }

    pub fn thaw(&self) -> Option<Box<Run>> {
        let mut run: Box<Run> = postcard::from_bytes(&self.bytes).ok()?;
        run.resource = self.resource.clone();
        run.spans.ensure_index();
        Some(run)
    }
}

enum Slot {
    Live(Box<Run>),
    Frozen(Frozen),
}

struct Entry {
    slot: Slot,
    stage: Stage,
    due: Option<u64>,
    serial: u64,
}

impl Entry {
    /// Spans for an open run, bytes for a closed one.
    fn size(&self) -> u64 {
        match &self.slot {
            Slot::Live(run) => run.spans.weight().into(),
            Slot::Frozen(frozen) => frozen.bytes.len() as u64 + ENTRY_BYTES,
        }
    }
}

#[derive(Default)]
struct List {
    by_due: BTreeMap<(u64, u64), RunKey>,
    count: u64,
    size: u64,
}

#[derive(Default)]
pub struct Table {
    entries: HashMap<RunKey, Entry>,
    lists: [List; 3],
    pub forgotten: u64,
}

impl Table {
    #[inline]
    pub fn stage(&self, key: &RunKey) -> Option<Stage> {
        self.entries.get(key).map(|entry| entry.stage)
    }

    pub fn take(&mut self, key: &RunKey) -> Option<Box<Run>> {
        match self.remove(key)? {
            Slot::Live(run) => Some(run),
            Slot::Frozen(frozen) => frozen.thaw(),
        }
    }

    pub fn forget(&mut self, key: &RunKey) {
        self.forgotten = self.forgotten.wrapping_add(self.remove(key).is_some().into());
    }

    fn remove(&mut self, key: &RunKey) -> Option<Slot> {
        let entry = self.entries.remove(key)?;
        let list = &mut self.lists[entry.stage as usize];
        entry.due.iter().for_each(|&due| _ = list.by_due.remove(&(due, entry.serial)));
        list.count -= 1;
        list.size -= entry.size();
        Some(entry.slot)
    }

    pub fn put(&mut self, run: Box<Run>, rules: &Runs) {
        let (key, serial, (stage, due)) = (run.key, run.serial, run.schedule(rules));
        let slot = if stage == Stage::Open { Slot::Live(run) } else { Slot::Frozen(Frozen::of(&run)) };
        let entry = Entry { slot, stage, due, serial };
        let list = &mut self.lists[stage as usize];
        due.iter().for_each(|&due| _ = list.by_due.insert((due, serial), key));
        list.count += 1;
        list.size += entry.size();
        self.entries.insert(key, entry);
    }

    /// The run of this stage that is due first, if it is due by `time`.
    pub fn due_by(&self, stage: Stage, time: u64) -> Option<RunKey> {
        let (&(due, _), &key) = self.lists[stage as usize].by_due.first_key_value()?;
        (due <= time).then_some(key)
    }

    /// The runs of this stage that have anything due, soonest first.
    pub fn scheduled(&self, stage: Stage) -> impl Iterator<Item = &RunKey> {
        self.lists[stage as usize].by_due.values()
    }

    pub fn open(&self, key: &RunKey) -> Option<&Run> {
        if let Slot::Live(run) = &self.entries.get(key)?.slot { Some(run) } else { None }
    }

    pub fn count(&self, stage: Stage) -> u64 {
        self.lists[stage as usize].count
    }

    /// Spans for open runs, bytes for closed ones.
    pub fn size(&self, stage: Stage) -> u64 {
        self.lists[stage as usize].size
    }

    /// Works out again what is due when, after the rules' periods changed.
    pub fn reschedule(&mut self, rules: &Runs) {
        let keys: Vec<_> =
            [Stage::Open, Stage::InGrace].iter().flat_map(|&stage| self.scheduled(stage)).copied().collect();
        for key in keys {
            self.take(&key).into_iter().for_each(|run| self.put(run, rules));
        }
    }

    /// Every run, oldest first.
    pub fn freeze_all(&self) -> impl Iterator<Item = Frozen> {
        let mut entries: Vec<_> = self.entries.values().collect();
        entries.sort_unstable_by_key(|entry| entry.serial);
        entries.into_iter().map(|entry| match &entry.slot {
            Slot::Live(run) => Frozen::of(run),
            Slot::Frozen(frozen) => frozen.clone(),
        })
    }
}
