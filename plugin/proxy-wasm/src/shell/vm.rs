//! One VM's state, and its life: configurations, ticks and the end.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use proxy_wasm::hostcalls;
use proxy_wasm::types::LogLevel;
use runfold_core::{Action, Counter, Engine, Host, Instant, Job, Spans, Work};

use super::calls::Calls;
use super::envoy::{self, SharedData};
use super::requests::{Held, Request, too_many_workers};
use super::stats::{Stats, Trouble, plain};
use crate::http::Answer;
use crate::outbox::{Address, Outbox};
use crate::roll::{Member, Roll};
use crate::rules;
use crate::settings::Settings;

const BEAT: Duration = Duration::from_millis(250);
const AT_ONCE: Duration = Duration::from_millis(1);
/// Envoy gives a worker requests while others are still starting. By this beat they are on the roll.
const FIRST_BEAT_OF_SERVICE: u64 = 5;
/// By this beat, a VM that was only being replaced has left the roll.
const BEAT_OF_WARNING: u64 = 8;
/// Requests wait while a beat lasts.
const PAGES_PER_BEAT: usize = 16;

pub struct Vm {
    pub member: Member,
    pub started_at: Instant,
    /// Those of the last root context.
    pub settings: Rc<Settings>,
    pub engine: Engine,
    pub outbox: Outbox<SharedData>,
    pub calls: Calls,
    /// Requests that wait for [`FIRST_BEAT_OF_SERVICE`]; `None` after it.
    pub early: Option<Vec<Request>>,
    /// By ticket.
    pub held: HashMap<u64, Held>,
    pub stats: Stats,
    /// The root contexts in use. The last one ticks and makes every call, since the answer to a
    /// request's own call is lost if its sender hangs up.
    roots: Vec<(u32, Rc<Settings>)>,
    is_waking: bool,
    beats: u64,
    beat_at: Instant,
}

impl Vm {
    pub fn new(root: u32, settings: Settings) -> Result<Self, String> {
        let seed = envoy::random().ok_or("the host gives no random numbers")?;
        let mut engine = Engine::new(Host { seed, store_url: settings.store.url.text(), hashes_payloads: false });
        apply(&mut engine, &settings)?;
        let member = envoy::with_roll(Roll::new_member);
        let settings = Rc::new(settings);
        let mut vm = Self {
            member,
            started_at: envoy::now(),
            settings: settings.clone(),
            engine,
            outbox: Outbox::new(SharedData, member.id),
            calls: Calls::default(),
            early: Some(Vec::new()),
            held: HashMap::new(),
            stats: Stats::default(),
            roots: vec![(root, settings)],
            is_waking: false,
            beats: 0,
            beat_at: 0,
        };
        vm.wake();
        Ok(vm)
    }

    pub fn reconfigure(&mut self, root: u32, settings: Settings) -> Result<(), String> {
        let settings = Rc::new(settings);
        self.switch_to(settings.clone())?;
        self.member.rank = envoy::with_roll(Roll::new_member).rank;
        self.roots.retain(|(other, _)| *other != root);
        self.roots.push((root, settings));
        self.wake();
        Ok(())
    }

    fn switch_to(&mut self, settings: Rc<Settings>) -> Result<(), String> {
        apply(&mut self.engine, &settings)?;
        if settings.metadata_keys != self.settings.metadata_keys {
            // The rest of each open run will be filed under another partition.
            self.engine.crashed(envoy::now());
        }
        self.settings = settings;
        // Any tick that was asked for is the former root context's.
        self.is_waking = false;
        Ok(())
    }

    fn ticking_root(&self) -> Option<u32> {
        self.roots.last().map(|(root, _)| *root)
    }

    /// Asks for a tick at once. This leaves the current context.
    pub fn wake(&mut self) {
        if !self.is_waking && self.ticking_root().is_some_and(envoy::enter) {
            self.is_waking = true;
            envoy::tick_every(AT_ONCE);
        }
    }

    pub fn tick(&mut self, root: u32) {
        if self.ticking_root() != Some(root) {
            return envoy::tick_every(Duration::ZERO);
        }
        if std::mem::take(&mut self.is_waking) {
            envoy::tick_every(BEAT);
        }
        let now = envoy::now();
        // A timer may fire a little early.
        if now.abs_diff(self.beat_at) >= envoy::nanos(BEAT) * 9 / 10 {
            self.beat_at = now;
            self.beat(now);
        }
        self.start_calls(root, now);
    }

    fn beat(&mut self, now: Instant) {
        let id = self.member.id;
        let (gone, is_server, workers) =
            envoy::with_roll(|roll| (roll.beat(id), roll.is_server(id), roll.too_many_workers()));
        self.beats += 1;
        if let (BEAT_OF_WARNING, Some(workers)) = (self.beats, workers) {
            envoy::log(LogLevel::Error, &too_many_workers(workers));
        }
        if self.beats == FIRST_BEAT_OF_SERVICE {
            self.receive_early_requests();
        }
        let bare_roots = gone.into_iter().map(|vm| self.outbox.adopt(vm)).sum();
        self.stats.note(
            Trouble::RootsWithoutTotals,
            bare_roots,
            "a VM trapped, so its waiting roots leave as they came",
        );

        self.fail_overdue_calls(now);
        for job in self.collect(PAGES_PER_BEAT, |engine| engine.tick(now)) {
            self.calls.queue_job(job, self.store_deadline(now));
        }
        self.stats.publish(self.counters(), is_server);
    }

    /// Fetches the work that is due, posts its spans and returns its jobs.
    fn collect(&mut self, max_pages: usize, next_page: impl Fn(&mut Engine) -> Work) -> Vec<Job> {
        let mut jobs = Vec::new();
        for _ in 0..max_pages {
            let work = next_page(&mut self.engine);
            for delivery in work.deliveries {
                match delivery.spans {
                    Spans::Root { id, totals } => {
                        let is_bare = self.outbox.release_root(id, |root| runfold_core::stamp(root, &totals).ok());
                        self.stats.note(Trouble::RootsWithoutTotals, is_bare.into(), "a root could not be rewritten");
                    }
                    Spans::Summary(batch) => {
                        let partition = String::from_utf8_lossy(&delivery.partition).into_owned();
                        self.outbox.post(Address::Upstream { partition }, batch);
                    }
                }
            }
            jobs.extend(work.jobs);
            if !work.more {
                break;
            }
        }
        jobs
    }

    fn counters(&self) -> Vec<Counter> {
        let mut counters = self.engine.counters();
        counters.push(plain("held_spans", self.outbox.count() as u64, true));
        counters.push(plain("held_bytes", self.held_bytes() as u64, true));
        counters
    }

    pub fn answered(&mut self, root: u32, token: u32, answer: &Answer) {
        let now = envoy::now();
        self.end_call(token, answer, now);
        if self.ticking_root() == Some(root) {
            return self.start_calls(root, now);
        }
        let is_retired = self.roots.iter().all(|(other, _)| *other != root);
        if is_retired && !self.calls.await_answers_at(root) && envoy::enter(root) {
            let _ = hostcalls::done();
        }
        self.wake();
    }

    /// A configuration is no longer in use. Says whether its context may go now: Envoy would cancel
    /// the calls that it has made.
    pub fn retire(&mut self, root: u32) -> bool {
        let was_ticking = self.ticking_root() == Some(root);
        self.roots.retain(|(other, _)| *other != root);
        let Some((_, earlier)) = self.roots.last() else {
            self.hand_over();
            return true;
        };
        // Envoy goes back to a configuration that is still in use without giving it again.
        if was_ticking && self.switch_to(earlier.clone()).is_ok() {
            self.wake();
        }
        !self.calls.await_answers_at(root)
    }

    /// The VM is about to go, and can make no more calls. It leaves what it owes for another.
    fn hand_over(&mut self) {
        let now = envoy::now();
        self.give_jobs_back(now);
        let jobs = self.collect(usize::MAX, |engine| engine.drain(now));
        for job in jobs.into_iter().filter(|job| job.action == Action::Put) {
            self.outbox.post(Address::Store { key: job.key }, job.body);
        }
        let was_server = envoy::with_roll(|roll| {
            roll.leave(self.member.id);
            roll.is_server(self.member.id)
        });
        let mut counters = self.counters();
        counters.iter_mut().filter(|counter| counter.gauge).for_each(|gauge| gauge.value = 0);
        self.stats.publish(counters, was_server);
    }
}

fn apply(engine: &mut Engine, settings: &Settings) -> Result<(), String> {
    let url = settings.store.url.text();
    if let Some(in_use) = envoy::with_roll(|roll| roll.store_url.clone()).filter(|in_use| *in_use != url) {
        return Err(format!(
            "store.url: this vm_id stores to {in_use}; another store needs another vm_id, or a restart"
        ));
    }
    let info = rules::configure(engine, &settings.rules).map_err(|problems| {
        let problems: Vec<_> = problems.iter().map(ToString::to_string).collect();
        format!("in the rules: {}", problems.join(" | "))
    })?;
    envoy::with_roll(|roll| roll.store_url = Some(url.clone()));
    envoy::log(LogLevel::Info, &format!("rules {:?} ({}), plugin {}", info.version, info.hash, info.plugin_version));
    Ok(())
}
