//! Hook two: works out a run's outcome, turns, tools, tokens and cost from the facts of its spans.
//!
//! The result depends on the set of spans alone, never on the order in which they came.

mod calls;
mod declarations;
mod outcome;
mod repeats;
mod tools;
mod tree;

use foldhash::HashSet;

pub use repeats::repeats_call;
pub use tools::Tool;
pub use tree::Tree;

use crate::facts::{ModelCall, Role, Tokens};
use crate::ids::SpanId;
use crate::intake::Label;
use crate::prices::{Price, Prices};
use crate::record::{CallRecord, Reason, ToolRecord, Totals};
use crate::rules::Policy;
use crate::runs::Run;
use calls::Call;
use declarations::Declarations;

const UNITS_PER_USD: f64 = 1e12;

/// A run, counted.
pub struct Derived<'a> {
    pub tree: Tree<'a>,
    calls: Vec<(Call<'a>, Option<Price>)>,
    pub tools: Vec<Tool>,
    /// With the built-in outcome, and no anomalies yet.
    pub totals: Totals,
    pub outcome_reason: Reason,
    pub cost_gap: Option<Reason>,
    pub unpriced_calls: u32,
    pub start: u64,
    pub end: u64,
}

pub fn derive<'a>(run: &'a Run, policy: &Policy) -> Derived<'a> {
    let tree = Tree::new(run.spans.nodes());
    let calls = calls::calls(&tree);
    let tools = tools::tools(&tree, &calls);
    let declarations = Declarations::new(&tree, &run.declarations);
    let (outcome, outcome_reason) = outcome::outcome(&tree, &calls, declarations.outcome());

    let model_calls = calls.iter().filter(|call| call.is_turn()).count() as u64;
    let turns = match tree.nodes.iter().filter(|node| node.role == Role::Turn).count() as u64 {
        0 if model_calls == 0 => declarations.total_turns().map_or(0, u64::from),
        0 => model_calls,
        turn_spans => turn_spans,
    };

    let priced = |call: Call<'a>| {
        let price = price(&policy.prices, &call.figures, tree.nodes[call.spans[0]].start);
        (call, price)
    };
    let calls: Vec<_> = calls.into_iter().map(priced).collect();
    let mut tokens = Tokens::default();
    calls.iter().for_each(|(call, _)| tokens += call.figures.usage.settle());
    let cost = sum_usd(calls.iter().filter_map(|(_, price)| price.as_ref()).map(|price| price.usd));
    let cost = cost.or_else(|| declarations.total_cost_usd());
    let cost_gap = cost_gap(&tree, &calls);

    let mut seen = HashSet::default();
    let models = calls.iter().filter_map(|(call, _)| call.figures.model()).filter(|&model| seen.insert(model));
    let tool_sequence: Vec<_> = tools.iter().map(|tool| tool.call.name.clone()).collect();
    let extent = || tree.agent_spans().chain(tree.head()).map(|place| tree.nodes[place]).filter(|node| node.end > 0);
    let start = extent().map(|node| node.start).min().unwrap_or(0);
    let end = extent().map(|node| node.end).max().unwrap_or(0).max(start);
    let totals = Totals {
        outcome,
        turns,
        model_calls,
        tool_calls: tools.len() as u64,
        tool_errors: tools.iter().filter(|tool| tool.failed).count() as u64,
        duration_ms: (end - start) / 1_000_000,
        tool_path: tools::path(&tool_sequence),
        tool_sequence,
        tokens: tokens.into(),
        cost_usd: round_usd(cost.unwrap_or(0.0)),
        cost_complete: cost_gap.is_none(),
        models: models.cloned().collect(),
        anomalies: Vec::new(),
        name: run.labels.get(Label::Name),
        prompt_version: run.labels.get(Label::PromptVersion),
        tenant: run.labels.get(Label::Tenant),
        user: run.labels.get(Label::User),
        conversation: run.labels.get(Label::Conversation),
    };
    let unpriced_calls = calls.iter().filter(|(call, price)| price.is_none() && call.is_measured()).count() as u32;
    Derived { tree, calls, tools, totals, outcome_reason, cost_gap, unpriced_calls, start, end }
}

/// What one call cost, at the prices of its own time.
pub fn price(prices: &Prices, call: &ModelCall, start: u64) -> Option<Price> {
    let is_measured = call.usage.is_reported() || call.reported_cost_usd.is_some();
    is_measured.then(|| prices.price(call, &call.usage.settle(), start)).flatten()
}

/// Adds whole units, so that a run's cost is exactly the sum of what its calls say.
fn sum_usd(costs: impl Iterator<Item = f64>) -> Option<f64> {
    costs.map(|usd| (usd * UNITS_PER_USD).round()).reduce(|sum, units| sum + units).map(|units| units / UNITS_PER_USD)
}

/// To a millionth of a millionth, which hides the noise of adding doubles and nothing else.
pub fn round_usd(usd: f64) -> f64 {
    const PRECISE_BELOW: f64 = 1e3;
    if usd.abs() >= PRECISE_BELOW {
        return usd.clamp(f64::MIN, f64::MAX);
    }
    // Adding zero turns a negative zero positive.
    (usd * UNITS_PER_USD).round() / UNITS_PER_USD + 0.0
}

fn cost_gap(tree: &Tree<'_>, calls: &[(Call<'_>, Option<Price>)]) -> Option<Reason> {
    let gap = calls.iter().filter(|(_, price)| price.is_none()).find_map(|(call, _)| {
        let figures = &call.figures;
        let detail = match figures.model() {
            _ if call.failed && !call.is_measured() => return None,
            _ if !call.is_measured() => "a call reported no usage".into(),
            Some(model) => format!("no price is known for {}", &**model),
            None => "a call named no model".into(),
        };
        Some(Reason::built_in(detail).on(tree.nodes[call.spans[0]].id))
    });
    let half_measured = calls.iter().find(|(call, _)| {
        let usage = call.figures.usage;
        let lacks_a_side = usage.input.is_none() || (usage.output.is_none() && !call.figures.is_embedding);
        usage.is_reported() && lacks_a_side && !call.failed
    });
    gap.or_else(|| {
        let reason = Reason::built_in("a call reported only one of its input and its output");
        half_measured.map(|(call, _)| reason.on(tree.nodes[call.spans[0]].id))
    })
    .or_else(|| calls.is_empty().then(|| Reason::built_in("the run has no recorded model call")))
}

impl Derived<'_> {
    /// The root, or else the top of the first agent span's chain of parents.
    pub fn topmost(&self) -> SpanId {
        let tree = &self.tree;
        let place = tree.head().or_else(|| Some(tree.above[tree.agent_spans().next()?].top));
        place.map(|place| tree.nodes[place].id).unwrap_or_default()
    }

    fn span_ids(&self, places: &[usize]) -> Vec<String> {
        places.iter().map(|&place| self.tree.nodes[place].id.to_string()).collect()
    }

    pub fn call_records(&self) -> Vec<CallRecord> {
        let record = |(call, price): &(Call<'_>, Option<Price>)| CallRecord {
            span_ids: self.span_ids(&call.spans),
            kind: match (call.of_agent, call.figures.is_embedding) {
                (true, _) => "agent",
                (false, true) => "embedding",
                (false, false) => "model",
            },
            model: call.figures.model().cloned(),
            provider: call.figures.provider.clone(),
            failed: call.failed,
            tokens: call.figures.usage.is_reported().then(|| call.figures.usage.settle().into()),
            cost_usd: price.as_ref().map(|price| round_usd(price.usd)),
            priced_by: price.as_ref().map(|price| price.source.as_str()),
        };
        self.calls.iter().map(record).collect()
    }

    pub fn tool_records(&self) -> Vec<ToolRecord> {
        let record = |tool: &Tool| ToolRecord {
            span_ids: self.span_ids(&tool.spans),
            name: tool.call.name.clone(),
            ok: !tool.failed,
        };
        self.tools.iter().map(record).collect()
    }
}
