//! Phase two: write the batch, now that it is known which payloads are in the store.

use std::ops::Range;

use super::Engine;
use crate::api::{Committed, Error, Instant, Sha256, Stored, WaitingRoot, payload_key};
use crate::extract::Move;
use crate::ids::SpanId;
use crate::layout::RunKey;
use crate::output::{Reference, rewrite_span};
use crate::rules::OnStoreError;
use crate::runs::{RootState, Run};
use crate::wire::{self, Change, Fate};

/// A batch between its two phases.
#[derive(Default)]
pub struct Ticket {
    /// Empty when nothing in it changes.
    pub batch: Vec<u8>,
    /// In the batch's order.
    pub edits: Vec<Edit>,
    /// By [`Edit::run`]; `None` for a run with no edit.
    pub runs: Vec<Option<RunKey>>,
}

pub struct Edit {
    pub span: Range<usize>,
    pub run: usize,
    /// Its id, if it is its run's root.
    pub root: Option<SpanId>,
    pub tags: Vec<u8>,
    /// Its payloads were added to its run's count, as a resend's are not.
    pub is_counted: bool,
    pub planned: Vec<Planned>,
}

pub struct Planned {
    pub moved: Move,
    pub folder: String,
    pub size: usize,
    pub digest: Option<Sha256>,
}

/// A ticket's runs, out of the table.
type Held = Vec<Option<Box<Run>>>;

impl Engine {
    pub fn commit(&mut self, ticket: u64, results: &[Stored], now: Instant) -> Result<Committed, Error> {
        self.clock.advance(now);
        let ticket = self.tickets.remove(&ticket).ok_or_else(|| Error::retryable("the ticket is not open"))?;
        let mut runs = self.take_runs(&ticket);
        let committed = self.write(ticket, results, &mut runs);
        runs.into_iter().flatten().for_each(|run| self.put_back(run));
        committed
    }

    pub fn abort(&mut self, ticket: u64, now: Instant) {
        self.clock.advance(now);
        if let Some(ticket) = self.tickets.remove(&ticket) {
            self.take_runs(&ticket).into_iter().flatten().for_each(|run| self.put_back(run));
        }
    }

    fn take_runs(&mut self, ticket: &Ticket) -> Held {
        let now = self.clock.now();
        let take = |key: &Option<RunKey>| {
            let mut run = self.runs.take(key.as_ref()?)?;
            run.open_tickets = run.open_tickets.saturating_sub(1);
            run.touch(now);
            Some(run)
        };
        ticket.runs.iter().map(take).collect()
    }

    fn write(&mut self, mut ticket: Ticket, results: &[Stored], runs: &mut Held) -> Result<Committed, Error> {
        self.note_results(&ticket, results, runs)?;
        if ticket.edits.is_empty() {
            return Ok(Committed::default());
        }
        let policy = self.policy.clone();
        let rules = &policy.rules.payloads;
        let base_url = rules.base_url.as_ref().unwrap_or(&self.host.store_url);
        let base_url = base_url.strip_suffix('/').unwrap_or(base_url);
        let mut results = results.iter();
        let mut spans = Vec::with_capacity(ticket.edits.len());
        for edit in &mut ticket.edits {
            let references = edit.planned.iter().zip(&mut results).filter_map(|(planned, result)| {
                let digest = planned.digest.or(result.digest)?;
                let url = result.ok.then(|| [base_url, "/", &payload_key(&planned.folder, &digest)].concat());
                let moves = result.ok || rules.on_store_error == OnStoreError::HashOnly;
                moves.then_some(Reference { moved: &planned.moved, url, digest, size: planned.size })
            });
            let references: Vec<_> = references.collect();
            let tags = std::mem::take(&mut edit.tags);
            spans.push(rewrite_span(&ticket.batch[edit.span.clone()], tags, &references, rules.ref_style)?);
        }

        let mut ids = Vec::new();
        let mut changes = Vec::with_capacity(spans.len());
        for (edit, span) in ticket.edits.iter().zip(spans) {
            let fate = match &mut runs[edit.run] {
                Some(run) if edit.root.is_some() && edit.root == run.root_span => self.root_fate(run, span, &mut ids),
                _ => Fate::Replaced(span),
            };
            changes.push(Change { span: edit.span.clone(), fate });
        }
        let rebuilt = wire::rebuild(&ticket.batch, &changes)?;
        let roots = ids.into_iter().zip(rebuilt.split_off).map(|(id, batch)| WaitingRoot { id, batch }).collect();
        Ok(Committed { batch: Some(rebuilt.batch), roots })
    }

    /// Counts what was stored, marks the runs that met a failure, and says if the batch may go on.
    fn note_results(&mut self, ticket: &Ticket, results: &[Stored], runs: &mut Held) -> Result<(), Error> {
        let planned = || ticket.edits.iter().flat_map(|edit| edit.planned.iter().map(move |planned| (edit, planned)));
        let has_digests =
            planned().zip(results).all(|((_, planned), result)| planned.digest.or(result.digest).is_some());
        if planned().count() != results.len() || !has_digests {
            return Err(Error::retryable("the host did not give a result and a digest for each payload"));
        }
        let retries = self.policy.rules.payloads.on_store_error == OnStoreError::Retry;
        let mut failures = 0;
        for ((edit, planned), result) in planned().zip(results) {
            if result.ok {
                self.counters.payloads_moved += 1;
                self.counters.bytes_moved += planned.size as u64;
            } else {
                failures += 1;
                if let Some(run) = &mut runs[edit.run] {
                    run.retention.store_failed = true;
                    if edit.is_counted && !retries {
                        run.retention.discount_payload(planned.size);
                    }
                }
            }
        }
        self.counters.store_errors += failures;
        if failures > 0 && retries {
            return Err(Error::retryable(format!("the store did not take {failures} of {} payloads", results.len())));
        }
        Ok(())
    }

    fn root_fate(&mut self, run: &mut Run, span: Vec<u8>, waiting_ids: &mut Vec<u64>) -> Fate {
        match run.root {
            RootState::Awaited if self.policy.writes_totals() => {
                let id = self.next_serial();
                run.root = RootState::Waiting { id, since: self.clock.now() };
                self.counters.waiting_roots += 1;
                waiting_ids.push(id);
                Fate::SplitOff(span)
            }
            // A backend that keeps the first copy of a span would otherwise keep one without totals.
            RootState::Waiting { .. } => Fate::Removed,
            RootState::Awaited | RootState::Left => {
                run.root = RootState::Left;
                Fate::Replaced(span)
            }
        }
    }
}
