//! The interface as a trait, so that one test runs on the core and on the built component.

use runfold_core::{Committed, Engine, Error, Host, JobResult, Prepared, Stored, Work};

/// `wit/plugin.wit` says what each call does. What no test expects to fail panics.
pub trait Plugin {
    fn start(host: Host) -> Self;
    fn configure(&mut self, rules: &str);
    fn crashed(&mut self, at: u64);
    fn prepare(&mut self, batch: Vec<u8>, partition: &[u8], now: u64) -> Result<Prepared, Error>;
    fn commit(&mut self, ticket: u64, results: &[Stored], now: u64) -> Result<Committed, Error>;
    fn abort(&mut self, ticket: u64, now: u64);
    fn tick(&mut self, now: u64) -> Work;
    fn drain(&mut self, now: u64) -> Work;
    fn finish(&mut self) -> Work;
    fn stamp(&mut self, root: Vec<u8>, totals: &[u8]) -> Vec<u8>;
    fn report(&mut self, job: u64, result: JobResult, now: u64);
    fn snapshot(&mut self) -> Vec<u8>;
    fn restore(&mut self, snapshot: &[u8]);
}

impl Plugin for Engine {
    fn start(host: Host) -> Self {
        Self::new(host)
    }

    fn configure(&mut self, rules: &str) {
        self.configure(rules).expect("the rules are sound");
    }

    fn crashed(&mut self, at: u64) {
        self.crashed(at);
    }

    fn prepare(&mut self, batch: Vec<u8>, partition: &[u8], now: u64) -> Result<Prepared, Error> {
        self.prepare(batch, partition, now)
    }

    fn commit(&mut self, ticket: u64, results: &[Stored], now: u64) -> Result<Committed, Error> {
        self.commit(ticket, results, now)
    }

    fn abort(&mut self, ticket: u64, now: u64) {
        self.abort(ticket, now);
    }

    fn tick(&mut self, now: u64) -> Work {
        self.tick(now)
    }

    fn drain(&mut self, now: u64) -> Work {
        self.drain(now)
    }

    fn finish(&mut self) -> Work {
        self.finish()
    }

    fn stamp(&mut self, root: Vec<u8>, totals: &[u8]) -> Vec<u8> {
        runfold_core::stamp(&root, totals).expect("a waiting root is a batch")
    }

    fn report(&mut self, job: u64, result: JobResult, now: u64) {
        self.report(job, result, now);
    }

    fn snapshot(&mut self) -> Vec<u8> {
        Self::snapshot(self)
    }

    fn restore(&mut self, snapshot: &[u8]) {
        self.restore(snapshot).expect("the snapshot is sound");
    }
}
