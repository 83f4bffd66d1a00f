//! The facts of one run's spans.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::facts::{Declared, Ending, ModelCall, Role, ToolCall};
use crate::ids::{Digest, SpanId};
use crate::intake::{Arrival, Labels, Rootness};

/// Up to this many spans, a search is quicker than an index and costs no memory.
const SEARCHED: usize = 96;

/// One span of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub id: SpanId,
    pub parent: SpanId,
    pub start: u64,
    pub end: u64,
    pub role: Role,
    /// A digest of the instrumentation scope's name.
    pub scope: u32,
    pub ending: Ending,
    pub rootness: Rootness,
    pub has_remote_parent: bool,
    /// It left without `agent.call.*`, because another span of the same call has them.
    pub repeats_call: bool,
}

/// What a span says about its run as a whole. Most say nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Witness {
    pub labels: Labels,
    pub declared: Declared,
}

impl Node {
    #[inline]
    pub fn of(arrival: &Arrival<'_>) -> Self {
        let header = &arrival.header;
        let mut node = Self {
            id: header.id,
            parent: header.parent,
            start: header.start,
            end: header.end.max(header.start),
            role: Role::Ordinary,
            scope: 0,
            ending: Ending::Fine,
            rootness: arrival.rootness,
            has_remote_parent: header.has_remote_parent(),
            repeats_call: false,
        };
        if header.start == 0 {
            // A span with no start would otherwise last since 1970.
            node.start = node.end;
        }
        if let Some(reading) = &arrival.reading {
            node.role = reading.facts.role.clone();
            node.ending = reading.facts.ending;
            node.scope = Digest::of(reading.span.scope.as_bytes()).get() as u32;
            if node.id.is_none() {
                // Spans without ids must not pass for resends of each other.
                node.id = SpanId(Digest::of(arrival.place.span).get().to_be_bytes());
            }
        }
        node
    }

    pub fn is_root(&self) -> bool {
        self.rootness != Rootness::No
    }

    pub fn is_ordinary(&self) -> bool {
        matches!(self.role, Role::Ordinary)
    }

    pub fn makes_a_run(&self) -> bool {
        !matches!(self.role, Role::Ordinary | Role::Step)
    }

    pub fn model(&self) -> Option<&ModelCall> {
        if let Role::Model(call) = &self.role { Some(call) } else { None }
    }

    pub fn tool(&self) -> Option<&ToolCall> {
        if let Role::Tool(call) = &self.role { Some(call) } else { None }
    }

    /// [`of`](Self::of) puts the times in order, but nothing does for a node from a snapshot.
    pub fn duration(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    /// Touching at an end is no overlap, since some clocks count whole milliseconds.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.start == other.start || (self.start < other.end && other.start < self.end)
    }
}

/// A run's spans in order of arrival, each once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SpanSet {
    nodes: Vec<Node>,
    /// The spans and the tool requests in them, which is what the limits count.
    weight: u32,
    #[serde(skip)]
    index: Option<Box<Index>>,
}

#[derive(Clone, Debug)]
struct Index(HashMap<SpanId, u32>);

impl SpanSet {
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn weight(&self) -> u32 {
        self.weight
    }

    pub fn find(&self, id: SpanId) -> Option<usize> {
        match &self.index {
            Some(index) => index.0.get(&id).map(|&place| place as usize),
            None => self.nodes.iter().rposition(|node| node.id == id),
        }
    }

    /// Adds a span that [`find`](Self::find) did not, and returns its place.
    pub fn push(&mut self, node: Node) -> usize {
        let place = self.nodes.len();
        let requests = node.model().map_or(0, |call| call.requested_tools.len());
        self.weight = self.weight.saturating_add(1 + requests as u32);
        if place == self.nodes.capacity() {
            // Doubling would waste a third of all memory.
            self.nodes.reserve_exact((place / 4).max(4));
        }
        if let Some(index) = &mut self.index {
            index.0.insert(node.id, place as u32);
        }
        self.nodes.push(node);
        self.ensure_index();
        place
    }

    pub fn ensure_index(&mut self) {
        if self.index.is_none() && self.nodes.len() > SEARCHED {
            self.index = Some(Box::new(Index(self.nodes.iter().map(|node| node.id).zip(0..).collect())));
        }
    }

    pub fn mark_as_repeat(&mut self, place: usize) {
        self.nodes[place].repeats_call = true;
    }
}
