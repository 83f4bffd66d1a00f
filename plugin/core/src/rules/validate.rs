//! Checks the values that are of the right type and still make no sense.

use super::{Rules, path};
use crate::anomalies::BUILT_IN;
use crate::api::Problem;
use crate::facts::Outcome;

const MAX_RECENT_SPANS: u32 = 1 << 22;

pub fn values(rules: &Rules, problems: &mut Vec<Problem>) {
    let mut require = |holds: bool, keys: &[&str], message: &str, suggestion: &str| {
        if !holds {
            let (message, suggestion) = (message.into(), Some(suggestion.into()));
            problems.push(Problem { path: path(keys), message, suggestion, ..Problem::default() });
        }
    };

    require(
        rules.version.len() <= 256,
        &["version"],
        "longer than 256 bytes",
        "it goes on every run; use a short name",
    );
    require(
        (0.0..=100.0).contains(&rules.payloads.keep_percent),
        &["payloads", "keep_percent"],
        "must be from 0 to 100",
        "10 keeps the payloads of a tenth of normal runs",
    );
    require(
        rules.payloads.base_url.as_deref().is_none_or(is_bare_url),
        &["payloads", "base_url"],
        "must be an absolute URL with no credentials, query or spaces",
        "write it like `https://payloads.example.com/agents`",
    );
    require(rules.runs.idle.0 > 0, &["runs", "idle"], "must be above zero", "the default is `15m`");

    let anomalies = &rules.anomalies;
    let mut thresholds = vec![(vec!["anomalies"], Some(anomalies.max_cost_usd), Some(anomalies.loop_repeats))];
    let indexes: Vec<_> = (0..anomalies.overrides.len()).map(|index| index.to_string()).collect();
    for (entry, index) in anomalies.overrides.iter().zip(&indexes) {
        let keys = vec!["anomalies", "overrides", index];
        let applies = entry.agent.is_some() || entry.tenant.is_some();
        require(applies, &keys, "applies to no agent or tenant", "add `agent:` or `tenant:`");
        thresholds.push((keys, entry.max_cost_usd, entry.loop_repeats));
    }
    for (keys, cost, repeats) in thresholds {
        let at = |key| [&keys[..], &[key]].concat();
        require(cost.is_none_or(|cost| cost >= 0.0), &at("max_cost_usd"), "must not be negative", "the default is 1.0");
        require(
            repeats.is_none_or(|repeats| repeats >= 2),
            &at("loop_repeats"),
            "must be 2 or more",
            "the default is 3",
        );
    }

    for (index, custom) in anomalies.custom.iter().enumerate() {
        let (name, keys) = (custom.name.as_str(), ["anomalies", "custom", &index.to_string(), "name"]);
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
        require(
            plain && (1..=64).contains(&name.len()),
            &keys,
            "must be 1 to 64 letters, digits, `_` or `-`",
            "it becomes part of an attribute's key; write it like `large_refund`",
        );
        let built_in = BUILT_IN.contains(&name) || Outcome::ALL.iter().any(|outcome| outcome.as_str() == name);
        require(!built_in, &keys, "is a built-in name", "choose another");
        let repeated = anomalies.custom.iter().take(index).any(|earlier| earlier.name == name);
        require(!repeated, &keys, "is used twice", "join the two conditions with `||`");
    }

    let limits = &rules.limits;
    for (key, limit) in [
        ("open_runs", limits.open_runs),
        ("open_spans", limits.open_spans),
        ("spans_per_run", limits.spans_per_run),
        ("closed_runs_mib", limits.closed_runs_mib),
        ("recent_spans", limits.recent_spans),
    ] {
        require(limit > 0, &["limits", key], "must be 1 or more", "leave it out for the default");
    }
    require(
        limits.recent_spans <= MAX_RECENT_SPANS,
        &["limits", "recent_spans"],
        &format!("must be at most {MAX_RECENT_SPANS}"),
        "leave it out for the default",
    );
}

fn is_bare_url(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, rest)| {
        let authority = rest.split('/').next().unwrap_or_default();
        !scheme.is_empty() && !rest.is_empty() && !authority.contains('@')
    }) && !url.contains(|c: char| c.is_whitespace() || c.is_control() || matches!(c, '?' | '#'))
}
