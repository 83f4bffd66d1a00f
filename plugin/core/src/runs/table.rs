//! All runs, by key and by what is due.
//!
//! A run is taken out to be changed and then put back, so the lists and sums cannot go stale.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Serialize, Serializer};

use super::frozen::Packed;
use super::{Frozen, Run};
use crate::layout::RunKey;
use crate::rules::Rules;

/// What a closed run costs beside its packed bytes: its entries in the map and in a list.
const ENTRY_BYTES: u64 = 200;
/// Once open runs fill one part in this many of `open_spans`, they are packed between their batches.
const LIVE_SHARE: u64 = 16;
/// A larger run would take too long to unpack for each batch.
const MAX_PACKED_SPANS: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Open,
    /// Closed, and waiting for `grace` to pass.
    InGrace,
    /// Only a mark: it is kept so that late spans are counted once, and goes when room is needed.
    Retired,
}

enum Slot {
    Live(Box<Run>),
    Packed(Packed),
}

struct Entry {
    slot: Slot,
    stage: Stage,
    due: Option<u64>,
    serial: u64,
    /// Spans for an open run, bytes for a closed one.
    size: u64,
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
            Slot::Packed(packed) => packed.unpack().thaw(),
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
        list.size -= entry.size;
        Some(entry.slot)
    }

    pub fn put(&mut self, run: Box<Run>, rules: &Rules) {
        let (key, serial, (stage, due)) = (run.key, run.serial, run.schedule(&rules.runs));
        let spans = run.spans.weight().into();
        let (slot, size) = if stage == Stage::Open && !self.is_worth_packing(&run, rules) {
            (Slot::Live(run), spans)
        } else {
            let packed = Frozen::of(&run).pack();
            let size = if stage == Stage::Open { spans } else { packed.bytes() + ENTRY_BYTES };
            (Slot::Packed(packed), size)
        };
        let list = &mut self.lists[stage as usize];
        due.iter().for_each(|&due| _ = list.by_due.insert((due, serial), key));
        list.count += 1;
        list.size += size;
        self.entries.insert(key, Entry { slot, stage, due, serial, size });
    }

    fn is_worth_packing(&self, run: &Run, rules: &Rules) -> bool {
        self.size(Stage::Open) > u64::from(rules.limits.open_spans) / LIVE_SHARE
            && run.spans.weight() <= MAX_PACKED_SPANS
            && run.open_tickets == 0
            && !run.has_waiting_root()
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

    /// A run with an open ticket or a waiting root is always live.
    pub fn live(&self, key: &RunKey) -> Option<&Run> {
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
    pub fn reschedule(&mut self, rules: &Rules) {
        let keys: Vec<_> =
            [Stage::Open, Stage::InGrace].iter().flat_map(|&stage| self.scheduled(stage)).copied().collect();
        for key in keys {
            self.take(&key).into_iter().for_each(|run| self.put(run, rules));
        }
    }
}

/// Every run as a [`Frozen`], oldest first, and one at a time to spare memory.
impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entries: Vec<_> = self.entries.values().collect();
        entries.sort_unstable_by_key(|entry| entry.serial);
        serializer.collect_seq(entries.into_iter().map(|entry| match &entry.slot {
            Slot::Live(run) => Frozen::of(run),
            Slot::Packed(packed) => packed.unpack(),
        }))
    }
}
