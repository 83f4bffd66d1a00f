//! Whether a segment's payloads may be deleted. Every doubt ends in keeping them.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::ids::TraceId;
use crate::layout::{Month, RunKey, Segment};
use crate::record::Reason;
use crate::rules::Policy;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retention {
    pub segment: Segment,
    /// The segment before any deletion.
    pub first_segment: Segment,
    /// The months in which the segment has a folder.
    months: Vec<Month>,
    pub payload_count: u64,
    pub payload_bytes: u64,
    /// An anomaly showed at some point, if only for a while.
    pub tagged: bool,
    pub keep_object_asked: bool,
    pub store_failed: bool,
    /// Another instance, or an earlier segment, wrote the run's `keep` object.
    pub keep_object_found: bool,
    /// Totals went out that said `payloads_kept`, or would have.
    pub promised: bool,
    /// An earlier segment's payloads were given up for deletion.
    pub deleted: bool,
}

impl Retention {
    pub fn new(segment: Segment) -> Self {
        Self {
            segment,
            first_segment: segment,
            months: Vec::new(),
            payload_count: 0,
            payload_bytes: 0,
            tagged: false,
            keep_object_asked: false,
            store_failed: false,
            keep_object_found: false,
            promised: false,
            deleted: false,
        }
    }

    /// The folder for the payloads of a span that started at `start`.
    pub fn folder_for(&mut self, key: &RunKey, start: u64) -> String {
        let month = Month::of(start);
        if !self.months.contains(&month) {
            self.months.push(month);
        }
        key.payload_folder(month, self.segment)
    }

    pub fn count_payload(&mut self, bytes: usize) {
        self.payload_count = self.payload_count.saturating_add(1);
        self.payload_bytes = self.payload_bytes.saturating_add(bytes as u64);
    }

    pub fn discount_payload(&mut self, bytes: usize) {
        self.payload_count = self.payload_count.saturating_sub(1);
        self.payload_bytes = self.payload_bytes.saturating_sub(bytes as u64);
    }

    pub fn has_folders(&self) -> bool {
        !self.months.is_empty()
    }

    pub fn folders(&self, key: &RunKey) -> Vec<String> {
        self.months.iter().map(|&month| key.payload_folder(month, self.segment)).collect()
    }

    /// Gives the segment's folders up. Later payloads go where a slow deletion cannot reach them.
    pub fn give_up(&mut self, next: Segment) {
        self.deleted = true;
        self.segment = next;
        self.months.clear();
    }

    /// Why the segment's payloads stay; `None` if they go once grace has passed.
    pub fn reason_to_keep(&self, trace: TraceId, hangs_from_root: bool, policy: &Policy) -> Option<Reason> {
        let built_in = |detail: &str| Some(Reason::built_in(detail));
        if self.tagged {
            built_in("the run was tagged anomalous")
        } else if self.keep_object_found {
            built_in("another segment of the run was tagged anomalous")
        } else if self.store_failed {
            built_in("the store failed on one of the run's payloads")
        } else if !hangs_from_root {
            built_in("the run's root was not seen, or a span does not lead to it")
        } else if !policy.hooks.extract_payloads {
            Some(Reason::of_rule("hooks", "extract_payloads is off"))
        } else if is_sampled(trace, policy.rules.payloads.keep_percent) {
            Some(sampling(policy, "within"))
        } else if self.promised {
            built_in("an earlier revision said that the payloads are kept")
        } else {
            None
        }
    }

    pub fn reason_to_delete(policy: &Policy) -> Reason {
        sampling(policy, "outside")
    }
}

fn sampling(policy: &Policy, side: &str) -> Reason {
    Reason::of_rule(
        "payloads.keep_percent",
        format!("a normal run {side} the {}% kept", policy.rules.payloads.keep_percent),
    )
}

/// Every instance and every release must agree on this, and a higher percentage keeps a superset.
fn is_sampled(trace: TraceId, percent: f64) -> bool {
    ((xxh3_64(&trace.0) % 100_000_000) as f64) < percent * 1e6
}
