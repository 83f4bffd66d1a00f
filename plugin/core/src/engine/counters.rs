//! What the plugin has done, for the host's metrics.

use std::collections::BTreeMap;

use super::Engine;
use crate::api::Counter;
use crate::facts::Outcome;
use crate::runs::Stage;

/// Rules can name new anomalies at every reload; past this many the rest count as `other`.
const MAX_ANOMALY_NAMES: usize = 1024;

#[derive(Default)]
pub struct Counters {
    pub spans: u64,
    pub agent_spans: u64,
    pub resent_spans: u64,
    pub summaries: u64,
    pub payloads_moved: u64,
    pub bytes_moved: u64,
    pub store_errors: u64,
    pub unpriced_calls: u64,
    pub segments_deleted: u64,
    pub segments_spared: u64,
    pub late_anomalies: u64,
    pub waiting_roots: u64,
    runs: [u64; Outcome::ALL.len()],
    anomalies: BTreeMap<String, u64>,
    limits_hit: BTreeMap<&'static str, u64>,
}

impl Counters {
    pub fn count_run(&mut self, outcome: Outcome) {
        self.runs[outcome as usize] += 1;
    }

    pub fn count_anomaly(&mut self, name: &str) {
        let has_room = self.anomalies.len() < MAX_ANOMALY_NAMES || self.anomalies.contains_key(name);
        *self.anomalies.entry(if has_room { name } else { "other" }.into()).or_default() += 1;
    }

    pub fn count_limit(&mut self, limit: &'static str) {
        *self.limits_hit.entry(limit).or_default() += 1;
    }
}

impl Engine {
    pub fn counters(&self) -> Vec<Counter> {
        let counters = &self.counters;
        let labelled = |name, label, label_value: &str, value| Counter {
            name,
            label,
            label_value: label_value.into(),
            value,
            gauge: false,
        };
        let totals = [
            ("spans", counters.spans),
            ("agent_spans", counters.agent_spans),
            ("resent_spans", counters.resent_spans),
            ("summaries", counters.summaries),
            ("payloads_moved", counters.payloads_moved),
            ("bytes_moved", counters.bytes_moved),
            ("store_errors", counters.store_errors),
            ("unpriced_calls", counters.unpriced_calls),
            ("segments_deleted", counters.segments_deleted),
            ("segments_spared", counters.segments_spared),
            ("late_anomalies", counters.late_anomalies),
        ];
        let gauges = [
            ("open_runs", self.runs.count(Stage::Open)),
            ("runs_in_grace", self.runs.count(Stage::InGrace)),
            ("waiting_roots", counters.waiting_roots),
            ("open_tickets", self.tickets.len() as u64),
            ("pending_jobs", self.jobs.len() as u64),
        ];
        (Outcome::ALL
            .iter()
            .map(|&outcome| labelled("runs", "outcome", outcome.as_str(), counters.runs[outcome as usize])))
        .chain(counters.anomalies.iter().map(|(name, &count)| labelled("anomalies", "anomaly", name, count)))
        .chain(counters.limits_hit.iter().map(|(limit, &count)| labelled("limits_hit", "limit", limit, count)))
        .chain(totals.map(|(name, value)| labelled(name, "", "", value)))
        .chain(gauges.map(|(name, value)| Counter { gauge: true, ..labelled(name, "", "", value) }))
        .collect()
    }
}
