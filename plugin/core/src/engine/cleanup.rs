//! Retention's store work: `keep` objects, and the deletion of what need not be kept.

use super::Engine;
use super::jobs::{Cleanup, Pending, Step, Task};
use super::tick::Mode;
use crate::api::{Instant, JobResult};
use crate::rules::Period;
use crate::runs::Run;

/// How long another instance gets to write its `keep` object after a look has shown the store to work.
const SECOND_LOOK_AFTER: Period = Period::seconds(5);
/// A look for the `keep` object is good for this long.
const LOOK_LASTS: Period = Period::seconds(30);

impl Engine {
    /// The write of the run's `keep` object, the first time that it is needed.
    pub(super) fn keep_task(&mut self, run: &mut Run) -> Option<Task> {
        let task = Task::Keep(run.key);
        let matters = self.policy.hooks.extract_payloads || run.retention.payload_count > 0;
        if !run.retention.tagged || run.retention.keep_object_asked || !matters {
            return None;
        }
        if !self.jobs.has_room_for(&task) {
            self.counters.count_limit("pending_jobs");
            return None;
        }
        run.retention.keep_object_asked = true;
        Some(task)
    }

    pub(super) fn queue(&mut self, task: Task) {
        if self.jobs.has_room_for(&task) {
            self.jobs.queue(task.into(), self.clock.now());
        } else {
            self.counters.count_limit("pending_jobs");
        }
    }

    /// The run's grace has passed.
    pub(super) fn retire(&mut self, mut run: Box<Run>) {
        run.retired = true;
        if run.is_run && !run.retention.promised && self.is_still_deletable(&mut run) && run.retention.has_folders() {
            self.queue(Task::Cleanup(Cleanup {
                run: run.key,
                closed_at: run.active_at,
                folders: None,
                step: Step::FirstLook,
            }));
        }
        self.put_back(run);
    }

    /// If something has spoken for keeping since the run closed, it opens again to say so.
    fn is_still_deletable(&self, run: &mut Run) -> bool {
        let is_deletable = run.retention.reason_to_keep(run.key.trace, true, &self.policy).is_none();
        if !is_deletable {
            run.touch(self.clock.now());
        }
        is_deletable
    }

    /// Checks a job once more just before the host gets it. `None` if it is no longer wanted.
    pub(super) fn vetted(&mut self, mut pending: Pending) -> Option<Pending> {
        if let Task::Cleanup(cleanup) = &mut pending.task
            && let Step::Delete { looked_at } = cleanup.step
        {
            if self.clock.now().saturating_sub(looked_at) > LOOK_LASTS.0 {
                cleanup.step = Step::FirstLook;
            }
            let run = self.runs.take(&cleanup.run);
            let is_tagged = run.as_ref().is_some_and(|run| run.retention.tagged);
            run.into_iter().for_each(|run| self.put_back(run));
            if is_tagged {
                return None;
            }
        }
        if self.jobs.is_superseded(&pending.task) { None } else { self.jobs.unless_held_back(pending) }
    }

    pub fn report(&mut self, job: u64, result: JobResult, now: Instant) {
        let now = self.clock.advance(now);
        let Some(mut pending) = self.jobs.take_reported(job) else { return };
        let wait = match (&mut pending.task, result) {
            (Task::Keep(_) | Task::Record { .. }, JobResult::Done) => None,
            (Task::Cleanup(cleanup), JobResult::Done | JobResult::Absent) => {
                self.advance(cleanup, result, pending.failures > 0)
            }
            (task, _) => {
                if let Task::Cleanup(cleanup) = task {
                    cleanup.step = Step::FirstLook;
                }
                self.counters.store_errors += 1;
                pending.failures = pending.failures.saturating_add(1);
                (self.mode != Mode::Finishing && !self.jobs.is_superseded(&pending.task)).then(|| pending.back_off())
            }
        };
        match wait {
            Some(wait) => self.jobs.queue(pending, now.saturating_add(wait)),
            None => self.jobs.settle(&pending.task),
        }
    }

    /// Takes a deletion one step on. Returns the wait until the next; `None` if there is none.
    fn advance(&mut self, cleanup: &mut Cleanup, result: JobResult, has_failed: bool) -> Option<u64> {
        match (cleanup.step, result) {
            (Step::Delete { .. }, _) => {
                let folders = cleanup.folders.as_mut()?;
                folders.pop();
                self.counters.segments_deleted += u64::from(folders.is_empty());
                (!folders.is_empty()).then_some(0)
            }
            (Step::FirstLook, JobResult::Absent) => {
                cleanup.step = Step::SecondLook;
                let in_proportion = if has_failed { u64::MAX } else { self.policy.rules.runs.grace.0 / 4 };
                Some(SECOND_LOOK_AFTER.0.min(in_proportion))
            }
            (_, JobResult::Absent) => {
                if cleanup.folders.is_none() {
                    cleanup.folders = Some(self.take_folders(cleanup)?);
                }
                cleanup.step = Step::Delete { looked_at: self.clock.now() };
                Some(0)
            }
            _ => {
                let mut run = self.runs.take(&cleanup.run)?;
                run.retention.keep_object_found = true;
                self.counters.segments_spared += 1;
                run.touch(self.clock.now());
                self.put_back(run);
                None
            }
        }
    }

    /// Has the run give up its folders, if nothing has happened to it since it closed.
    fn take_folders(&mut self, cleanup: &Cleanup) -> Option<Vec<String>> {
        let mut run = self.runs.take(&cleanup.run)?;
        let is_untouched = run.retired && run.active_at == cleanup.closed_at && run.retention.has_folders();
        let folders = (is_untouched && self.is_still_deletable(&mut run)).then(|| {
            let folders = run.retention.folders(&run.key);
            run.retention.give_up(self.new_segment(&[&run.retention.segment.0.to_le_bytes()]));
            folders
        });
        self.put_back(run);
        folders
    }
}
