//! A run's totals, on its root or on a summary span.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Additions;
use super::span_tags::{ANOMALY, KIND, Kind, marks};
use super::splice::splice;
use crate::api::Hooks;
use crate::ids::{SpanId, TraceId};
use crate::layout::Segment;
use crate::record::RunValues;
use crate::rules::PLUGIN_VERSION;
use crate::wire::{self, Change, Fate, Malformed, Value, range_within, tag, write};

const MAX_TOOL_SEQUENCE: usize = 256;
const MAX_MODELS: usize = 256;

/// The attributes that say `values`, encoded as a span's fields.
pub fn totals_attributes(values: &RunValues, hooks: Hooks) -> Vec<u8> {
    let mut out = Additions::new(tag::ATTRIBUTES);
    let totals = &values.totals;
    if hooks.derive_dimensions {
        out.text("agent.run.outcome", totals.outcome.as_str());
        for (key, count) in [
            ("agent.run.turns", totals.turns),
            ("agent.run.model_calls", totals.model_calls),
            ("agent.run.tool_calls", totals.tool_calls),
            ("agent.run.tool_errors", totals.tool_errors),
            ("agent.run.duration_ms", totals.duration_ms),
            ("agent.run.tokens.in", totals.tokens.input),
            ("agent.run.tokens.cached", totals.tokens.cached),
            ("agent.run.tokens.cache_write", totals.tokens.cache_write),
            ("agent.run.tokens.uncached", totals.tokens.uncached),
            ("agent.run.tokens.out", totals.tokens.out),
            ("agent.run.tokens.reasoning", totals.tokens.reasoning),
        ] {
            out.count(key, count);
        }
        out.texts("agent.run.tool_sequence", totals.tool_sequence.iter().take(MAX_TOOL_SEQUENCE).map(|name| &**name));
        out.text("agent.run.tool_path", &totals.tool_path);
        out.value("agent.run.cost_usd", Value::Double(totals.cost_usd));
        out.value("agent.run.cost_delta_usd", Value::Double(values.cost_delta_usd));
        out.flag("agent.run.cost_complete", totals.cost_complete);
        out.texts("agent.run.models", totals.models.iter().take(MAX_MODELS).map(|name| &**name));
        for (key, label) in [
            ("agent.run.name", &totals.name),
            ("agent.run.prompt_version", &totals.prompt_version),
            ("agent.run.tenant", &totals.tenant),
            ("agent.run.user", &totals.user),
            ("agent.run.conversation", &totals.conversation),
        ] {
            label.iter().for_each(|label| out.text(key, label));
        }
    }
    if hooks.tag_anomalies {
        out.texts("agent.run.anomalies", totals.anomalies.iter().map(String::as_str));
        totals.anomalies.iter().for_each(|name| out.flag(format!("agent.run.anomaly.{name}"), true));
        if !totals.anomalies.is_empty() {
            out.flag(ANOMALY, true);
        }
    }
    out.flag("agent.run.payloads_kept", values.payloads_kept);
    if values.late_anomaly {
        out.flag("agent.run.late_anomaly", true);
    }
    out.count("agent.run.revision", values.revision.into());
    out.text("agent.run.segment", &values.segment);
    out.text("agent.run.rules_version", &values.rules_version);
    out.text("agent.run.rules_hash", &values.rules_hash);
    out.text("agent.run.prices_version", &values.prices_version);
    out.text("agent.run.plugin_version", values.plugin_version);
    out.encoded
}

/// Puts `totals` on the one span of `root`. With none, its trace was no run and it stays as it is.
pub fn stamp(root: &[u8], totals: &[u8]) -> Result<Vec<u8>, Malformed> {
    if totals.is_empty() {
        return Ok(root.to_vec());
    }
    let mut added = Additions::new(tag::ATTRIBUTES);
    added.text(KIND, Kind::Root.as_str());
    added.encoded.extend_from_slice(totals);
    let mut changes = Vec::new();
    wire::scan(root, |place| {
        let mut span = Vec::with_capacity(place.span.len() + added.encoded.len());
        // These two were provisional. What comes before the kind is the producer's own.
        let mut is_ours = false;
        let provisional = |_, key: &[u8]| {
            is_ours |= key == KIND.as_bytes();
            is_ours && (key == KIND.as_bytes() || key == ANOMALY.as_bytes())
        };
        splice(place.span, &added, &mut span, provisional, |_, _, _| Ok(false))?;
        changes.push(Change { span: range_within(root, place.span), fate: Fate::Replaced(span) });
        Ok(())
    })?;
    Ok(wire::rebuild(root, &changes)?.batch)
}

/// A span that carries the totals when the root cannot.
pub struct Summary<'a> {
    pub trace: TraceId,
    pub parent: SpanId,
    pub at: u64,
    pub segment: Segment,
    pub revision: u32,
    pub resource: &'a [u8],
}

impl Summary<'_> {
    pub fn batch(&self, totals: &[u8]) -> Vec<u8> {
        const INTERNAL: u64 = 1;
        let id = xxh3_64_with_seed(&self.revision.to_be_bytes(), self.segment.0).max(1);
        let mut span = Vec::new();
        write::bytes(&mut span, tag::TRACE_ID, &self.trace.0);
        write::bytes(&mut span, tag::SPAN_ID, &id.to_be_bytes());
        write::bytes(&mut span, tag::PARENT_SPAN_ID, &self.parent.0);
        write::bytes(&mut span, tag::NAME, b"agent.run.summary");
        write::varint(&mut span, tag::KIND, INTERNAL);
        write::fixed64(&mut span, tag::START, self.at);
        write::fixed64(&mut span, tag::END, self.at);
        span.extend(marks(Kind::Summary).encoded);
        span.extend_from_slice(totals);

        let scope = message(&[(tag::SCOPE_NAME, b"runfold"), (tag::SCOPE_VERSION, PLUGIN_VERSION.as_bytes())]);
        let scope_spans = message(&[(tag::SCOPE, &scope), (tag::SPANS, &span)]);
        let resource_spans = message(&[(tag::RESOURCE, self.resource), (tag::SCOPE_SPANS, &scope_spans)]);
        message(&[(tag::RESOURCE_SPANS, &resource_spans)])
    }
}

fn message(fields: &[(u32, &[u8])]) -> Vec<u8> {
    let mut out = Vec::new();
    fields.iter().for_each(|&(number, content)| write::bytes(&mut out, number, content));
    out
}
