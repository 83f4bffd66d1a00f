//! Files each span of a batch under its run, or among the recent ordinary spans.

use foldhash::HashMap;

use super::Engine;
use crate::anomalies::shows_anomaly;
use crate::derive;
use crate::facts::{Declared, Role};
use crate::intake::{Arrival, LabelReader};
use crate::layout::{PartitionHash, RunKey};
use crate::name::Blob;
use crate::runs::{Node, Run, Stage, Witness};

/// Roots still get in after `spans_per_run`, so that the run can close on one.
const ROOM_FOR_ROOTS: u32 = 16;

/// The runs that a batch has spans of, taken out of the table.
#[derive(Default)]
pub struct Touched {
    pub runs: Vec<TouchedRun>,
    places: HashMap<RunKey, usize>,
}

pub struct TouchedRun {
    pub run: Box<Run>,
    /// Where this batch's spans begin among the run's.
    pub first_new: usize,
}

/// An agent span or a root, in its run.
pub struct Admitted {
    pub arrival: usize,
    pub run: usize,
    /// Its place among the run's spans; `None` past `spans_per_run`.
    pub place: Option<usize>,
    pub is_new: bool,
    /// The run was anomalous once this span was in it.
    pub anomalous: bool,
    pub cost_usd: Option<f64>,
}

impl Engine {
    pub(super) fn admit(&mut self, arrivals: &[Arrival<'_>], partition: &[u8]) -> (Touched, Vec<Admitted>) {
        let policy = self.policy.clone();
        let partition_hash = PartitionHash::of(partition);
        let key_of = |arrival: &Arrival<'_>| RunKey { partition: partition_hash, trace: arrival.header.trace };
        let mut touched = Touched::default();
        // First, so that an ordinary root ahead of its agent spans is known to be a run's.
        for arrival in arrivals.iter().filter(|arrival| *arrival.role() != Role::Ordinary) {
            let key = key_of(arrival);
            if !touched.places.contains_key(&key) && self.reopen(key, &mut touched).is_none() {
                let serial = self.next_serial();
                // A run starts a second time only after it was forgotten.
                let unique = [key.partition.get(), self.runs.forgotten].map(u64::to_le_bytes);
                let segment = self.new_segment(&[&key.trace.0, unique.as_flattened()]);
                self.enter(Box::new(Run::new(key, Blob::new(partition), serial, segment)), true, &mut touched);
            }
        }

        let mut labels = LabelReader::new(&policy.sieve);
        let mut admitted = Vec::new();
        let mut known_ordinary = None;
        for (index, arrival) in arrivals.iter().enumerate() {
            let (key, node) = (key_of(arrival), Node::of(arrival));
            let witness =
                if arrival.reading.is_some() || node.is_root() { witness(arrival, &mut labels) } else { None };
            let is_known = known_ordinary == Some(key.trace) && !node.is_root();
            let Some(run_index) = (if is_known { None } else { self.run_of(key, node.is_root(), &mut touched) }) else {
                known_ordinary = Some(key.trace);
                self.recent.remember(&key, node, witness.map(Box::new));
                continue;
            };
            known_ordinary = None;
            let run = &mut touched.runs[run_index].run;
            let is_written = !node.is_ordinary() || node.is_root();
            if !node.is_ordinary() {
                self.counters.agent_spans += 1;
                run.offer_resource(arrival.place.resource, node.start);
            }
            let cost_usd = match &node.role {
                Role::Model(call) | Role::Agent { usage: Some(call), .. } => {
                    derive::price(&policy.prices, call, node.start)
                }
                _ => None,
            };
            let cost_usd = cost_usd.map(|price| derive::round_usd(price.usd));
            let resent = run.spans.find(node.id);
            self.counters.resent_spans += u64::from(resent.is_some());
            let place = resent.or_else(|| self.add_span(run, node, witness.as_ref(), cost_usd));
            if is_written {
                let anomalous = run.retention.tagged;
                admitted.push(Admitted {
                    arrival: index,
                    run: run_index,
                    place,
                    is_new: resent.is_none(),
                    anomalous,
                    cost_usd,
                });
            }
        }
        (touched, admitted)
    }

    /// The run that an agent span made, or that an ordinary span belongs to. Only a root wakes a
    /// retired run; other ordinary spans wait among the recent ones until something does.
    fn run_of(&mut self, key: RunKey, is_root: bool, touched: &mut Touched) -> Option<usize> {
        if let Some(&place) = touched.places.get(&key) {
            return Some(place);
        }
        if self.runs.stage(&key)? == Stage::Retired && !is_root {
            return None;
        }
        self.reopen(key, touched)
    }

    fn reopen(&mut self, key: RunKey, touched: &mut Touched) -> Option<usize> {
        let run = self.runs.take(&key)?;
        let missed_spans = run.retired;
        Some(self.enter(run, missed_spans, touched))
    }

    fn enter(&mut self, mut run: Box<Run>, missed_spans: bool, touched: &mut Touched) -> usize {
        run.touch(self.clock.now());
        if missed_spans {
            let missed: Vec<_> = self.recent.of_run(&run.key).cloned().collect();
            for passed in missed {
                let id = passed.node.id;
                if run.spans.find(id).is_none() {
                    self.add_span(&mut run, passed.node, passed.witness.as_deref(), None);
                    run.passed(id);
                }
            }
        }
        let place = touched.runs.len();
        touched.places.insert(run.key, place);
        touched.runs.push(TouchedRun { first_new: run.spans.nodes().len(), run });
        place
    }

    fn add_span(
        &mut self,
        run: &mut Run,
        node: Node,
        witness: Option<&Witness>,
        cost_usd: Option<f64>,
    ) -> Option<usize> {
        let limit = self.policy.rules.limits.spans_per_run;
        let is_full = match node.is_root() {
            true => run.spans.nodes().len() >= limit.saturating_add(ROOM_FOR_ROOTS) as usize,
            false => run.spans.weight() >= limit,
        };
        if is_full {
            run.is_run |= node.makes_a_run();
            self.hit_limit(run, "spans_per_run");
            return None;
        }
        let place = run.add(node, witness);
        run.retention.tagged = run.retention.tagged || shows_anomaly(run, place, cost_usd, &self.policy);
        Some(place)
    }
}

fn witness<'a>(arrival: &Arrival<'a>, labels: &mut LabelReader<'a>) -> Option<Witness> {
    let declared = arrival.reading.as_ref().map(|reading| reading.facts.declared).unwrap_or_default();
    let labels = labels.read(arrival);
    (!labels.is_empty() || declared != Declared::default()).then_some(Witness { labels, declared })
}
