//! One model call, however many spans recorded it.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::tree::Tree;
use crate::facts::{ModelCall, Role, ToolCall, Usage};
use crate::ids::ResponseId;

/// How many calls in flight with the same input are tried as another span's twin.
const TWIN_CANDIDATES: usize = 64;

pub struct Call<'a> {
    /// First the span whose figures win; the others fill its gaps.
    pub spans: Vec<usize>,
    /// The figures, without the requested tools.
    pub figures: ModelCall,
    pub requested_tools: &'a [ToolCall],
    pub failed: bool,
    /// An agent's own usage, and no call of its own.
    pub of_agent: bool,
}

impl<'a> Call<'a> {
    fn of(tree: &Tree<'a>, place: usize, call: &'a ModelCall) -> Self {
        let mut new = Self {
            spans: vec![place],
            figures: ModelCall { is_embedding: call.is_embedding, ..ModelCall::default() },
            requested_tools: &[],
            failed: tree.failed(place),
            of_agent: false,
        };
        new.fill(call, &call.requested_tools);
        new
    }

    pub fn is_turn(&self) -> bool {
        !self.of_agent && !self.figures.is_embedding
    }

    pub fn is_measured(&self) -> bool {
        self.figures.usage.is_reported() || self.figures.reported_cost_usd.is_some()
    }

    fn fill(&mut self, other: &ModelCall, requested_tools: &'a [ToolCall]) {
        self.fill_names(other);
        let figures = &mut self.figures;
        figures.response_id = figures.response_id.or(other.response_id);
        figures.usage = figures.usage.or(other.usage);
        figures.reported_cost_usd = figures.reported_cost_usd.or(other.reported_cost_usd);
        figures.extras = figures.extras.take().or_else(|| other.extras.clone());
        figures.gives_answer |= other.gives_answer;
        figures.wants_tool = (figures.wants_tool || other.wants_tool) && !figures.gives_answer;
        if self.requested_tools.is_empty() {
            self.requested_tools = requested_tools;
        }
    }

    fn fill_names(&mut self, other: &ModelCall) {
        let figures = &mut self.figures;
        // Any host is called through OpenAI's client, and only the framework above it may know which.
        if figures.provider.as_deref().is_some_and(|provider| provider.eq_ignore_ascii_case("openai"))
            && let (Some(own), Some(outer)) = (&figures.request_model, other.request_model.as_ref().or(other.model()))
            && outer.strip_suffix(&**own).is_some_and(|route| route.is_empty() || route.ends_with('/'))
        {
            figures.provider = other.provider.clone().or(figures.provider.take());
            let own = figures.request_model.replace(outer.clone());
            figures.response_model = figures.response_model.take().or(other.response_model.clone()).or(own);
        }
        figures.response_model = figures.response_model.take().or_else(|| other.response_model.clone());
        figures.request_model = figures.request_model.take().or_else(|| other.request_model.clone());
        figures.provider = figures.provider.take().or_else(|| other.provider.clone());
        figures.service_tier = figures.service_tier.take().or_else(|| other.service_tier.clone());
    }

    fn absorb(&mut self, other: Self) {
        self.fill(&other.figures, other.requested_tools);
        self.failed |= other.failed;
        self.spans.extend(other.spans);
    }
}

/// The run's calls in order of start, with the usage of agents that have none recorded under them.
pub fn calls<'a>(tree: &Tree<'a>) -> Vec<Call<'a>> {
    let mut calls = merge_twins(tree, merge_nested(tree));
    calls.extend(agent_usage(tree, &calls));
    calls.sort_by_key(|call| call.spans[0]);
    calls
}

/// Spans that lie one under the other, with no tool or agent between, are one call.
///
/// A span over several others is not: those are separate attempts, each billed.
fn merge_nested<'a>(tree: &Tree<'a>) -> Vec<Call<'a>> {
    let mut calls: Vec<Call<'a>> = Vec::new();
    let mut beneath: HashMap<usize, Beneath> = HashMap::default();
    for &place in tree.top_down.iter().rev() {
        let Some(call) = tree.nodes[place].model() else { continue };
        let mut found = match beneath.remove(&place) {
            None => {
                calls.push(Call::of(tree, place, call));
                Beneath { direct: vec![calls.len() - 1], several: false, measured: false }
            }
            Some(found) => found.join(tree, place, call, &mut calls),
        };
        found.measured |= found.direct.iter().any(|&index| calls[index].is_measured());
        let is_same_kind =
            |outer: &usize| tree.nodes[*outer].model().is_some_and(|outer| outer.is_embedding == call.is_embedding);
        if let Some(outer) = tree.above[place].caller.filter(is_same_kind) {
            let all = beneath.entry(outer).or_default();
            all.several |= found.several || !all.direct.is_empty();
            all.measured |= found.measured;
            all.direct.extend(found.direct);
        }
    }
    calls.sort_by_key(|call| call.spans[0]);
    calls
}

/// The calls under a model span.
#[derive(Default)]
struct Beneath {
    /// For each model span right under it, that span's last call.
    direct: Vec<usize>,
    several: bool,
    measured: bool,
}

impl Beneath {
    fn join<'a>(mut self, tree: &Tree<'a>, place: usize, outer: &'a ModelCall, calls: &mut [Call<'a>]) -> Self {
        let last = self.direct.iter().copied().max_by_key(|&index| calls[index].spans[0]).unwrap_or_default();
        let mut outer = Call::of(tree, place, outer);
        if self.several {
            // A failed attempt may have gone to another model, so only a nameless one is named.
            for &index in self.direct.iter().filter(|&&index| index != last) {
                if calls[index].figures.model().is_none() {
                    calls[index].fill_names(&outer.figures);
                }
            }
            if self.measured {
                // Its figures are their sum, or the last one's.
                let figures = &mut outer.figures;
                (figures.usage, figures.extras, figures.reported_cost_usd) = (Usage::default(), None, None);
            }
        }
        calls[last].absorb(outer);
        self.direct = vec![last];
        self
    }
}

/// Merges calls that share a response id or, lacking ids, come from different scopes, overlap in
/// time and report the same input.
fn merge_twins<'a>(tree: &Tree<'a>, calls: Vec<Call<'a>>) -> Vec<Call<'a>> {
    let mut merged: Vec<Call<'a>> = Vec::with_capacity(calls.len());
    let mut by_id: HashMap<ResponseId, usize> = HashMap::default();
    let mut by_input: HashMap<Option<u64>, VecDeque<usize>> = HashMap::default();
    for call in calls {
        let start = tree.nodes[call.spans[0]].start;
        let in_flight = by_input.entry(input(&call.figures)).or_default();
        while in_flight.front().is_some_and(|&index| tree.nodes[merged[index].spans[0]].end < start) {
            in_flight.pop_front();
        }
        let same_id = call.figures.response_id.and_then(|id| by_id.get(&id).copied());
        let twin = same_id.filter(|&index| !is_id_reused(tree, &merged[index], &call)).or_else(|| {
            let candidates = in_flight.iter().take(TWIN_CANDIDATES).enumerate();
            let twins = candidates.filter(|&(_, &index)| are_twins(tree, &merged[index], &call));
            let (queued, _) =
                twins.min_by_key(|&(_, &index)| merged[index].figures.usage.output != call.figures.usage.output)?;
            // To the back, so that calls still without a twin are tried first.
            let index = in_flight.remove(queued)?;
            in_flight.push_back(index);
            Some(index)
        });
        let index = twin.unwrap_or(merged.len());
        call.figures.response_id.iter().for_each(|&id| _ = by_id.insert(id, index));
        match merged.get_mut(index) {
            Some(earlier) if innerness(tree, &call) < innerness(tree, earlier) => {
                let outer = std::mem::replace(earlier, call);
                earlier.absorb(outer);
            }
            Some(earlier) => earlier.absorb(call),
            None => {
                in_flight.push_back(index);
                merged.push(call);
            }
        }
    }
    merged
}

fn input(call: &ModelCall) -> Option<u64> {
    call.usage.is_reported().then(|| call.usage.settle().input)
}

/// Of two siblings, the one that wraps the other lasts longer.
fn innerness(tree: &Tree<'_>, call: &Call<'_>) -> (u64, bool) {
    let node = tree.nodes[call.spans[0]];
    (node.duration(), call.figures.response_id.is_none())
}

/// Some servers draw their ids from a few hundred, or always send the same.
fn is_id_reused(tree: &Tree<'_>, a: &Call<'_>, b: &Call<'_>) -> bool {
    let differ = input(&a.figures).zip(input(&b.figures)).is_some_and(|(a, b)| a != b);
    differ && !tree.nodes[a.spans[0]].overlaps(tree.nodes[b.spans[0]])
}

fn are_twins(tree: &Tree<'_>, a: &Call<'_>, b: &Call<'_>) -> bool {
    // A call has a handful of spans; the bound is for input that was made up to have thousands.
    let scopes = |call: &Call<'_>| call.spans.iter().take(8).map(|&place| tree.nodes[place].scope).collect::<Vec<_>>();
    tree.nodes[a.spans[0]].overlaps(tree.nodes[b.spans[0]])
        && look_alike(&a.figures, &b.figures)
        && (input(&a.figures).is_some() || a.failed == b.failed)
        && !scopes(a).iter().any(|scope| scopes(b).contains(scope))
}

/// Whether two spans without a shared response id could be one call, going by what they report. One
/// call can have a gateway's id and the provider's, but never two of a kind.
pub fn look_alike(a: &ModelCall, b: &ModelCall) -> bool {
    let models_agree = || a.model().zip(b.model()).is_none_or(|(a, b)| a.contains(&**b) || b.contains(&**a));
    a.is_embedding == b.is_embedding
        && a.response_id.zip(b.response_id).is_none_or(|(a, b)| a.is_gateways() != b.is_gateways())
        && input(a) == input(b)
        && (input(a).is_some() || models_agree())
}

/// An agent's own usage counts only when nothing under it has any.
fn agent_usage<'a>(tree: &Tree<'a>, calls: &[Call<'a>]) -> Vec<Call<'a>> {
    let own_usage = |place: usize| match &tree.nodes[place].role {
        Role::Agent { usage: Some(call), .. } if call.usage.is_reported() || call.reported_cost_usd.is_some() => {
            Some(&**call)
        }
        _ => None,
    };
    if !tree.places().any(|place| own_usage(place).is_some()) {
        return Vec::new();
    }
    let mut measured = vec![false; tree.nodes.len()];
    // A call whose parent never came may belong to any agent that was running at the time.
    let mut strays = Vec::new();
    for call in calls.iter().filter(|call| call.is_measured() && !call.figures.is_embedding) {
        call.spans.iter().for_each(|&place| measured[place] = true);
        if call.spans.iter().all(|&place| !tree.above[place].agent && !tree.above[place].root) {
            strays.push(tree.nodes[call.spans[0]].start);
        }
    }
    strays.sort_unstable();
    let turns = || calls.iter().filter(|call| call.is_turn());
    let sole_model = turns().next().filter(|first| turns().all(|call| call.figures.model() == first.figures.model()));

    let mut counted = Vec::new();
    for &place in tree.top_down.iter().rev() {
        let node = tree.nodes[place];
        if let Some(usage) = own_usage(place) {
            let stray = strays.get(strays.partition_point(|&start| start < node.start));
            if !measured[place] && stray.is_none_or(|&start| start > node.end) {
                let mut call =
                    Call { of_agent: true, requested_tools: &[], failed: false, ..Call::of(tree, place, usage) };
                if let (None, Some(sole)) = (usage.model(), sole_model) {
                    call.fill_names(&sole.figures);
                }
                counted.push(call);
            }
            measured[place] = true;
        }
        if let Some(parent) = tree.parents[place] {
            measured[parent] |= measured[place];
        }
    }
    counted
}
