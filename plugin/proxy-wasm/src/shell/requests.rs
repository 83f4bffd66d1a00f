//! A trace request's way through the filter: read, held while its payloads are stored, rewritten.

use std::collections::HashMap;

use proxy_wasm::hostcalls;
use proxy_wasm::types::{Action, BufferType};
use runfold_core::{Body, Instant, Prepared, Stored, payload_key};

use super::calls::Task;
use super::envoy;
use super::stats::Trouble;
use super::vm::Vm;
use crate::framing::{Compression, Form, GRPC_PREFIX, Protocol, check_size};
use crate::http::Headers;
use crate::partition;
use crate::refusal::{Cause, Refusal};
use crate::roll::Turn;

pub struct Request {
    context: u32,
    form: Form,
    partition: String,
    /// Of the body in Envoy's buffer.
    size: usize,
}

/// A request that waits for the store.
pub struct Held {
    request: Request,
    /// For each payload, its place among the uploads. Equal payloads share one.
    payloads: Vec<usize>,
    is_stored: Vec<bool>,
    tasks_left: usize,
    bytes: usize,
}

impl Vm {
    /// `None` if the request was refused on its headers.
    pub fn admit(&mut self, context: u32, headers: &Headers) -> Option<Request> {
        let protocol = Protocol::of(envoy::header(headers, "content-type"));
        let protocol = protocol.map_err(|refusal| self.refuse(Protocol::default(), &refusal)).ok()?;
        let compression = Compression::of(envoy::header(headers, protocol.compression_header()));
        let compression = compression.map_err(|refusal| self.refuse(protocol, &refusal)).ok()?;
        let partition = partition::of(headers, &self.settings.metadata_keys);
        Some(Request { context, form: Form { protocol, compression }, partition, size: 0 })
    }

    /// More of the body has come. Returns false if the request was refused for it.
    pub fn grow(&mut self, request: &mut Request, size: usize) -> bool {
        request.size = size;
        let checked = check_size(size.saturating_sub(GRPC_PREFIX), self.settings.max_request_bytes());
        checked.map_err(|refusal| self.refuse(request.form.protocol, &refusal)).is_ok()
    }

    /// The whole body is in Envoy's buffer.
    pub fn receive(&mut self, request: Request) -> Action {
        if let Some(early) = &mut self.early {
            early.push(request);
            return Action::Pause;
        }
        let (protocol, now) = (request.form.protocol, envoy::now());
        let outcome = self.prepare(&request, now).and_then(|prepared| {
            let ticket = prepared.ticket;
            let held = self.queue_work(request, prepared, now);
            if held.tasks_left == 0 {
                return self.commit(ticket, &held, now).map(|()| Action::Continue);
            }
            self.held.insert(ticket, held);
            self.wake();
            Ok(Action::Pause)
        });
        outcome.map_err(|refusal| self.refuse(protocol, &refusal)).unwrap_or(Action::Pause)
    }

    /// This leaves the current context.
    pub fn receive_early_requests(&mut self) {
        for request in self.early.take().into_iter().flatten() {
            if envoy::enter(request.context) && self.receive(request) == Action::Continue {
                let _ = hostcalls::resume_http_request();
            }
        }
    }

    fn prepare(&mut self, request: &Request, now: Instant) -> Result<Prepared, Refusal> {
        match envoy::with_roll(|roll| roll.ask(self.member, now)) {
            Turn::Serve => {}
            Turn::Begin => self.engine.state_lost(self.started_at),
            Turn::TakeOver(served_at) => self.engine.crashed(served_at),
            Turn::TooManyWorkers(workers) => return Err(Cause::Unavailable.because(too_many_workers(workers))),
            Turn::Replaced => {
                let message =
                    "a newer VM has taken over; unless the module was replaced, run Envoy with --concurrency 1";
                return Err(Cause::Unavailable.because(message));
            }
        }
        if self.held_bytes() >= self.settings.max_held_bytes() {
            return Err(Cause::Unavailable.because("max_held_mib is reached: the store or the upstream is behind"));
        }
        let body = envoy::buffer(BufferType::HttpRequestBody, request.size);
        if body.len() != request.size {
            return Err(Cause::Unavailable.because("Envoy did not hand over the whole body"));
        }
        let batch = request.form.unpack(body, self.settings.max_request_bytes())?;
        Ok(self.engine.prepare(batch, request.partition.as_bytes(), now)?)
    }

    fn queue_work(&mut self, request: Request, Prepared { ticket, payloads, jobs }: Prepared, now: Instant) -> Held {
        let mut held = Held {
            request,
            payloads: Vec::with_capacity(payloads.len()),
            is_stored: Vec::new(),
            tasks_left: jobs.len(),
            bytes: self.engine.batch(ticket).len(),
        };
        let deadline = self.store_deadline(now);
        // The marks first: they are what protects an anomalous run.
        jobs.into_iter()
            .for_each(|job| self.calls.queue_for_request(Task::Job { job, ticket: Some(ticket) }, deadline));
        let mut uploads = HashMap::new();
        for payload in payloads {
            let key = payload_key(&payload.folder, &payload.digest.expect("the core hashes payloads"));
            let upload = *uploads.entry(key).or_insert_with_key(|key| {
                let upload = held.is_stored.len();
                held.is_stored.push(false);
                held.tasks_left += 1;
                held.bytes += if let Body::Inline(bytes) = &payload.body { bytes.len() } else { 0 };
                self.calls.queue_for_request(
                    Task::Upload { ticket, upload, key: key.clone(), body: payload.body, tries: 1 },
                    deadline,
                );
                upload
            });
            held.payloads.push(upload);
        }
        held
    }

    /// One of a held request's tasks has ended; `stored` is the upload, if it was one and succeeded.
    /// This leaves the current context.
    pub fn task_ended(&mut self, ticket: u64, stored: Option<usize>, now: Instant) {
        let Some(held) = self.held.get_mut(&ticket) else { return };
        stored.into_iter().for_each(|upload| held.is_stored[upload] = true);
        held.tasks_left -= 1;
        if held.tasks_left > 0 {
            return;
        }
        let Some(held) = self.held.remove(&ticket).filter(|held| envoy::enter(held.request.context)) else {
            return self.engine.abort(ticket, now);
        };
        match self.commit(ticket, &held, now) {
            Ok(()) => drop(hostcalls::resume_http_request()),
            Err(refusal) => self.refuse(held.request.form.protocol, &refusal),
        }
    }

    fn commit(&mut self, ticket: u64, held: &Held, now: Instant) -> Result<(), Refusal> {
        let Request { form, partition, size, .. } = &held.request;
        let results: Vec<_> =
            held.payloads.iter().map(|&upload| Stored { ok: held.is_stored[upload], digest: None }).collect();
        let committed = self.engine.commit(ticket, &results, now)?;
        committed.roots.into_iter().for_each(|root| self.outbox.hold_root(root.id, partition, root.batch));
        if let Some(batch) = committed.batch {
            envoy::replace_request_body(*size, &form.pack(batch)?, form.protocol);
        }
        Ok(())
    }

    /// The request has ended. If it is still held, its sender hung up.
    pub fn abandon(&mut self, context: u32) {
        self.early.iter_mut().for_each(|early| early.retain(|request| request.context != context));
        for (ticket, _) in self.held.extract_if(|_, held| held.request.context == context) {
            self.engine.abort(ticket, envoy::now());
        }
    }

    pub fn never_arrived(&mut self, request: &Request) {
        let hint = "a request ended with no body seen; if all do, set `allow_on_headers_stop_iteration: true`";
        self.stats.note(Trouble::RequestsRejected, (request.size == 0).into(), hint);
    }

    pub fn held_bytes(&self) -> usize {
        self.outbox.bytes() + self.held.values().map(|held| held.bytes).sum::<usize>()
    }

    fn refuse(&mut self, protocol: Protocol, refusal: &Refusal) {
        let is_retried = refusal.cause == Cause::Unavailable;
        let trouble = if is_retried { Trouble::RequestsRefused } else { Trouble::RequestsRejected };
        self.stats.note(trouble, 1, &refusal.message);
        envoy::refuse(protocol, refusal);
    }
}

pub fn too_many_workers(workers: usize) -> String {
    format!("Envoy has {workers} workers, and each would count only part of a run; start it with --concurrency 1")
}
