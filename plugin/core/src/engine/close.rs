//! Closes a run: works out its totals afresh, and sends them if they are news.

use super::Engine;
use super::jobs::Task;
use crate::anomalies::judge;
use crate::api::{Delivery, Spans};
use crate::derive::{Derived, derive, round_usd};
use crate::ids::{Digest, SpanId};
use crate::layout::timestamp;
use crate::name::Name;
use crate::output::{Summary, totals_attributes};
use crate::record::{self, PayloadsRecord, Reasons, Record, RunValues};
use crate::rules::PLUGIN_VERSION;
use crate::runs::{Retention, RootState, Run, Sent};

/// New totals, and where a summary of them would sit.
struct Revision {
    record: Record,
    sent: Sent,
    summary_parent: SpanId,
    summary_at: u64,
}

impl Engine {
    pub(super) fn close(&mut self, mut run: Box<Run>) {
        let waiting_root = match run.root {
            RootState::Waiting { id, .. } => Some(id),
            _ => None,
        };
        let mut totals = Vec::new();
        if run.is_run {
            if let Some(revision) = self.revise(&mut run, waiting_root.is_some()) {
                if self.policy.writes_totals() {
                    totals = totals_attributes(&revision.record.run, self.policy.hooks);
                }
                if waiting_root.is_none() && !totals.is_empty() {
                    self.send_summary(&run, &revision, &totals);
                }
                self.file(&mut run, revision);
            }
            self.keep_task(&mut run).into_iter().for_each(|task| self.queue(task));
        }
        if let Some(id) = waiting_root {
            run.root = RootState::Left;
            self.counters.waiting_roots = self.counters.waiting_roots.saturating_sub(1);
            self.deliver(&run, Spans::Root { id, totals });
        }
        run.active_at = self.clock.now();
        // An open ticket may yet meet a store failure, so the run stays open for it.
        run.open_since = (run.open_tickets > 0).then_some(run.active_at);
        self.put_back(run);
    }

    /// `None` when the totals are what was last sent, and no root waits for them.
    fn revise(&self, run: &mut Run, has_waiting_root: bool) -> Option<Revision> {
        let policy = &self.policy;
        let mut retention = run.retention.clone();
        let mut derived = derive(run, policy);
        let anomalies = judge(&mut derived, run, policy, &self.gaps);
        retention.tagged |= !anomalies.is_empty();
        let reason_to_keep = retention.reason_to_keep(run.key.trace, derived.tree.hangs_from_root(), policy);
        retention.promised |= reason_to_keep.is_some();

        let news = (&derived.totals, retention.promised, retention.deleted && retention.tagged);
        let fingerprint = Digest::of(&serde_json::to_vec(&news).unwrap_or_default());
        let last = run.sent.as_deref();
        let is_news = has_waiting_root || last.is_none_or(|last| last.fingerprint != fingerprint);
        let revision = is_news.then(|| {
            let sent = Sent {
                revision: last.map_or(0, |last| last.revision.saturating_add(1)),
                fingerprint,
                cost_usd: derived.totals.cost_usd,
                started: last.map_or(derived.start, |last| last.started),
                anomalies: anomalies.keys().map(|name| Name::new(name)).collect(),
                unpriced_calls: derived.unpriced_calls,
                late_anomaly: retention.deleted && retention.tagged,
            };
            let why = Reasons {
                outcome: derived.outcome_reason.clone(),
                anomalies,
                retention: reason_to_keep.unwrap_or_else(|| Retention::reason_to_delete(policy)),
                cost: derived.cost_gap.clone(),
            };
            let record = Record {
                format: record::FORMAT,
                trace_id: run.key.trace.to_string(),
                partition: run.key.partition.folder(),
                first_segment: retention.first_segment.to_string(),
                started_at: timestamp(derived.start),
                totals_on: if has_waiting_root { "root" } else { "summary" },
                run: self.values(&derived, &retention, &sent, last),
                why,
                calls: derived.call_records(),
                tools: derived.tool_records(),
                payloads: PayloadsRecord {
                    folders: retention.folders(&run.key),
                    count: retention.payload_count,
                    bytes: retention.payload_bytes,
                },
            };
            Revision { record, sent, summary_parent: derived.topmost(), summary_at: derived.end }
        });
        run.retention = retention;
        revision
    }

    fn values(&self, derived: &Derived<'_>, retention: &Retention, sent: &Sent, last: Option<&Sent>) -> RunValues {
        RunValues {
            totals: derived.totals.clone(),
            cost_delta_usd: round_usd(sent.cost_usd - last.map_or(0.0, |last| last.cost_usd)),
            payloads_kept: retention.promised && !retention.deleted,
            late_anomaly: sent.late_anomaly,
            revision: sent.revision,
            segment: retention.segment.to_string(),
            rules_version: self.policy.rules.version.clone(),
            rules_hash: self.policy.hash.clone(),
            prices_version: self.policy.prices.version().into(),
            plugin_version: PLUGIN_VERSION,
        }
    }

    fn send_summary(&mut self, run: &Run, revision: &Revision, totals: &[u8]) {
        let summary = Summary {
            trace: run.key.trace,
            parent: revision.summary_parent,
            at: revision.summary_at,
            segment: run.retention.segment,
            revision: revision.sent.revision,
            resource: &run.resource,
        };
        self.counters.summaries += 1;
        self.deliver(run, Spans::Summary(summary.batch(totals)));
    }

    fn deliver(&mut self, run: &Run, spans: Spans) {
        self.outbox.deliveries.push_back(Delivery { partition: run.partition.to_vec(), spans });
    }

    /// Counts what is new in a revision, and sends its record to the host and the store.
    fn file(&mut self, run: &mut Run, Revision { record, sent, .. }: Revision) {
        let last = run.sent.as_deref();
        if last.is_none() {
            self.counters.count_run(record.run.totals.outcome);
        }
        let new_anomalies = sent.anomalies.iter().filter(|name| last.is_none_or(|last| !last.anomalies.contains(name)));
        new_anomalies.for_each(|name| self.counters.count_anomaly(name));
        self.counters.unpriced_calls +=
            u64::from(sent.unpriced_calls.saturating_sub(last.map_or(0, |last| last.unpriced_calls)));
        self.counters.late_anomalies += u64::from(sent.late_anomaly && last.is_none_or(|last| !last.late_anomaly));

        let json = serde_json::to_string(&record).unwrap_or_default();
        if self.policy.hooks.derive_dimensions {
            let key = run.key.record_key(sent.started, run.retention.segment);
            self.queue(Task::Record { key, revision: sent.revision, body: json.clone() });
        }
        self.outbox.records.push_back(json);
        run.sent = Some(Box::new(sent));
    }
}
