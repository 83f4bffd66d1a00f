//! What the plugin leaves on spans, for the commands that read its output back. See `docs/attributes.md`.

use crate::wire::Attribute;

pub const KEEP: &str = "agent.keep";

const KINDS: [&str; 7] = ["root", "agent", "turn", "model", "tool", "step", "summary"];

/// The run values that say what produced the figures, and are no figures themselves.
pub const STAMPS: [&str; 5] = ["segment", "rules_version", "rules_hash", "prices_version", "plugin_version"];

/// Every other key that the plugin writes, apart from references: each prefix, and what may follow it.
const WRITTEN: [(&str, &[&str]); 7] = [
    ("", &["agent.kind", "agent.keep", "agent.anomaly", "sampling.priority"]),
    ("agent.call.", &["model", "provider", "cost_usd"]),
    ("agent.call.tokens.", &["in", "cached", "cache_write", "out"]),
    ("agent.tool.", &["name", "args_hash", "result_size", "ok"]),
    ("agent.run.tokens.", &["in", "cached", "cache_write", "uncached", "out", "reasoning"]),
    ("agent.run.", &STAMPS),
    ("agent.run.", &RUN_VALUES),
];

#[rustfmt::skip]
const RUN_VALUES: [&str; 21] = [
    "outcome", "turns", "model_calls", "tool_calls", "tool_errors", "duration_ms", "tool_sequence", "tool_path",
    "cost_usd", "cost_delta_usd", "cost_complete", "models", "anomalies", "name", "prompt_version", "tenant", "user",
    "conversation", "payloads_kept", "late_anomaly", "revision",
];

/// Whether the plugin ever writes this key. Producers use others under the same prefixes, such as `agent.run.id`.
pub fn is_written(key: &[u8]) -> bool {
    let is_listed = |(prefix, names): &(&str, &[&str])| {
        key.strip_prefix(prefix.as_bytes()).is_some_and(|rest| names.iter().any(|name| name.as_bytes() == rest))
    };
    key.starts_with(b"agent.run.anomaly.") || WRITTEN.iter().any(is_listed)
}

pub fn find<'a, 'b>(attributes: &'b [Attribute<'a>], key: &str) -> Option<&'b Attribute<'a>> {
    attributes.iter().rfind(|attribute| attribute.key == key.as_bytes())
}

/// The `agent.kind` of a span that the plugin has processed.
pub fn kind<'a>(attributes: &[Attribute<'a>]) -> Option<&'a str> {
    let kind = find(attributes, "agent.kind")?.as_str().filter(|kind| KINDS.contains(kind))?;
    find(attributes, KEEP)?.as_bool()?.then_some(kind)
}

/// A reference in the layout that the plugin writes: `<base>/payloads/<month>/<trace>/<segment>/<digest>.json`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reference<'a> {
    /// The store's URL or the rules' `base_url`, and then the partition's folder if there is one.
    pub base: &'a str,
    /// From `payloads/` on. It holds only hex digits and fixed text, so it cannot leave a store.
    pub key: &'a str,
    pub digest: &'a str,
}

impl<'a> Reference<'a> {
    pub fn parse(url: &'a str) -> Option<Self> {
        let (base, tail) = url.rsplit_once("/payloads/")?;
        let parts: Vec<_> = tail.strip_suffix(".json")?.splitn(5, '/').collect();
        let [month, trace, segment, digest] = parts[..] else { return None };
        let (year, month) = month.split_once('-')?;
        let fits = digest.len() == 64 && [year, month, trace, segment, digest].into_iter().all(is_hex);
        fits.then(|| Self { base, key: &url[base.len() + 1..], digest })
    }

    /// The last folder of the base, if it could be a partition's.
    pub fn partition(&self) -> Option<&'a str> {
        self.base.rsplit_once('/').map(|(_, folder)| folder).filter(|folder| folder.len() == 16 && is_hex(folder))
    }
}

fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
