//! Hands the host whatever is due, a page at a time.

use super::Engine;
use crate::api::{Instant, Work};
use crate::runs::{Run, Stage};

/// Keeps one answer, and the time that the host waits for it, small.
const PAGE: usize = 256;
const PAGE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Live,
    Draining,
    Finishing,
}

impl Engine {
    pub fn tick(&mut self, now: Instant) -> Work {
        let now = self.clock.advance(now);
        self.mode = Mode::Live;
        self.work_due_by(now)
    }

    pub fn finish(&mut self) -> Work {
        self.mode = Mode::Finishing;
        self.work_due_by(u64::MAX)
    }

    pub fn drain(&mut self, now: Instant) -> Work {
        self.clock.advance(now);
        let is_waiting = |key: &&_| self.runs.live(key).is_some_and(Run::has_waiting_root);
        let waiting: Vec<_> = self.runs.scheduled(Stage::Open).filter(is_waiting).copied().collect();
        let is_first_call = self.mode != Mode::Draining || !waiting.is_empty();
        for key in waiting {
            self.runs.take(&key).into_iter().for_each(|run| self.close(run));
        }
        self.mode = Mode::Draining;
        let mut work = self.outbox_page();
        // Once only, or a store that is down would keep the host from stopping.
        if is_first_call {
            for pending in self.jobs.take_writes() {
                work.jobs.extend(self.vetted(pending).map(|pending| self.jobs.hand_out(pending)));
            }
        }
        work
    }

    fn work_due_by(&mut self, time: u64) -> Work {
        // Grace first, so that the end of a long replay does not pile up closed runs.
        let due = |engine: &Self| {
            [Stage::InGrace, Stage::Open].into_iter().find_map(|stage| Some((stage, engine.runs.due_by(stage, time)?)))
        };
        let mut record_bytes = 0;
        // A deletion under way needs its run's mark, so those go on before more runs make marks.
        for _ in 0..PAGE.saturating_sub(self.jobs.count_due(time, PAGE)) {
            let Some((stage, key)) = due(self).filter(|_| record_bytes < PAGE_BYTES) else { break };
            let Some(run) = self.runs.take(&key) else { continue };
            if stage == Stage::Open {
                self.close(run);
                record_bytes += self.outbox.records.back().map_or(0, String::len);
            } else {
                self.retire(run);
            }
        }
        self.enforce_limits();

        let mut work = self.outbox_page();
        while work.jobs.len() < 2 * PAGE
            && let Some(pending) = self.jobs.next_due(time)
        {
            work.jobs.extend(self.vetted(pending).map(|pending| self.jobs.hand_out(pending)));
        }
        work.more |= due(self).is_some() || self.jobs.count_due(time, 1) > 0;
        work
    }

    fn outbox_page(&mut self) -> Work {
        let outbox = &mut self.outbox;
        let deliveries = outbox.deliveries.drain(..outbox.deliveries.len().min(PAGE)).collect();
        let records = outbox.records.drain(..outbox.records.len().min(PAGE)).collect();
        Work {
            deliveries,
            records,
            jobs: Vec::new(),
            more: !outbox.deliveries.is_empty() || !outbox.records.is_empty(),
        }
    }
}
