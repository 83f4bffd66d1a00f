//! A host as `wit/plugin.wit` describes one, with every step in the test's hands.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use runfold_core::{Action, Engine, Error, Host, Job, Prepared, Spans, Stored, Work, payload_key};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{EPOCH, Plugin, SECOND, STORE_URL, Span, Store, batch, spans_of};

pub struct SimulatedHost<P = Engine> {
    pub plugin: P,
    pub store: Store,
    pub now: u64,
    /// Goes with each batch that is sent.
    pub partition: Vec<u8>,
    /// Every batch that was passed on, with its partition.
    pub sent_on: Vec<(Vec<u8>, Vec<u8>)>,
    pub records: Vec<Value>,
    /// While this is set, deletions wait in `slow_jobs`.
    pub deletes_slowly: bool,
    pub slow_jobs: Vec<Job>,
    /// Each folder that the plugin asked to have deleted, and when.
    pub deletions: Vec<(String, u64)>,
    pub waiting: BTreeMap<u64, (Vec<u8>, Vec<u8>)>,
    rules: String,
}

/// A batch between `prepare` and `commit`.
pub struct Open {
    batch: Vec<u8>,
    partition: Vec<u8>,
    prepared: Prepared,
}

impl SimulatedHost {
    /// On the core, with a store of its own.
    pub fn new(rules: Value) -> Self {
        Self::on(Store::default(), &rules)
    }

    /// A counter's value; `label_value` is empty for one without a label.
    pub fn counter(&self, name: &str, label_value: &str) -> u64 {
        let mut counters = self.plugin.counters().into_iter();
        counters.find(|counter| counter.name == name && counter.label_value == label_value).map_or(0, |c| c.value)
    }
}

impl<P: Plugin> SimulatedHost<P> {
    pub fn on(store: Store, rules: &Value) -> Self {
        let rules = rules.to_string();
        Self {
            plugin: Self::start(&rules),
            store,
            now: EPOCH,
            partition: Vec::new(),
            sent_on: Vec::new(),
            records: Vec::new(),
            deletes_slowly: false,
            slow_jobs: Vec::new(),
            deletions: Vec::new(),
            waiting: BTreeMap::new(),
            rules,
        }
    }

    /// Every other instance hashes for itself. Nothing but segment tokens depends on the seed.
    fn start(rules: &str) -> P {
        static STARTS: AtomicU64 = AtomicU64::new(0);
        let seed = STARTS.fetch_add(1, Ordering::Relaxed);
        let mut plugin = P::start(Host { seed, store_url: STORE_URL.into(), hashes_payloads: seed.is_multiple_of(2) });
        plugin.configure(rules);
        plugin
    }

    pub fn configure(&mut self, rules: &Value) {
        self.rules = rules.to_string();
        self.plugin.configure(&self.rules);
    }

    #[track_caller]
    pub fn send<'a>(&mut self, spans: impl IntoIterator<Item = &'a Span>) -> &mut Self {
        self.send_batch(batch(spans)).expect("the batch is accepted");
        self
    }

    pub fn send_batch(&mut self, batch: Vec<u8>) -> Result<(), Error> {
        let open = self.prepare(batch)?;
        self.commit(open)
    }

    pub fn prepare(&mut self, batch: Vec<u8>) -> Result<Open, Error> {
        let mut prepared = self.plugin.prepare(batch.clone(), &self.partition, self.now)?;
        std::mem::take(&mut prepared.jobs).into_iter().for_each(|job| self.run_job(job));
        Ok(Open { batch, partition: self.partition.clone(), prepared })
    }

    pub fn commit(&mut self, open: Open) -> Result<(), Error> {
        let results = self.store_payloads(&open);
        let committed = self.plugin.commit(open.prepared.ticket, &results, self.now)?;
        self.waiting.extend(committed.roots.into_iter().map(|root| (root.id, (open.partition.clone(), root.batch))));
        self.sent_on.push((open.partition, committed.batch.unwrap_or(open.batch)));
        Ok(())
    }

    pub fn abort(&mut self, open: Open) {
        self.store_payloads(&open);
        self.plugin.abort(open.prepared.ticket, self.now);
    }

    fn store_payloads(&self, open: &Open) -> Vec<Stored> {
        let stored = open.prepared.payloads.iter().map(|payload| {
            let body = payload.body.bytes(&open.batch);
            let digest = Sha256::digest(body).into();
            assert!(payload.digest.is_none_or(|own| own == digest), "the plugin's digest is the body's");
            let ok = self.store.put(&payload_key(&payload.folder, &digest), body);
            Stored { ok, digest: payload.digest.is_none().then_some(digest) }
        });
        stored.collect()
    }

    /// Lets time pass, with a tick every second.
    pub fn wait(&mut self, seconds: u64) -> &mut Self {
        for _ in 0..seconds {
            self.now += SECOND;
            self.repeat(P::tick);
        }
        self
    }

    pub fn drain(&mut self) -> &mut Self {
        self.repeat(P::drain);
        self
    }

    pub fn finish(&mut self) -> &mut Self {
        self.deletes_slowly = false;
        self.run_slow_jobs();
        self.repeat(|plugin, _| plugin.finish());
        self
    }

    fn repeat(&mut self, call: impl Fn(&mut P, u64) -> Work) {
        loop {
            let Work { deliveries, jobs, records, more } = call(&mut self.plugin, self.now);
            self.records.extend(records.iter().map(|json| serde_json::from_str::<Value>(json).expect("it is JSON")));
            let is_done = deliveries.is_empty() && jobs.is_empty() && !more;
            for delivery in deliveries {
                let batch = match delivery.spans {
                    Spans::Summary(batch) => Some(batch),
                    Spans::Root { id, totals } => {
                        self.waiting.remove(&id).map(|(_, root)| self.plugin.stamp(root, &totals))
                    }
                };
                self.sent_on.extend(batch.map(|batch| (delivery.partition, batch)));
            }
            jobs.into_iter().for_each(|job| self.run_job(job));
            if is_done {
                return;
            }
        }
    }

    fn run_job(&mut self, job: Job) {
        if job.action == Action::DeleteFolder {
            self.deletions.push((job.key.clone(), self.now));
            if self.deletes_slowly {
                return self.slow_jobs.push(job);
            }
        }
        self.plugin.report(job.id, self.store.run(&job), self.now);
    }

    /// Some may date from an earlier instance, which is told all the same.
    pub fn run_slow_jobs(&mut self) {
        for job in std::mem::take(&mut self.slow_jobs) {
            self.plugin.report(job.id, self.store.run(&job), self.now);
        }
    }

    /// Moves the state to a new instance, and goes on holding the waiting roots.
    pub fn swap(&mut self) -> &mut Self {
        let snapshot = self.plugin.snapshot();
        self.plugin = Self::start(&self.rules);
        self.plugin.restore(&snapshot);
        self
    }

    /// Loses the instance, as a trap does. Deletions under way still take effect.
    pub fn crash(&mut self) -> &mut Self {
        self.sent_on.extend(std::mem::take(&mut self.waiting).into_values());
        std::mem::take(&mut self.slow_jobs).iter().for_each(|job| _ = self.store.run(job));
        self.plugin = Self::start(&self.rules);
        self.plugin.crashed(self.now);
        self
    }

    /// Every span that was passed on, in order.
    pub fn spans(&self) -> Vec<Span> {
        self.sent_on.iter().flat_map(|(_, batch)| spans_of(batch)).collect()
    }

    /// The first copy of a span to be passed on.
    #[track_caller]
    pub fn span(&self, id: u64) -> Span {
        self.spans().into_iter().find(|span| span.id() == id).expect("the span was passed on")
    }

    /// Every span with totals, in order.
    pub fn revisions(&self) -> Vec<Span> {
        self.spans().into_iter().filter(|span| !span.run("revision").is_null()).collect()
    }

    /// The span with the latest totals.
    #[track_caller]
    pub fn totals(&self) -> Span {
        self.revisions().pop().expect("a span has totals")
    }
}
