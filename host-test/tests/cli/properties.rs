//! A sample of the core's seeded properties, through the built component in wasmtime.

use std::sync::LazyLock;

use runfold::plugin as wit;
use runfold_core as core;
use runfold_testkit::{Plugin, properties};

#[test]
fn order_batching_resends_and_snapshots_do_not_change_totals() {
    (1000..1005).for_each(properties::order_does_not_matter::<Component>);
    properties::recorded_order_does_not_matter::<Component>(1000);
}

#[test]
fn cost_deltas_add_up_however_late_spans_come() {
    (1000..1010).for_each(properties::cost_deltas_add_up::<Component>);
}

#[test]
fn every_span_comes_out_and_other_traffic_byte_for_byte() {
    (1000..1005).for_each(properties::every_span_comes_out::<Component>);
    (1000..1005).for_each(properties::other_traffic_is_untouched::<Component>);
}

#[test]
fn nothing_kept_is_lost_under_any_trouble() {
    assert!((1000..1015).map(properties::nothing_kept_is_lost::<Component>).sum::<usize>() > 0);
}

struct Component(wit::Instance);

impl Plugin for Component {
    fn start(core::Host { seed, store_url, hashes_payloads }: core::Host) -> Self {
        static BUILT_IN: LazyLock<wit::Plugin> = LazyLock::new(|| wit::Plugin::built_in().unwrap());
        Self(BUILT_IN.start(&wit::Host { seed, store_url, hashes_payloads }).unwrap())
    }

    fn configure(&mut self, rules: &str) {
        self.0.configure(rules).unwrap().unwrap();
    }

    fn crashed(&mut self, at: u64) {
        self.0.crashed(at).unwrap();
    }

    fn prepare(&mut self, batch: Vec<u8>, partition: &[u8], now: u64) -> Result<core::Prepared, core::Error> {
        let wit::Prepared { ticket, payloads, jobs } =
            self.0.prepare(&batch, partition, now).unwrap().map_err(error)?;
        let (payloads, jobs) = (payloads.into_iter().map(payload).collect(), jobs.into_iter().map(job).collect());
        Ok(core::Prepared { ticket, payloads, jobs })
    }

    fn commit(&mut self, ticket: u64, results: &[core::Stored], now: u64) -> Result<core::Committed, core::Error> {
        let stored =
            |result: &core::Stored| wit::Stored { ok: result.ok, digest: result.digest.map_or(vec![], Vec::from) };
        let results: Vec<_> = results.iter().map(stored).collect();
        let wit::Committed { batch, roots } = self.0.commit(ticket, &results, now).unwrap().map_err(error)?;
        let roots = roots.into_iter().map(|root| core::WaitingRoot { id: root.id, batch: root.batch }).collect();
        Ok(core::Committed { batch, roots })
    }

    fn abort(&mut self, ticket: u64, now: u64) {
        self.0.abort(ticket, now).unwrap();
    }

    fn tick(&mut self, now: u64) -> core::Work {
        work(self.0.tick(now).unwrap())
    }

    fn drain(&mut self, now: u64) -> core::Work {
        work(self.0.drain(now).unwrap())
    }

    fn finish(&mut self) -> core::Work {
        work(self.0.finish().unwrap())
    }

    fn stamp(&mut self, root: Vec<u8>, totals: &[u8]) -> Vec<u8> {
        self.0.stamp(root, totals).unwrap().unwrap()
    }

    fn report(&mut self, job: u64, result: core::JobResult, now: u64) {
        let result = match result {
            core::JobResult::Done => wit::JobResult::Done,
            core::JobResult::Absent => wit::JobResult::Absent,
            core::JobResult::Failed => wit::JobResult::Failed,
        };
        self.0.report(job, result, now).unwrap();
    }

    fn snapshot(&mut self) -> Vec<u8> {
        self.0.snapshot().unwrap()
    }

    fn restore(&mut self, snapshot: &[u8]) {
        self.0.restore(snapshot).unwrap().unwrap();
    }
}

fn error(wit::Error { retryable, message }: wit::Error) -> core::Error {
    core::Error { retryable, message }
}

fn payload(wit::Payload { folder, body, digest }: wit::Payload) -> core::Payload {
    let body = match body {
        wit::Body::InBatch(range) => core::Body::InBatch(range.offset as usize..(range.offset + range.length) as usize),
        wit::Body::Inline(bytes) => core::Body::Inline(bytes),
    };
    core::Payload { folder, body, digest: digest.try_into().ok() }
}

fn job(wit::Job { id, action, key, body }: wit::Job) -> core::Job {
    let action = match action {
        wit::Action::Put => core::Action::Put,
        wit::Action::LookUp => core::Action::LookUp,
        wit::Action::DeleteFolder => core::Action::DeleteFolder,
    };
    core::Job { id, action, key, body }
}

fn work(wit::Work { deliveries, jobs, records, more }: wit::Work) -> core::Work {
    let delivery = |wit::Delivery { partition, spans }| match spans {
        wit::Spans::Root(root) => {
            core::Delivery { partition, spans: core::Spans::Root { id: root.id, totals: root.totals } }
        }
        wit::Spans::Summary(batch) => core::Delivery { partition, spans: core::Spans::Summary(batch) },
    };
    let (deliveries, jobs) = (deliveries.into_iter().map(delivery).collect(), jobs.into_iter().map(job).collect());
    core::Work { deliveries, jobs, records, more }
}
