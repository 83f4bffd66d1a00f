//! The filter's own calls to the store and the upstream, a bounded number at a time.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use runfold_core::{Action, Body, Instant, Job, JobResult};

use super::envoy;
use super::stats::Trouble;
use super::vm::Vm;
use crate::framing::Protocol;
use crate::http::Answer;
use crate::outbox::{Address, Load};
use crate::s3::{self, Page};
use crate::upstream::{self, Verdict};

/// Past its time-out by this much, a call will never be answered: Envoy has dropped its context.
const OVERDUE: Duration = Duration::from_secs(30);

/// S3 fails now and then by design. The core retries jobs, but an upload has only its request's time.
const UPLOAD_TRIES: u8 = 3;

/// Each kind of call has its own share, so that none starves another.
#[derive(Clone, Copy)]
enum Lane {
    Requests,
    Jobs,
    Outbox,
}

/// How many calls at once, in the order of [`Lane`].
const WIDTHS: [usize; 3] = [64, 32, 8];

pub enum Task {
    Upload {
        ticket: u64,
        upload: usize,
        key: String,
        body: Body,
        tries: u8,
    },
    /// A job's first call. A ticket is that of the request that waits for it.
    Job {
        job: Job,
        ticket: Option<u64>,
    },
    /// The deletion of the last key of a folder's page.
    Delete {
        job: Job,
        page: Page,
    },
    Deliver {
        load: Load,
        protocol: Protocol,
    },
}

struct Started {
    task: Task,
    lane: Lane,
    root: u32,
    deadline: Instant,
}

#[derive(Default)]
pub struct Calls {
    /// For [`Lane::Requests`] and [`Lane::Jobs`], each task with its deadline.
    queues: [VecDeque<(Task, Instant)>; 2],
    /// By token.
    started: HashMap<u32, Started>,
    running: [usize; WIDTHS.len()],
}

impl Calls {
    pub fn queue_for_request(&mut self, task: Task, deadline: Instant) {
        self.queues[Lane::Requests as usize].push_back((task, deadline));
    }

    pub fn queue_job(&mut self, job: Job, deadline: Instant) {
        self.queues[Lane::Jobs as usize].push_back((Task::Job { job, ticket: None }, deadline));
    }

    pub fn await_answers_at(&self, root: u32) -> bool {
        self.started.values().any(|call| call.root == root)
    }
}

impl Vm {
    pub fn start_calls(&mut self, root: u32, now: Instant) {
        for lane in [Lane::Requests, Lane::Jobs, Lane::Outbox] {
            while self.calls.running[lane as usize] < WIDTHS[lane as usize]
                && let Some((task, deadline)) = self.next_task(lane, now)
            {
                envoy::enter(root);
                match self.dispatch(&task, Duration::from_nanos(deadline.saturating_sub(now))) {
                    Ok(token) => {
                        self.calls.started.insert(token, Started { task, lane, root, deadline });
                        self.calls.running[lane as usize] += 1;
                    }
                    Err(reason) => self.end_task(task, &Answer::default(), Some(reason), now),
                }
            }
        }
    }

    /// For store work that is queued now. Waiting in the queue counts.
    pub fn store_deadline(&self, now: Instant) -> Instant {
        now + envoy::nanos(self.settings.store.timeout)
    }

    fn next_task(&mut self, lane: Lane, now: Instant) -> Option<(Task, Instant)> {
        let Some(queue) = self.calls.queues.get_mut(lane as usize) else {
            let (load, upstream) = (self.outbox.next_load(now)?, &self.settings.upstream);
            return Some((Task::Deliver { load, protocol: upstream.protocol }, now + envoy::nanos(upstream.timeout)));
        };
        let is_abandoned = |task: &Task| matches!(task, Task::Upload { ticket, .. } if !self.held.contains_key(ticket));
        std::iter::from_fn(|| queue.pop_front()).find(|(task, _)| !is_abandoned(task))
    }

    fn dispatch(&self, task: &Task, timeout: Duration) -> Result<u32, String> {
        if timeout.is_zero() {
            return Err("store.timeout passed while earlier calls were still under way".into());
        }
        let store = &self.settings.store;
        let object;
        let call = match task {
            Task::Upload { ticket, key, body, .. } => store.put(key, body.bytes(self.engine.batch(*ticket))),
            Task::Job { job, .. } => match job.action {
                Action::Put => store.put(&job.key, &job.body),
                Action::LookUp => store.look_up(&job.key),
                Action::DeleteFolder => store.list(&job.key),
            },
            Task::Delete { page, .. } => store.delete(page.keys.last().ok_or("nothing is left to delete")?),
            Task::Deliver { load, .. } => match load.address() {
                Address::Upstream { partition } => {
                    self.settings.upstream.export(partition, load.body()).map_err(|refusal| refusal.message)?
                }
                Address::Store { key } => {
                    object = load.body();
                    store.put(key, &object)
                }
            },
        };
        envoy::dispatch(&call, timeout)
    }

    pub fn end_call(&mut self, token: u32, answer: &Answer, now: Instant) {
        let Some(Started { mut task, lane, deadline, .. }) = self.calls.started.remove(&token) else { return };
        self.calls.running[lane as usize] -= 1;
        if let Task::Upload { tries: tries @ ..UPLOAD_TRIES, .. } = &mut task
            && s3::may_pass(answer)
            && now < deadline
        {
            *tries += 1;
            return self.calls.queue_for_request(task, deadline);
        }
        self.end_task(task, answer, None, now);
    }

    pub fn fail_overdue_calls(&mut self, now: Instant) {
        let overdue = self.calls.started.iter().filter(|(_, call)| call.deadline + envoy::nanos(OVERDUE) < now);
        for token in overdue.map(|(&token, _)| token).collect::<Vec<_>>() {
            self.end_call(token, &Answer::default(), now);
        }
    }

    /// Reports every job that has not ended as failed, so that the core hands it out again.
    pub fn give_jobs_back(&mut self, now: Instant) {
        let Calls { queues, started, .. } = std::mem::take(&mut self.calls);
        let queued = queues.into_iter().flatten().map(|(task, _)| task);
        for task in queued.chain(started.into_values().map(|call| call.task)) {
            if let Task::Job { job, .. } | Task::Delete { job, .. } = task {
                self.engine.report(job.id, JobResult::Failed, now);
            }
        }
    }

    /// `unsent` is why no call was made, if none was.
    fn end_task(&mut self, task: Task, answer: &Answer, unsent: Option<String>, now: Instant) {
        let succeeded = match task {
            Task::Upload { ticket, upload, .. } => {
                self.task_ended(ticket, answer.is_success().then_some(upload), now);
                answer.is_success()
            }
            Task::Job { job, ticket } => {
                let succeeded = self.end_job(job, answer, now);
                ticket.into_iter().for_each(|ticket| self.task_ended(ticket, None, now));
                succeeded
            }
            Task::Delete { job, mut page } => {
                page.keys.pop();
                self.delete_next(job, s3::is_deleted(answer).then_some(page), now)
            }
            Task::Deliver { load, protocol } if matches!(load.address(), Address::Upstream { .. }) => {
                let reason = unsent.unwrap_or_else(|| format!("the upstream gave {}", answer.summary()));
                return self.end_delivery(load, upstream::verdict(protocol, answer), &reason, now);
            }
            Task::Deliver { load, .. } => {
                match answer.is_success() {
                    true => self.outbox.delivered(load),
                    false => self.outbox.failed(load, now),
                }
                answer.is_success()
            }
        };
        if !succeeded {
            let reason = unsent.unwrap_or_else(|| format!("the store gave {}", s3::failure(answer)));
            self.stats.note(Trouble::StoreCallsFailed, 1, &reason);
        }
    }

    fn end_job(&mut self, job: Job, answer: &Answer, now: Instant) -> bool {
        let result = match job.action {
            Action::Put if answer.is_success() => JobResult::Done,
            Action::Put => JobResult::Failed,
            Action::LookUp => s3::looked_up(answer),
            Action::DeleteFolder => {
                let page = self.settings.store.page(&job.key, answer);
                return self.delete_next(job, page, now);
            }
        };
        self.engine.report(job.id, result, now);
        result != JobResult::Failed
    }

    /// Takes a folder's deletion one call on; `left` is `None` if the last one failed. It goes to the
    /// head of the queue, so that it ends soon after the look for a `keep` object that allowed it.
    fn delete_next(&mut self, job: Job, left: Option<Page>, now: Instant) -> bool {
        let next = match left {
            Some(page) if !page.keys.is_empty() => Task::Delete { job, page },
            Some(page) if !page.is_last => Task::Job { job, ticket: None },
            _ => {
                self.engine.report(job.id, if left.is_some() { JobResult::Done } else { JobResult::Failed }, now);
                return left.is_some();
            }
        };
        let deadline = self.store_deadline(now);
        self.calls.queues[Lane::Jobs as usize].push_front((next, deadline));
        true
    }

    fn end_delivery(&mut self, load: Load, verdict: Verdict, reason: &str, now: Instant) {
        let dropped = match verdict {
            Verdict::Taken { rejected } => {
                self.outbox.delivered(load);
                return self.stats.note(
                    Trouble::SpansDropped,
                    rejected,
                    "the upstream took only some roots and summaries",
                );
            }
            Verdict::Unavailable => {
                self.outbox.failed(load, now);
                0
            }
            Verdict::Refused => self.outbox.refused(load, now),
        };
        self.stats.note(Trouble::DeliveriesFailed, 1, reason);
        self.stats.note(Trouble::SpansDropped, dropped, &format!("gave up on a root or summary: {reason}"));
    }
}
