//! Drives one instance of the plugin with a store, as `wit/plugin.wit` asks of a host.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result};
use foldhash::HashMap;
use prost::bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::plugin::{Action, Body, Host, Instance, Job, JobResult, Payload, Plugin, RulesInfo, Spans, Stored, Work};
use crate::rules_file::RulesFile;
use crate::spool::{Place, Spool};
use crate::store::{Operation, Store};
use crate::text::Diagnostic;

/// Takes what leaves a session.
pub trait Sink {
    /// An OTLP request in protobuf.
    fn batch(&mut self, _batch: &[u8]) -> Result<()> {
        Ok(())
    }

    /// A run's record as JSON. [`crate::runs::Runs`] keeps the latest of each run.
    fn record(&mut self, _json: &str) -> Result<()> {
        Ok(())
    }
}

/// Takes nothing.
impl Sink for () {}

/// Keeps the batches.
impl Sink for Vec<Vec<u8>> {
    fn batch(&mut self, batch: &[u8]) -> Result<()> {
        self.push(batch.to_vec());
        Ok(())
    }
}

impl<A: Sink, B: Sink> Sink for (A, B) {
    fn batch(&mut self, batch: &[u8]) -> Result<()> {
        self.0.batch(batch).and_then(|()| self.1.batch(batch))
    }

    fn record(&mut self, json: &str) -> Result<()> {
        self.0.record(json).and_then(|()| self.1.record(json))
    }
}

/// Who computes the SHA-256 of payloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hashing {
    Host,
    Plugin,
}

/// The plugin would not take a request. The session goes on.
#[derive(Debug)]
pub struct Refusal {
    pub retryable: bool,
    pub message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

/// Times are nanoseconds since the Unix epoch.
pub struct Session {
    instance: Instance,
    store: Store,
    hashing: Hashing,
    /// Roots can hold content, and in an untimed replay all of them wait for the end.
    roots: Spool,
    waiting: BTreeMap<u64, Place>,
}

impl Session {
    /// Starts with the default rules.
    pub fn start(plugin: &Plugin, store: Store, seed: u64, hashing: Hashing) -> Result<Self> {
        let instance = start_instance(plugin, &store, seed, hashing)?;
        Ok(Self { instance, store, hashing, roots: Spool::default(), waiting: BTreeMap::new() })
    }

    /// Replaces the rules; `None` is the defaults. After an error the old ones are still in force.
    pub fn configure(&mut self, rules: Option<&RulesFile>) -> Result<RulesInfo> {
        self.instance.configure(rules.map_or("{}", RulesFile::json))?.map_err(|problems| match rules {
            Some(rules) => Diagnostic(rules.explain(&problems)).into(),
            None => anyhow::anyhow!("the plugin refuses its own default rules"),
        })
    }

    pub fn instance(&mut self) -> &mut Instance {
        &mut self.instance
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Passes one OTLP protobuf request through the plugin. An error is a [`Refusal`], a
    /// [`Trap`](crate::plugin::Trap) or the sink's.
    pub fn process(&mut self, request: Vec<u8>, now: u64, sink: &mut impl Sink) -> Result<()> {
        let prepared = self.instance.prepare(&request, &[], now)?.map_err(|error| self.refusal(error))?;
        let request = Bytes::from(request);
        self.run_jobs(prepared.jobs, now)?;
        let results = self.store_payloads(prepared.payloads, &request)?;
        let committed = self.instance.commit(prepared.ticket, &results, now)?.map_err(|error| self.refusal(error))?;
        for root in committed.roots {
            self.waiting.insert(root.id, self.roots.push(&root.batch)?);
        }
        match committed.batch.as_deref().unwrap_or(&request) {
            [] => Ok(()),
            batch => sink.batch(batch),
        }
    }

    /// Does what is due.
    pub fn tick(&mut self, now: u64, sink: &mut impl Sink) -> Result<()> {
        loop {
            let work = self.instance.tick(now)?;
            let more = work.more;
            self.perform(work, now, sink)?;
            if !more {
                return Ok(());
            }
        }
    }

    /// Acts as if all time had passed.
    pub fn finish(&mut self, now: u64, sink: &mut impl Sink) -> Result<()> {
        loop {
            let work = self.instance.finish()?;
            let last = !work.more && work.deliveries.is_empty() && work.jobs.is_empty();
            self.perform(work, now, sink)?;
            if last {
                return self.release_roots_as_they_are(sink);
            }
        }
    }

    /// Goes on after a trap, with a new instance and the default rules.
    pub fn restart(&mut self, plugin: &Plugin, seed: u64, now: u64, sink: &mut impl Sink) -> Result<()> {
        self.release_roots_as_they_are(sink)?;
        self.instance = start_instance(plugin, &self.store, seed, self.hashing)?;
        self.instance.crashed(now)
    }

    fn release_roots_as_they_are(&mut self, sink: &mut impl Sink) -> Result<()> {
        std::mem::take(&mut self.waiting).into_values().try_for_each(|place| sink.batch(&self.roots.read(place)?))
    }

    fn perform(&mut self, work: Work, now: u64, sink: &mut impl Sink) -> Result<()> {
        for delivery in work.deliveries {
            match delivery.spans {
                Spans::Summary(batch) => sink.batch(&batch)?,
                Spans::Root(root) => self.release_root(root.id, &root.totals, sink)?,
            }
        }
        work.records.iter().try_for_each(|json| sink.record(json))?;
        self.run_jobs(work.jobs, now)
    }

    fn release_root(&mut self, id: u64, totals: &[u8], sink: &mut impl Sink) -> Result<()> {
        let Some(&place) = self.waiting.get(&id) else { return Ok(()) };
        let stamped = self.instance.stamp(self.roots.read(place)?, totals)?.map_err(|error| self.refusal(error))?;
        self.waiting.remove(&id);
        if self.waiting.is_empty() {
            self.roots = Spool::default();
        }
        sink.batch(&stamped)
    }

    fn run_jobs(&mut self, jobs: Vec<Job>, now: u64) -> Result<()> {
        let to_operation = |job: Job| match job.action {
            Action::Put => (job.id, Operation::Put(job.key, job.body.into())),
            Action::LookUp => (job.id, Operation::LookUp(job.key)),
            Action::DeleteFolder => (job.id, Operation::DeleteFolder(job.key)),
        };
        let (ids, operations): (Vec<_>, Vec<_>) = jobs.into_iter().map(to_operation).unzip();
        let results = self.store.run(operations);
        ids.into_iter().zip(results).try_for_each(|(id, result)| self.instance.report(id, result, now))
    }

    fn store_payloads(&mut self, payloads: Vec<Payload>, request: &Bytes) -> Result<Vec<Stored>> {
        let mut uploads = Vec::new();
        let mut upload_of_key = HashMap::default();
        let mut pending = Vec::with_capacity(payloads.len());
        for payload in payloads {
            let body = body_bytes(payload.body, request)?;
            let (name, digest) = match self.hashing {
                Hashing::Plugin => (hex::encode(payload.digest), Vec::new()),
                Hashing::Host => {
                    let digest = Sha256::digest(&body);
                    (hex::encode(digest), digest.to_vec())
                }
            };
            let upload = *upload_of_key.entry(format!("{}/{name}.json", payload.folder)).or_insert_with_key(|key| {
                uploads.push(Operation::PutPayload(key.clone(), body));
                uploads.len() - 1
            });
            pending.push((upload, digest));
        }
        let results = self.store.run(uploads);
        Ok(pending
            .into_iter()
            .map(|(upload, digest)| Stored { ok: results[upload] == JobResult::Done, digest })
            .collect())
    }

    fn refusal(&self, error: crate::plugin::Error) -> Refusal {
        let message = match &self.store.failures().latest {
            Some(cause) if error.retryable => {
                format!("{}; the store {} failed: {cause}", error.message, self.store.url())
            }
            _ => error.message,
        };
        Refusal { retryable: error.retryable, message }
    }
}

fn start_instance(plugin: &Plugin, store: &Store, seed: u64, hashing: Hashing) -> Result<Instance> {
    plugin.start(&Host { seed, store_url: store.url().to_owned(), hashes_payloads: hashing == Hashing::Host })
}

fn body_bytes(body: Body, request: &Bytes) -> Result<Bytes> {
    match body {
        Body::Inline(bytes) => Ok(bytes.into()),
        Body::InBatch(range) => {
            let part = request.get(range.offset as usize..).and_then(|rest| rest.get(..range.length as usize));
            Ok(request.slice_ref(part.context("the plugin named a payload outside the request")?))
        }
    }
}
