//! Phase one: count a batch's spans, and plan what to store and what to write.

use sha2::{Digest as _, Sha256};

use super::Engine;
use super::admit::{Admitted, TouchedRun};
use super::commit::{Edit, Planned, Ticket};
use super::tick::Mode;
use crate::api::{Body, Error, Instant, Payload, Prepared};
use crate::derive::repeats_call;
use crate::facts::{Ending, Role};
use crate::intake::{self, Arrival};
use crate::output::{Kind, SpanTags};
use crate::wire::{Span, range_within};
use crate::{Hooks, extract};

/// Four times what OTLP recommends as the largest request.
const MAX_BATCH_BYTES: usize = 256 << 20;
const MAX_PARTITION_BYTES: usize = 4096;
const MAX_OPEN_TICKETS: usize = 4096;
/// Past this, batches in open tickets leave no room for another.
const MAX_TICKET_BYTES: usize = 384 << 20;

const NO_HOOKS: Hooks = Hooks { extract_payloads: false, derive_dimensions: false, tag_anomalies: false };

impl Engine {
    pub fn prepare(&mut self, batch: Vec<u8>, partition: &[u8], now: Instant) -> Result<Prepared, Error> {
        self.clock.advance(now);
        self.mode = Mode::Live;
        self.check_room(&batch, partition)?;
        let arrivals = intake::read(&batch, &self.policy)?;
        self.counters.spans += arrivals.len() as u64;
        let (mut touched, admitted) = self.admit(&arrivals, partition);

        let mut prepared = Prepared { ticket: self.next_serial(), ..Prepared::default() };
        let mut ticket = Ticket::default();
        for admitted in &admitted {
            let (arrival, touched) = (&arrivals[admitted.arrival], &mut touched.runs[admitted.run]);
            match self.plan(&batch, arrival, admitted, touched, &mut prepared.payloads) {
                Some(edit) => ticket.edits.push(edit),
                None => touched.run.passed(arrival.header.id),
            }
        }
        drop(arrivals);

        let mut is_edited = vec![false; touched.runs.len()];
        ticket.edits.iter().for_each(|edit| is_edited[edit.run] = true);
        for (TouchedRun { mut run, .. }, is_edited) in touched.runs.into_iter().zip(is_edited) {
            run.open_tickets += u32::from(is_edited);
            ticket.runs.push(is_edited.then_some(run.key));
            if let Some(task) = self.keep_task(&mut run) {
                prepared.jobs.push(self.jobs.hand_out(task));
            }
            self.put_back(run);
        }
        if !ticket.edits.is_empty() {
            ticket.batch = batch;
        }
        self.tickets.insert(prepared.ticket, ticket);
        self.enforce_limits();
        Ok(prepared)
    }

    /// The batch of an open ticket that has payloads, for a host in the same address space.
    pub fn batch(&self, ticket: u64) -> &[u8] {
        self.tickets.get(&ticket).map_or(&[], |ticket| &ticket.batch)
    }

    fn check_room(&mut self, batch: &[u8], partition: &[u8]) -> Result<(), Error> {
        if batch.len() > MAX_BATCH_BYTES {
            return Err(Error::permanent(format!("the batch is larger than {} MiB", MAX_BATCH_BYTES >> 20)));
        }
        if partition.len() > MAX_PARTITION_BYTES {
            return Err(Error::permanent(format!("the partition is longer than {MAX_PARTITION_BYTES} bytes")));
        }
        let held: usize = self.tickets.values().map(|ticket| ticket.batch.len()).sum();
        if self.tickets.len() >= MAX_OPEN_TICKETS || held + batch.len() > MAX_TICKET_BYTES {
            self.counters.count_limit("open_tickets");
            return Err(Error::retryable("too many batches are waiting for the payload store"));
        }
        Ok(())
    }

    /// What to write on one span; `None` if it passes as it came.
    fn plan(
        &self,
        batch: &[u8],
        arrival: &Arrival<'_>,
        admitted: &Admitted,
        TouchedRun { run, first_new }: &mut TouchedRun,
        payloads: &mut Vec<Payload>,
    ) -> Option<Edit> {
        let (policy, role) = (&self.policy, arrival.role());
        let node = admitted.place.map(|place| &run.spans.nodes()[place]);
        let is_root = node.is_some_and(|node| run.root_span == Some(node.id));
        if policy.hooks == NO_HOOKS || (*role == Role::Ordinary && !(is_root && run.is_run)) {
            return None;
        }
        let parsed;
        let (span, ending) = match &arrival.reading {
            Some(reading) => (&reading.span, reading.facts.ending),
            None => {
                parsed = Span::with_header(arrival.place, arrival.header).ok()?;
                (&parsed, Ending::Fine)
            }
        };

        let mut repeats = node.is_some_and(|node| node.repeats_call);
        if let (Some(place), true, Role::Model(_)) = (admitted.place, admitted.is_new, role)
            && repeats_call(&run.spans, place, *first_new)
        {
            run.spans.mark_as_repeat(place);
            repeats = true;
        }
        let kind = if is_root && run.is_run { Kind::Root } else { Kind::of(role) };
        let tags = SpanTags {
            kind,
            anomalous: admitted.anomalous,
            role,
            ending,
            repeats_call: repeats,
            cost_usd: admitted.cost_usd,
        };

        let mut planned = Vec::new();
        if policy.hooks.extract_payloads {
            let mut folder = None;
            extract::payloads(span, batch, policy, |moved, body: Body| {
                let folder = folder.get_or_insert_with(|| run.retention.folder_for(&run.key, span.header.start));
                let bytes = body.bytes(batch);
                let digest = (!self.host.hashes_payloads).then(|| Sha256::digest(bytes).into());
                if admitted.is_new {
                    run.retention.count_payload(bytes.len());
                }
                planned.push(Planned { moved, folder: folder.clone(), size: bytes.len(), digest });
                payloads.push(Payload { folder: folder.clone(), body, digest });
            });
        }
        let span = range_within(batch, arrival.place.span);
        Some(Edit {
            span,
            run: admitted.run,
            root: is_root.then_some(run.root_span).flatten(),
            tags: tags.encode(policy.hooks),
            is_counted: admitted.is_new,
            planned,
        })
    }
}
