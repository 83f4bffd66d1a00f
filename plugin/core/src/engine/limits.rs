//! Keeps the table of runs within the rules' limits. Nothing here ever deletes a payload.

use super::Engine;
use crate::name::Name;
use crate::runs::{Run, Stage};

impl Engine {
    /// Makes the run `partial`, which keeps its payloads.
    pub(super) fn hit_limit(&mut self, run: &mut Run, limit: &'static str) {
        if run.limit_hit.is_none() {
            run.limit_hit = Some(Name::new(limit));
            run.retention.tagged = true;
            self.counters.count_limit(limit);
        }
    }

    pub(super) fn enforce_limits(&mut self) {
        while let Some(limit) = self.open_limit_exceeded() {
            let is_free = |key: &&_| self.runs.live(key).is_none_or(|run| run.open_tickets == 0);
            let next = self.runs.scheduled(Stage::Open).find(is_free).copied();
            let Some(mut run) = next.and_then(|key| self.runs.take(&key)) else { break };
            self.hit_limit(&mut run, limit);
            self.close(run);
        }

        let budget = u64::from(self.policy.rules.limits.closed_runs_mib) << 20;
        loop {
            let (in_grace, retired) = (self.runs.size(Stage::InGrace), self.runs.size(Stage::Retired));
            if in_grace + retired <= budget && retired <= budget / 8 {
                break;
            }
            let stage = if retired > 0 { Stage::Retired } else { Stage::InGrace };
            let Some(oldest) = self.runs.due_by(stage, u64::MAX) else { break };
            self.runs.forget(&oldest);
            if stage == Stage::InGrace {
                self.counters.count_limit("closed_runs_mib");
            }
        }
    }

    fn open_limit_exceeded(&self) -> Option<&'static str> {
        let limits = &self.policy.rules.limits;
        if self.runs.count(Stage::Open) > limits.open_runs.into() {
            Some("open_runs")
        } else {
            (self.runs.size(Stage::Open) > limits.open_spans.into()).then_some("open_spans")
        }
    }
}
