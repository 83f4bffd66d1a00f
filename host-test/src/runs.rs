//! The latest record of each run. Records wait in a spool; memory holds only their index.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::record::Record;
use crate::session::Sink;
use crate::spool::{Place, Spool};

/// A trace id, and which run of that trace. There is a second when the plugin had forgotten the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunId([u8; 16], u32);

#[derive(Default)]
pub struct Runs {
    spool: RefCell<Spool>,
    entries: BTreeMap<RunId, Entry>,
}

struct Entry {
    started: SystemTime,
    segment_hash: u64,
    place: Place,
}

/// The part of a record that says which run it is.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Heading {
    trace_id: String,
    started_at: String,
    run: Revision,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Revision {
    revision: u32,
    segment: String,
}

impl Runs {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// In order of start.
    pub fn ids(&self) -> Vec<RunId> {
        let mut ids: Vec<_> = self.entries.keys().copied().collect();
        ids.sort_by_cached_key(|id| self.entries[id].started);
        ids
    }

    /// A record exactly as the plugin wrote it.
    pub fn json(&self, id: RunId) -> Result<Option<String>> {
        self.entries.get(&id).map(|entry| self.read(entry)).transpose()
    }

    pub fn contains(&self, id: RunId) -> bool {
        self.entries.contains_key(&id)
    }

    /// Every record exactly as the plugin wrote it, in order of start.
    pub fn jsons(&self) -> impl Iterator<Item = Result<String>> {
        self.ids().into_iter().map(|id| self.read(&self.entries[&id]))
    }

    /// In order of start.
    pub fn records(&self) -> impl Iterator<Item = Result<Record>> {
        self.jsons().map(|json| Record::parse(&json?))
    }

    fn read(&self, entry: &Entry) -> Result<String> {
        Ok(String::from_utf8(self.spool.borrow_mut().read(entry.place)?)?)
    }
}

impl Sink for Runs {
    fn record(&mut self, json: &str) -> Result<()> {
        let heading: Heading = serde_json::from_str(json).context("cannot read the plugin's record of a run")?;
        let mut trace = [0; 16];
        hex::decode_to_slice(&heading.trace_id, &mut trace).context("a run's record has no trace id")?;
        let segment_hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&heading.run.segment);
        let id = match self.entries.range(RunId(trace, 0)..=RunId(trace, u32::MAX)).next_back() {
            Some((&id, latest)) if heading.run.revision > 0 || latest.segment_hash == segment_hash => id,
            Some((id, _)) => RunId(trace, id.1 + 1),
            None => RunId(trace, 0),
        };
        let started = humantime::parse_rfc3339(&heading.started_at).unwrap_or(UNIX_EPOCH);
        self.entries.insert(id, Entry { started, segment_hash, place: self.spool.get_mut().push(json.as_bytes())? });
        Ok(())
    }
}
