//! What the producer itself says about the run.

use foldhash::HashMap;

use super::tree::Tree;
use crate::facts::{Declared, Outcome, Role};
use crate::ids::SpanId;

/// In order of their spans' ends. Of several, the last speaks for the run.
pub struct Declarations(Vec<(u64, SpanId, Declared)>);

impl Declarations {
    pub fn new(tree: &Tree<'_>, declared: &[(SpanId, Declared)]) -> Self {
        let declared: HashMap<_, _> = declared.iter().copied().collect();
        let of_span = |place: usize| {
            let node = tree.nodes[place];
            let mut declared = *declared.get(&node.id)?;
            let is_agent = |place: &usize| matches!(tree.nodes[*place].role, Role::Agent { .. });
            let speaker = Some(place).filter(is_agent).or(tree.above[place].caller.filter(is_agent));
            let above = speaker.filter(|&agent| !tree.nodes[agent].is_root()).map(|agent| tree.above[agent]);
            // An agent that a tool called speaks for itself alone. One that another handed over to can end the
            // run, but its success must not hide that other's failure.
            if above.is_some_and(|above| above.working_agent) {
                declared.outcome.take_if(|outcome| *outcome == Outcome::Completed);
            }
            above.is_none_or(|above| !above.tool).then_some((node.end, node.id, declared))
        };
        let mut all: Vec<_> = tree.places().filter_map(of_span).collect();
        all.sort_unstable_by_key(|&(end, id, _)| (end, id));
        Self(all)
    }

    pub fn outcome(&self) -> Option<(SpanId, Outcome)> {
        self.0.iter().rev().find_map(|(_, id, declared)| Some((*id, declared.outcome?)))
    }

    pub fn total_turns(&self) -> Option<u32> {
        self.0.iter().rev().find_map(|(.., declared)| declared.total_turns)
    }

    pub fn total_cost_usd(&self) -> Option<f64> {
        self.0.iter().rev().find_map(|(.., declared)| declared.total_cost_usd)
    }
}
