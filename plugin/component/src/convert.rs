//! Between the core's types and the generated ones.

use runfold_core as core;

use crate::wit;

pub fn all<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

fn range(range: std::ops::Range<usize>) -> wit::Range {
    wit::Range { offset: range.start as u32, length: range.len() as u32 }
}

impl From<wit::Host> for core::Host {
    fn from(wit::Host { seed, store_url, hashes_payloads }: wit::Host) -> Self {
        Self { seed, store_url, hashes_payloads }
    }
}

impl From<wit::Stored> for core::Stored {
    fn from(stored: wit::Stored) -> Self {
        Self { ok: stored.ok, digest: stored.digest.try_into().ok() }
    }
}

impl From<wit::JobResult> for core::JobResult {
    fn from(result: wit::JobResult) -> Self {
        match result {
            wit::JobResult::Done => Self::Done,
            wit::JobResult::Absent => Self::Absent,
            wit::JobResult::Failed => Self::Failed,
        }
    }
}

impl From<core::RulesInfo> for wit::RulesInfo {
    fn from(core::RulesInfo { version, hash, prices_version, plugin_version, hooks: on }: core::RulesInfo) -> Self {
        let mut hooks = wit::Hooks::empty();
        hooks.set(wit::Hooks::EXTRACT_PAYLOADS, on.extract_payloads);
        hooks.set(wit::Hooks::DERIVE_DIMENSIONS, on.derive_dimensions);
        hooks.set(wit::Hooks::TAG_ANOMALIES, on.tag_anomalies);
        Self { version, hash, prices_version, plugin_version, hooks }
    }
}

impl From<core::Problem> for wit::Problem {
    fn from(core::Problem { path, in_key, within, message, suggestion }: core::Problem) -> Self {
        Self { path, in_key, within: within.map(range), message, suggestion }
    }
}

impl From<core::Error> for wit::Error {
    fn from(core::Error { retryable, message }: core::Error) -> Self {
        Self { retryable, message }
    }
}

impl From<core::Payload> for wit::Payload {
    fn from(core::Payload { folder, body, digest }: core::Payload) -> Self {
        let body = match body {
            core::Body::InBatch(part) => wit::Body::InBatch(range(part)),
            core::Body::Inline(bytes) => wit::Body::Inline(bytes),
        };
        Self { folder, body, digest: digest.map(Vec::from).unwrap_or_default() }
    }
}

impl From<core::Job> for wit::Job {
    fn from(core::Job { id, action, key, body }: core::Job) -> Self {
        let action = match action {
            core::Action::Put => wit::Action::Put,
            core::Action::LookUp => wit::Action::LookUp,
            core::Action::DeleteFolder => wit::Action::DeleteFolder,
        };
        Self { id, action, key, body }
    }
}

impl From<core::Prepared> for wit::Prepared {
    fn from(core::Prepared { ticket, payloads, jobs }: core::Prepared) -> Self {
        Self { ticket, payloads: all(payloads), jobs: all(jobs) }
    }
}

impl From<core::Committed> for wit::Committed {
    fn from(core::Committed { batch, roots }: core::Committed) -> Self {
        Self {
            batch,
            roots: roots.into_iter().map(|root| wit::WaitingRoot { id: root.id, batch: root.batch }).collect(),
        }
    }
}

impl From<core::Delivery> for wit::Delivery {
    fn from(core::Delivery { partition, spans }: core::Delivery) -> Self {
        let spans = match spans {
            core::Spans::Root { id, totals } => wit::Spans::Root(wit::ReleasedRoot { id, totals }),
            core::Spans::Summary(batch) => wit::Spans::Summary(batch),
        };
        Self { partition, spans }
    }
}

impl From<core::Work> for wit::Work {
    fn from(core::Work { deliveries, jobs, records, more }: core::Work) -> Self {
        Self { deliveries: all(deliveries), jobs: all(jobs), records, more }
    }
}

impl From<core::Counter> for wit::Counter {
    fn from(core::Counter { name, label, label_value, value, gauge }: core::Counter) -> Self {
        Self { name: name.into(), label: label.into(), label_value, value, gauge }
    }
}
