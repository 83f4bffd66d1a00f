//! Hook three: judges a run when it closes, and watches it on the way there.

mod loops;
mod watch;

use std::collections::BTreeMap;
use std::ops::Range;

pub use watch::{Watch, shows_anomaly};

use crate::derive::Derived;
use crate::facts::Outcome;
use crate::intake::{Label, Labels};
use crate::pattern::Pattern;
use crate::record::Reason;
use crate::rules::{Anomalies, Condition, Override, Period, Policy, Subject};
use crate::runs::Run;

/// The anomalies that are no outcome.
pub const BUILT_IN: [&str; 8] =
    ["tool_error", "model_error", "long_run", "many_turns", "high_cost", "loop", "partial", "rule_error"];

/// Why a run has each of its anomalies.
pub type Findings = BTreeMap<String, Reason>;

/// Applies the rules' outcomes to `derived`, then finds its anomalies and lists them there.
pub fn judge(derived: &mut Derived<'_>, run: &Run, policy: &Policy, gaps: &[Range<u64>]) -> Findings {
    let mut findings = Findings::new();
    let rules = &policy.rules;
    if let Some(reason) = partial(derived, run, gaps) {
        derived.totals.cost_complete = false;
        derived.cost_gap.get_or_insert_with(|| Reason::built_in("the run is partial, so calls may be missing"));
        findings.insert("partial".into(), reason);
    }
    if !rules.outcomes.is_empty() {
        let subject = Subject::new(&derived.totals);
        for (index, (rule, condition)) in rules.outcomes.iter().zip(&policy.outcome_conditions).enumerate() {
            let reason = Reason::of_rule(format!("outcomes[{index}]"), &rule.when);
            if holds(condition, &subject, &reason, &mut findings) {
                (derived.totals.outcome, derived.outcome_reason) = (rule.outcome, reason);
                break;
            }
        }
    }
    if derived.totals.outcome != Outcome::Completed {
        findings.insert(derived.totals.outcome.as_str().into(), derived.outcome_reason.clone());
    }
    let thresholds = Thresholds::new(&rules.anomalies, &run.labels);
    let built_in = errors(derived).chain(thresholds.exceeded(derived));
    findings.extend(built_in.map(|(name, reason)| (name.into(), reason)));
    derived.totals.anomalies = findings.keys().cloned().collect();

    if !rules.anomalies.custom.is_empty() {
        let subject = Subject::new(&derived.totals);
        for (index, (rule, condition)) in rules.anomalies.custom.iter().zip(&policy.anomaly_conditions).enumerate() {
            let reason = Reason::of_rule(format!("anomalies.custom[{index}]"), &rule.when);
            if holds(condition, &subject, &reason, &mut findings) {
                findings.insert(rule.name.clone(), reason);
            }
        }
        derived.totals.anomalies = findings.keys().cloned().collect();
    }
    findings
}

/// A condition that fails on a run might have held, so the run is kept as a `rule_error`.
fn holds(condition: &Condition, subject: &Subject, reason: &Reason, findings: &mut Findings) -> bool {
    condition.holds(subject).unwrap_or_else(|error| {
        let reason = Reason::of_rule(&reason.rule, format!("the condition failed: {error}"));
        findings.entry("rule_error".into()).or_insert(reason);
        false
    })
}

type Finding = (&'static str, Reason);

fn errors(derived: &Derived<'_>) -> impl Iterator<Item = Finding> + use<> {
    let tree = &derived.tree;
    let failed = || tree.places().filter(|&place| tree.failed(place)).map(|place| tree.nodes[place]);
    let tool = failed().find_map(|node| Some(Reason::built_in(format!("{} failed", &*node.tool()?.name)).on(node.id)));
    let model =
        failed().find(|node| node.model().is_some()).map(|node| Reason::built_in("a model call failed").on(node.id));
    [("tool_error", tool), ("model_error", model)].into_iter().filter_map(|(name, reason)| Some((name, reason?)))
}

fn partial(derived: &Derived<'_>, run: &Run, gaps: &[Range<u64>]) -> Option<Reason> {
    if let Some(limit) = &run.limit_hit {
        return Some(Reason::of_rule(format!("limits.{}", &**limit), "the limit was reached"));
    }
    let head = derived.tree.nodes[derived.tree.head()?];
    let meets_a_gap = gaps.iter().any(|gap| head.start < gap.end && gap.start < head.end);
    meets_a_gap.then(|| Reason::built_in("the plugin started afresh before the run's root came").on(head.id))
}

/// A threshold, and the entry of `anomalies.overrides` that set it.
#[derive(Clone, Copy)]
struct Threshold<T> {
    value: T,
    set_by: Option<usize>,
}

impl<T> Threshold<T> {
    fn reason(&self, key: &str, detail: String) -> Reason {
        match self.set_by {
            Some(index) => Reason::of_rule(format!("anomalies.overrides[{index}].{key}"), detail),
            None => Reason::of_rule(format!("anomalies.{key}"), detail),
        }
    }
}

/// The thresholds for one run's agent and tenant.
struct Thresholds {
    duration: Threshold<Period>,
    turns: Threshold<u32>,
    cost_usd: Threshold<f64>,
    loop_repeats: Threshold<u32>,
}

impl Thresholds {
    fn new(rules: &Anomalies, labels: &Labels) -> Self {
        fn pick<T>(matching: &[(usize, &Override)], value: T, field: impl Fn(&Override) -> Option<T>) -> Threshold<T> {
            let set = matching
                .iter()
                .find_map(|&(index, entry)| Some(Threshold { value: field(entry)?, set_by: Some(index) }));
            set.unwrap_or(Threshold { value, set_by: None })
        }
        let fits = |pattern: &Option<Pattern>, label| {
            pattern
                .as_ref()
                .is_none_or(|pattern| labels.get(label).is_some_and(|value| pattern.matches(value.as_bytes())))
        };
        let entries = rules.overrides.iter().enumerate();
        let matching: Vec<_> = entries
            .filter(|(_, entry)| fits(&entry.agent, Label::Name) && fits(&entry.tenant, Label::Tenant))
            .collect();
        Self {
            duration: pick(&matching, rules.max_duration, |entry| entry.max_duration),
            turns: pick(&matching, rules.max_turns, |entry| entry.max_turns),
            cost_usd: pick(&matching, rules.max_cost_usd, |entry| entry.max_cost_usd),
            loop_repeats: pick(&matching, rules.loop_repeats, |entry| entry.loop_repeats),
        }
    }

    fn exceeded(&self, derived: &Derived<'_>) -> Vec<Finding> {
        let Self { duration, turns, cost_usd, loop_repeats } = self;
        let totals = &derived.totals;
        let mut findings = Vec::new();
        if derived.end - derived.start > duration.value.0 {
            let detail = format!("it lasted {}, over {}", Period(totals.duration_ms * 1_000_000), duration.value);
            findings.push(("long_run", duration.reason("max_duration", detail)));
        }
        if totals.turns > turns.value.into() {
            findings.push((
                "many_turns",
                turns.reason("max_turns", format!("{} turns, over {}", totals.turns, turns.value)),
            ));
        }
        if totals.cost_usd > cost_usd.value {
            let detail = format!("it cost ${}, over ${}", totals.cost_usd, cost_usd.value);
            findings.push(("high_cost", cost_usd.reason("max_cost_usd", detail)));
        }
        let calls: Vec<_> = derived.tools.iter().map(|tool| &tool.call).collect();
        if let Some(block) = loops::find(&calls, loops::MAX_BLOCK, loop_repeats.value) {
            let names: Vec<_> = calls[block.clone()].iter().map(|call| &*call.name).collect();
            let detail = format!("{} with the same arguments, {} times running", names.join(">"), loop_repeats.value);
            let mut reason = loop_repeats.reason("loop_repeats", detail);
            if let Some(&place) = derived.tools[block.end - 1].spans.first() {
                reason = reason.on(derived.tree.nodes[place].id);
            }
            findings.push(("loop", reason));
        }
        findings
    }
}
