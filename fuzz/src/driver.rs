//! The least host that `wit/plugin.wit` allows, over the native core.

use std::collections::HashMap;

use runfold_core::{Action, Engine, Error, Host, Job, JobResult, Spans, Stored, Work};

pub const SECOND: u64 = 1_000_000_000;

/// `finish` needs a few rounds for each page of work, and an input holds few pages.
const MAX_ROUNDS: usize = 10_000;

/// A whole run, with a model call, a tool call and content.
pub fn sample_batch() -> Vec<u8> {
    let lines = include_str!("../../testdata/cases/plain-run.jsonl").lines();
    lines.flat_map(|line| runfold_otlp_json::to_protobuf(line.as_bytes()).unwrap()).collect()
}

pub struct Driver {
    pub engine: Engine,
    pub now: u64,
    pub store_works: bool,
    /// The batches that have left.
    pub output: Vec<Vec<u8>>,
    pub waiting_roots: HashMap<u64, Vec<u8>>,
    /// What the store was asked for.
    pub keys: Vec<String>,
}

impl Default for Driver {
    fn default() -> Self {
        let engine = Engine::new(Host { seed: 1, store_url: "s3://traces".into(), hashes_payloads: false });
        Self {
            engine,
            now: SECOND,
            store_works: true,
            output: Vec::new(),
            waiting_roots: HashMap::new(),
            keys: Vec::new(),
        }
    }
}

impl Driver {
    pub fn process(&mut self, batch: &[u8]) -> Result<(), Error> {
        let prepared = self.engine.prepare(batch.to_vec(), b"", self.now)?;
        for payload in &prepared.payloads {
            self.keys.push(payload.folder.clone());
            assert!(!payload.body.bytes(batch).is_empty());
        }
        self.run(prepared.jobs);
        let stored = vec![Stored { ok: self.store_works, digest: None }; prepared.payloads.len()];
        let committed = self.engine.commit(prepared.ticket, &stored, self.now)?;
        self.waiting_roots.extend(committed.roots.into_iter().map(|root| (root.id, root.batch)));
        self.output.push(committed.batch.unwrap_or_else(|| batch.to_vec()));
        Ok(())
    }

    pub fn wait(&mut self, nanoseconds: u64) {
        self.now += nanoseconds;
        let work = self.engine.tick(self.now);
        self.perform(work);
    }

    pub fn finish(&mut self) {
        for _ in 0..MAX_ROUNDS {
            let work = self.engine.finish();
            let is_last = !work.more && work.deliveries.is_empty() && work.jobs.is_empty();
            self.perform(work);
            if is_last {
                return;
            }
        }
        panic!("finish never ends");
    }

    fn perform(&mut self, work: Work) {
        for delivery in work.deliveries {
            self.output.extend(match delivery.spans {
                Spans::Summary(batch) => Some(batch),
                // A damaged snapshot may hold totals that are none. The root then leaves as it is.
                Spans::Root { id, totals } => {
                    self.waiting_roots.remove(&id).map(|root| runfold_core::stamp(&root, &totals).unwrap_or(root))
                }
            });
        }
        self.run(work.jobs);
    }

    fn run(&mut self, jobs: Vec<Job>) {
        for job in jobs {
            let result = match job.action {
                _ if !self.store_works => JobResult::Failed,
                Action::LookUp => JobResult::Absent,
                Action::Put | Action::DeleteFolder => JobResult::Done,
            };
            self.engine.report(job.id, result, self.now);
            self.keys.push(job.key);
        }
    }
}
