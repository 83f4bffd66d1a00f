//! The rules: what users write, and the checked form that the engine runs on.

mod condition;
mod lint;
mod parse;
mod types;
mod validate;

use sha2::{Digest as _, Sha256};

pub use condition::{Condition, Subject};
pub use types::*;

use crate::api::{Hooks, Problem, RulesInfo};
use crate::dialects::Dialects;
use crate::intake::Sieve;
use crate::prices::Prices;

pub const PLUGIN_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Rules that have passed every check, with all that is built from them.
pub struct Policy {
    pub rules: Rules,
    pub hash: String,
    pub hooks: Hooks,
    pub dialects: Dialects,
    pub prices: Prices,
    pub sieve: Sieve,
    /// One for each of `rules.outcomes`.
    pub outcome_conditions: Vec<Condition>,
    /// One for each of `rules.anomalies.custom`.
    pub anomaly_conditions: Vec<Condition>,
}

impl Policy {
    pub fn load(json: &str) -> Result<Self, Vec<Problem>> {
        let mut problems = Vec::new();
        let Some(rules) = parse::rules(json, &mut problems) else { return Err(problems) };
        validate::values(&rules, &mut problems);

        let mut compile = |list: &[&str], index: usize, source: &str| {
            let index = index.to_string();
            let path = path(&[list, &[&index, "when"]].concat());
            Condition::compile(source).map_err(|problem| problems.push(Problem { path, ..problem })).ok()
        };
        let outcomes = rules.outcomes.iter().enumerate();
        let outcome_conditions = outcomes.filter_map(|(at, rule)| compile(&["outcomes"], at, &rule.when)).collect();
        let custom = rules.anomalies.custom.iter().enumerate();
        let anomaly_conditions =
            custom.filter_map(|(at, rule)| compile(&["anomalies", "custom"], at, &rule.when)).collect();

        let prices = Prices::new(&rules.prices).map_err(|problem| {
            let path = [path(&["prices"]), problem.path].concat();
            problems.push(Problem { path, message: problem.message, ..Problem::default() });
        });
        let (Ok(prices), true) = (prices, problems.is_empty()) else { return Err(problems) };

        let dialects = Dialects::new(&rules.dialects);
        let has = |hook| rules.hooks.contains(&hook);
        Ok(Self {
            hash: hex::encode(&Sha256::digest(serde_json::to_vec(&rules).unwrap_or_default())[..6]),
            hooks: Hooks {
                extract_payloads: has(Hook::ExtractPayloads),
                derive_dimensions: has(Hook::DeriveDimensions),
                tag_anomalies: has(Hook::TagAnomalies),
            },
            sieve: Sieve::new(&dialects, &rules.labels),
            dialects,
            prices,
            outcome_conditions,
            anomaly_conditions,
            rules,
        })
    }

    pub fn info(&self) -> RulesInfo {
        RulesInfo {
            version: self.rules.version.clone(),
            hash: self.hash.clone(),
            prices_version: self.prices.version().into(),
            plugin_version: PLUGIN_VERSION.into(),
            hooks: self.hooks,
        }
    }

    /// Whether anything goes on a root or a summary, so that a root has a reason to wait.
    pub fn writes_totals(&self) -> bool {
        self.hooks.derive_dimensions || self.hooks.tag_anomalies
    }
}

fn path(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|&key| key.into()).collect()
}

/// A suggestion for a word that is none of `known`.
fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let word = word.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&word, candidate);
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(best) if likeness(best) >= 0.8 => format!("did you mean `{best}`?"),
        _ => format!("use one of `{}`", known.join("`, `")),
    }
}
