//! How a run ended, by the built-in rules.

use foldhash::HashSet;

use super::calls::Call;
use super::tree::Tree;
use crate::facts::{Ending, Outcome, Role};
use crate::ids::SpanId;
use crate::record::Reason;

pub fn outcome(tree: &Tree<'_>, calls: &[Call<'_>], declared: Option<(SpanId, Outcome)>) -> (Outcome, Reason) {
    if let Some((span, outcome)) = declared {
        return (outcome, Reason::built_in("a span declared it").on(span));
    }
    let head = tree.head();
    let spans_of_calls =
        tree.places().filter(|&place| matches!(tree.nodes[place].role, Role::Model(_) | Role::Tool(_)));
    let wrappers: HashSet<_> = spans_of_calls.filter_map(|place| tree.above[place].outermost).collect();
    for (ending, outcome, detail) in [
        (Ending::Paused, Outcome::Escalated, "the run paused for a person"),
        (Ending::LimitReached, Outcome::BudgetExhausted, "the run reached a turn, token or cost limit"),
        (Ending::Stopped, Outcome::Halted, "a guardrail or a cancellation stopped the run"),
        (Ending::Error, Outcome::Failed, "the root or a top-level agent ended in an error"),
    ] {
        let counts =
            |place| ends_run(tree, place, head) || (wrappers.contains(&place) && stands_for_agent(tree, place));
        let found = tree.places().find(|&place| tree.nodes[place].ending == ending && counts(place));
        if let Some(place) = found {
            return (outcome, Reason::built_in(detail).on(tree.nodes[place].id));
        }
    }
    if head.is_none() {
        return (Outcome::Incomplete, Reason::built_in("no root came"));
    }
    let is_answered = |call: &Call<'_>| {
        tree.nodes[call.spans[0]..].iter().any(|node| node.tool().is_some_and(|tool| tool.delivers_answer))
    };
    match calls.iter().rfind(|call| call.is_turn()) {
        Some(last) if last.figures.wants_tool && !is_answered(last) => {
            let reason = Reason::built_in("the last model call asked for a tool, and no call followed");
            (Outcome::Halted, reason.on(tree.nodes[last.spans[0]].id))
        }
        _ => (Outcome::Completed, Reason::built_in("nothing showed any other ending")),
    }
}

/// Whether the way this span ended is the way that the run did.
fn ends_run(tree: &Tree<'_>, place: usize, head: Option<usize>) -> bool {
    let (node, above) = (tree.nodes[place], tree.above[place]);
    if head.is_some_and(|head| head == place || (node.is_root() && node.rootness == tree.nodes[head].rootness)) {
        return true;
    }
    let is_agent = matches!(node.role, Role::Agent { .. });
    if is_agent && !above.tool && !above.working_agent {
        return true;
    }
    match node.ending {
        _ if node.is_ordinary() => false,
        Ending::Fine => false,
        Ending::Paused => true,
        Ending::LimitReached | Ending::Stopped => !tree.went_on_after(place),
        // Wrappers of one agent cannot be told from a parent agent, except that they do not go on.
        Ending::Error => is_agent && !above.tool && !tree.went_on_after(place),
    }
}

/// Some frameworks have no agent span: a chain or a turn is all that lies over the calls.
fn stands_for_agent(tree: &Tree<'_>, place: usize) -> bool {
    matches!(tree.nodes[place].role, Role::Step | Role::Turn) && !tree.went_on_after(place)
}
