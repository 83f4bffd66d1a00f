//! Two instances on one store, under every kind of trouble at once.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::{Open, Plugin, SECOND, SimulatedHost, Span, Store, batch, generate};

const GRACE: u64 = 12;
/// The id of a failed tool span that comes after its root.
const STRAGGLER: u64 = 1000;

/// Batches, open tickets, ticks, aborts, store failures, slow deletions, crashes, swaps and rule
/// changes come in any order, and some runs are split. No kept run has a dangling reference, and no
/// payload of an anomalous run is deleted unless the anomaly came after grace, which a summary says.
///
/// Returns how many folders were deleted, so that the caller can tell that any were.
pub fn nothing_kept_is_lost<P: Plugin>(seed: u64) -> usize {
    let mut world = World::<P>::new(seed);
    while !world.unsent.is_empty() || !world.open.is_empty() {
        world.step();
    }
    world.store.set_down(false);
    world.wait(4 * GRACE);
    world.hosts.iter_mut().for_each(|host| _ = host.finish());
    world.assert_references_resolve(seed);
    world.assert_anomalies_are_kept(seed);
    world.hosts.iter().map(|host| host.deletions.len()).sum()
}

/// Some spans of one run, and the host that they go to.
type Request = (usize, Vec<Span>);

/// When one host was first given a span.
struct Sighting {
    host: usize,
    at: u64,
}

struct World<P> {
    rng: SmallRng,
    store: Store,
    hosts: [SimulatedHost<P>; 2],
    /// The next is last.
    unsent: Vec<Request>,
    open: Vec<(Request, Open)>,
    /// By trace id.
    roots: BTreeMap<String, u64>,
    anomalies: BTreeMap<String, Vec<Sighting>>,
    last_crash: [u64; 2],
}

impl<P: Plugin> World<P> {
    fn new(seed: u64) -> Self {
        let mut rng = SmallRng::seed_from_u64(seed);
        let mut unsent = Vec::new();
        for trace in 1..=8 {
            let (home, is_split) = (rng.random_range(0..2), rng.random_bool(0.3));
            let spans = generate::run(&mut rng, trace, 0.03).spans;
            for spans in generate::in_batches(&mut rng, spans) {
                unsent.push((if is_split { rng.random_range(0..2) } else { home }, spans));
            }
            if rng.random_bool(0.4) {
                let straggler = Span::tool(STRAGGLER, "audit").in_trace(trace).with_prompt().failed();
                unsent.push((if is_split { 1 - home } else { home }, vec![straggler]));
            }
        }
        // Some come late, by anything up to the whole length of the test.
        for place in (0..unsent.len()).rev() {
            if rng.random_bool(if unsent[place].1[0].id() == STRAGGLER { 0.8 } else { 0.1 }) {
                let request = unsent.remove(place);
                unsent.insert(rng.random_range(place..=unsent.len()), request);
            }
        }
        unsent.reverse();
        let store = Store::default();
        let hosts = [(); 2].map(|()| SimulatedHost::on(store.clone(), &rules(&mut rng)));
        let (roots, anomalies) = Default::default();
        Self { rng, store, hosts, unsent, open: Vec::new(), roots, anomalies, last_crash: [0; 2] }
    }

    fn step(&mut self) {
        let host = self.rng.random_range(0..2);
        match self.rng.random_range(0..200) {
            0..60 => self.prepare(),
            60..140 => self.close_ticket(),
            140..175 => {
                let seconds = [1, 1, 1, 2, 3, GRACE][self.rng.random_range(0..6)];
                self.wait(seconds);
            }
            175..185 => self.store.set_down(self.rng.random_bool(0.2)),
            185..190 => self.hosts[host].deletes_slowly = self.rng.random(),
            190..193 => self.hosts[host].run_slow_jobs(),
            193..196 => self.hosts[host].configure(&rules(&mut self.rng)),
            196..199 => {
                self.resend_open(host);
                self.hosts[host].swap();
            }
            _ => self.crash(host),
        }
    }

    fn wait(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.hosts.iter_mut().for_each(|host| _ = host.wait(1));
        }
    }

    fn prepare(&mut self) {
        let Some((host, spans)) = self.unsent.pop() else { return };
        let at = self.hosts[host].now;
        for span in &spans {
            if span.id() == 1 {
                self.roots.entry(span.trace_id()).or_insert(at);
            }
            if span.proto.status.is_some() && (span.id() == 1 || span.proto.name == "execute_tool") {
                self.anomalies.entry(span.trace_id()).or_default().push(Sighting { host, at });
            }
        }
        let open = self.hosts[host].prepare(batch(&spans)).expect("the batch is sound");
        self.open.push(((host, spans), open));
    }

    /// A sender tries again what was not accepted.
    fn close_ticket(&mut self) {
        if self.open.is_empty() {
            return;
        }
        let (request, open) = self.open.swap_remove(self.rng.random_range(0..self.open.len()));
        let host = &mut self.hosts[request.0];
        if self.rng.random_bool(0.1) {
            host.abort(open);
        } else if host.commit(open).is_ok() {
            let (_, batch) = host.sent_on.last().expect("it was passed on");
            let mut references = crate::spans_of(batch).into_iter().flat_map(|span| span.references());
            return assert!(references.all(|url| self.store.get(&url).is_some()), "a reference came before its object");
        }
        self.unsent.push(request);
    }

    fn resend_open(&mut self, host: usize) {
        self.unsent.extend(self.open.extract_if(.., |(request, _)| request.0 == host).map(|(request, _)| request));
    }

    fn crash(&mut self, host: usize) {
        self.resend_open(host);
        self.last_crash[host] = self.hosts[host].crash().now;
        // What one instance knew, could not write and then forgot, no other can know.
        for (trace, sightings) in &mut self.anomalies {
            if self.store.get(&format!("keep/{trace}")).is_none() {
                sightings.retain(|sighting| sighting.host != host);
            }
        }
    }

    fn assert_references_resolve(&self, seed: u64) {
        for host in &self.hosts {
            let kept = host.revisions().into_iter().filter(|span| span.run("payloads_kept") == true);
            let segment = |span: Span| format!("/{}/{}/", span.trace_id(), span.run("segment").as_str().unwrap_or(""));
            let kept: BTreeSet<_> = kept.map(segment).collect();
            for url in host.spans().iter().flat_map(Span::references) {
                let is_kept = kept.iter().any(|segment| url.contains(segment));
                assert!(!is_kept || self.store.get(&url).is_some(), "seed {seed}: {url} dangles");
            }
        }
    }

    fn assert_anomalies_are_kept(&self, seed: u64) {
        for (index, host) in self.hosts.iter().enumerate() {
            for (trace, sightings) in &self.anomalies {
                let Some((_, deleted_at)) = host.deletions.iter().find(|(folder, _)| folder.contains(trace)) else {
                    continue;
                };
                let grace_ended = self.roots[trace] + GRACE * SECOND;
                assert!(sightings.iter().all(|seen| seen.at > grace_ended), "seed {seed}: {trace} lost payloads");
                if sightings.iter().any(|seen| seen.host == index) && self.last_crash[index] < *deleted_at {
                    let latest = host.revisions().into_iter().rfind(|span| span.trace_id() == *trace);
                    let says = |span: Span| span.run("late_anomaly") == true && span.run("payloads_kept") == false;
                    assert!(latest.is_some_and(says), "seed {seed}: no summary says that {trace} came too late");
                }
            }
        }
    }
}

fn rules(rng: &mut SmallRng) -> Value {
    let mut rules = generate::rules();
    let (keep_percent, on_store_error) = ([0, 0, 0, 50, 100], ["inline", "retry", "hash_only"]);
    rules["payloads"] = json!({
        "keep_percent": keep_percent[rng.random_range(0..5)],
        "on_store_error": on_store_error[rng.random_range(0..3)],
    });
    rules["runs"] =
        json!({"settle": format!("{}s", rng.random_range(1..4)), "idle": "30s", "grace": format!("{GRACE}s")});
    rules
}
