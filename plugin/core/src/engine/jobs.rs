//! Store work that the host has to do, until it says that it is done.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::api::{Action, Job};
use crate::layout::RunKey;
use crate::rules::Period;

const MAX_JOBS: usize = 200_000;
const MAX_RECORD_BYTES: usize = 64 << 20;

/// A `keep` object is tried again at once, so that another instance finds it before it deletes.
const KEEP_RETRY: Period = Period::seconds(1);
const FIRST_RETRY: Period = Period::seconds(2);
const LONGEST_RETRY: Period = Period::seconds(60);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Task {
    Keep(RunKey),
    Record { key: String, revision: u32, body: String },
    Cleanup(Cleanup),
}

/// The deletion of one segment's payloads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cleanup {
    pub run: RunKey,
    /// When the run closed. Any later span makes this stale.
    pub closed_at: u64,
    /// What is left to delete, once the run has given its folders up.
    pub folders: Option<Vec<String>>,
    pub step: Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// Look for the run's `keep` object. Another instance may be about to write it, or be trying again.
    FirstLook,
    SecondLook,
    /// None was there at this time.
    Delete {
        looked_at: u64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    pub task: Task,
    pub failures: u32,
}

#[derive(Default)]
pub struct Jobs {
    /// By when it is due, and in order of queueing.
    queued: BTreeMap<(u64, u64), Pending>,
    handed_out: BTreeMap<u64, Pending>,
    /// The revision to write under each record's key; a retry of an older one must not undo it.
    latest_records: HashMap<String, u32>,
    /// The records being written, each with any revision that waits for it, so that writes land in order.
    writing: HashMap<String, Option<Pending>>,
    record_bytes: usize,
    /// Each handing-out has a new id, so that a stale report is never taken for a fresh one.
    pub serial: u64,
}

impl From<Task> for Pending {
    fn from(task: Task) -> Self {
        Self { task, failures: 0 }
    }
}

impl Pending {
    /// How long to wait after the latest failure.
    pub fn back_off(&self) -> u64 {
        match self.task {
            Task::Keep(_) => KEEP_RETRY.0,
            _ => (FIRST_RETRY.0 << self.failures.saturating_sub(1).min(8)).min(LONGEST_RETRY.0),
        }
    }

    fn record_bytes(&self) -> usize {
        if let Task::Record { body, .. } = &self.task { body.len() } else { 0 }
    }
}

impl Jobs {
    pub fn len(&self) -> usize {
        self.queued.len() + self.handed_out.len()
    }

    /// `keep` objects have as much room again to themselves.
    pub fn has_room_for(&self, task: &Task) -> bool {
        match task {
            Task::Keep(_) => self.len() < 2 * MAX_JOBS,
            Task::Record { .. } => self.len() < MAX_JOBS && self.record_bytes < MAX_RECORD_BYTES,
            Task::Cleanup(_) => self.len() < MAX_JOBS,
        }
    }

    pub fn queue(&mut self, pending: Pending, due: u64) {
        if let Task::Record { key, revision, .. } = &pending.task {
            let latest = self.latest_records.entry(key.clone()).or_default();
            *latest = (*latest).max(*revision);
        }
        self.record_bytes += pending.record_bytes();
        self.serial = self.serial.wrapping_add(1);
        self.queued.insert((due, self.serial), pending);
    }

    pub fn next_due(&mut self, time: u64) -> Option<Pending> {
        let pending = self.queued.first_entry().filter(|entry| entry.key().0 <= time)?.remove();
        self.record_bytes -= pending.record_bytes();
        Some(pending)
    }

    pub fn count_due(&self, time: u64, at_most: usize) -> usize {
        self.queued.range(..=(time, u64::MAX)).take(at_most).count()
    }

    pub fn is_superseded(&self, task: &Task) -> bool {
        matches!(task, Task::Record { key, revision, .. } if self.latest_records.get(key) != Some(revision))
    }

    /// `None` for a record that must wait its turn; it is queued again when that comes.
    pub fn unless_held_back(&mut self, pending: Pending) -> Option<Pending> {
        let Task::Record { key, .. } = &pending.task else { return Some(pending) };
        let Some(next) = self.writing.get_mut(key) else { return Some(pending) };
        *next = Some(pending);
        None
    }

    pub fn hand_out(&mut self, pending: impl Into<Pending>) -> Job {
        let pending = pending.into();
        let (action, key, body) = match &pending.task {
            Task::Keep(run) => (Action::Put, run.keep_key(), format!("{}\n", run.trace)),
            Task::Record { key, body, .. } => {
                self.writing.insert(key.clone(), None);
                (Action::Put, key.clone(), body.clone())
            }
            Task::Cleanup(cleanup) => match (cleanup.step, cleanup.folders.as_deref()) {
                (Step::Delete { .. }, Some([.., folder])) => {
                    (Action::DeleteFolder, format!("{folder}/"), String::new())
                }
                _ => (Action::LookUp, cleanup.run.keep_key(), String::new()),
            },
        };
        self.serial = self.serial.wrapping_add(1);
        self.record_bytes += pending.record_bytes();
        self.handed_out.insert(self.serial, pending);
        Job { id: self.serial, action, key, body: body.into_bytes() }
    }

    pub fn take_reported(&mut self, id: u64) -> Option<Pending> {
        let pending = self.handed_out.remove(&id)?;
        if let Task::Record { key, .. } = &pending.task
            && let Some(Some(next)) = self.writing.remove(key)
        {
            self.queue(next, 0);
        }
        self.record_bytes -= pending.record_bytes();
        Some(pending)
    }

    /// Notes that a task will not be tried again.
    pub fn settle(&mut self, task: &Task) {
        if let Task::Record { key, .. } = task
            && !self.is_superseded(task)
        {
            self.latest_records.remove(key);
        }
    }

    /// Takes out the queued writes, however far off their next try.
    pub fn take_writes(&mut self) -> Vec<Pending> {
        let writes = self.queued.extract_if(.., |_, pending| !matches!(pending.task, Task::Cleanup(_)));
        let writes: Vec<_> = writes.map(|(_, pending)| pending).collect();
        self.record_bytes -= writes.iter().map(Pending::record_bytes).sum::<usize>();
        writes
    }

    pub fn all(&self) -> impl Iterator<Item = &Pending> {
        let all = self.handed_out.values().chain(self.queued.values()).chain(self.writing.values().flatten());
        all.filter(|pending| !self.is_superseded(&pending.task))
    }
}
