//! One trace with agent spans, from its first span to the mark that it leaves.

use serde::{Deserialize, Serialize};

use super::{Node, Retention, SpanSet, Stage, Witness};
use crate::anomalies::Watch;
use crate::facts::Declared;
use crate::ids::{Digest, SpanId};
use crate::intake::Labels;
use crate::layout::{RunKey, Segment};
use crate::name::{Blob, Name};
use crate::rules::Runs;
use crate::wire::{Field, Fields, tag};

/// A summary's resource is cut to this size.
const MAX_RESOURCE_BYTES: usize = 8 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub key: RunKey,
    /// Counts up with each new run, to order those that fall due together.
    pub serial: u64,
    pub partition: Blob,
    /// Of the earliest agent span. It is frozen apart, so that closed runs still share it.
    #[serde(skip)]
    pub resource: Blob,
    resource_start: u64,

    pub spans: SpanSet,
    pub labels: Labels,
    pub declarations: Vec<(SpanId, Declared)>,
    /// It has an agent, turn, model or tool span. A trace of steps alone gets no totals.
    pub is_run: bool,
    /// The limit that made it `partial`.
    pub limit_hit: Option<Name>,
    pub watch: Watch,
    pub retention: Retention,

    /// The one root that waits for the totals, should the trace have several.
    pub root_span: Option<SpanId>,
    pub root: RootState,
    pub sent: Option<Box<Sent>>,
    pub open_tickets: u32,
    /// When it was last touched or closed.
    pub active_at: u64,
    /// When it was first touched since it last closed; `None` while it is closed.
    pub open_since: Option<u64>,
    /// Its grace has passed since it last closed.
    pub retired: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RootState {
    /// Not seen, or only in a batch that was not committed.
    Awaited,
    /// The host holds it.
    Waiting {
        id: u64,
        since: u64,
    },
    Left,
}

/// What the last totals said.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sent {
    pub revision: u32,
    pub fingerprint: Digest,
    pub cost_usd: f64,
    /// Fixes the record's key, so that a revision replaces it.
    pub started: u64,
    pub anomalies: Vec<Name>,
    pub unpriced_calls: u32,
    pub late_anomaly: bool,
}

impl Run {
    pub fn new(key: RunKey, partition: Blob, serial: u64, segment: Segment) -> Self {
        Self {
            key,
            serial,
            partition,
            resource: Blob::default(),
            resource_start: u64::MAX,
            spans: SpanSet::default(),
            labels: Labels::default(),
            declarations: Vec::new(),
            is_run: false,
            limit_hit: None,
            watch: Watch::default(),
            retention: Retention::new(segment),
            root_span: None,
            root: RootState::Awaited,
            sent: None,
            open_tickets: 0,
            active_at: 0,
            open_since: None,
            retired: false,
        }
    }

    /// Opens the run, or keeps it open, so that its totals are worked out again.
    pub fn touch(&mut self, now: u64) {
        self.active_at = now;
        self.open_since.get_or_insert(now);
        self.retired = false;
    }

    /// Adds a span that the run does not have yet, and returns its place.
    pub fn add(&mut self, node: Node, witness: Option<&Witness>) -> usize {
        self.is_run |= node.makes_a_run();
        if let Some(witness) = witness {
            self.labels.merge(&witness.labels, node.start);
            if witness.declared != Declared::default() {
                self.declarations.push((node.id, witness.declared));
            }
        }
        if node.is_root() && self.has_better_claim(&node) {
            (self.root_span, self.root) = (Some(node.id), RootState::Awaited);
        }
        self.spans.push(node)
    }

    pub fn has_waiting_root(&self) -> bool {
        matches!(self.root, RootState::Waiting { .. })
    }

    fn has_better_claim(&self, node: &Node) -> bool {
        let Some(held) = self.root_span.and_then(|id| self.spans.find(id)) else { return true };
        let claim = |node: &Node| (node.rootness, std::cmp::Reverse(node.start));
        let is_free = self.sent.is_none() && !self.has_waiting_root();
        is_free && claim(node) > claim(&self.spans.nodes()[held])
    }

    /// Notes that a span has gone on without waiting.
    pub fn passed(&mut self, span: SpanId) {
        if self.root_span == Some(span) && self.root == RootState::Awaited {
            self.root = RootState::Left;
        }
    }

    /// Offers the resource of an agent span that started at `start`.
    pub fn offer_resource(&mut self, resource: &[u8], start: u64) {
        if start < self.resource_start {
            self.resource_start = start;
            self.resource =
                if resource.len() <= MAX_RESOURCE_BYTES { Blob::new(resource) } else { shortened(resource) };
        }
    }

    /// Which list the run is in, and when something is next due for it.
    pub fn schedule(&self, rules: &Runs) -> (Stage, Option<u64>) {
        let after = |moment: u64, period: crate::rules::Period| moment.saturating_add(period.0);
        let Some(open_since) = self.open_since else {
            return match self.retired {
                true => (Stage::Retired, Some(self.active_at)),
                false => (Stage::InGrace, Some(after(self.active_at, rules.grace))),
            };
        };
        let due = match self.root {
            RootState::Waiting { since, .. } => Some(after(since, rules.settle)),
            _ if self.open_tickets > 0 => None,
            _ if self.limit_hit.is_some() && self.sent.is_none() && self.is_run => Some(open_since),
            RootState::Awaited => Some(after(self.active_at, rules.idle)),
            // A stream of late spans is revised when it pauses, and at least once every `idle`.
            RootState::Left => {
                Some(after(self.active_at, rules.settle).min(after(after(open_since, rules.settle), rules.idle)))
            }
        };
        (Stage::Open, due)
    }
}

/// The resource's short attributes, for as long as they fit.
fn shortened(resource: &[u8]) -> Blob {
    let mut kept = Vec::new();
    let mut fields = Fields::new(resource);
    while let Ok(Some((number, field, raw))) = fields.read_raw() {
        let is_attribute = number == tag::RESOURCE_ATTRIBUTES && matches!(field, Field::Bytes(_));
        if is_attribute && raw.len() <= 512 && kept.len() + raw.len() <= MAX_RESOURCE_BYTES {
            kept.extend_from_slice(raw);
        }
    }
    Blob::new(&kept)
}
