//! Hook one: chooses the values of a span that move to the object store.

mod json;

use crate::api::Body;
use crate::dialects::Content;
use crate::pattern::Pattern;
use crate::rules::Policy;
use crate::wire::{Attribute, Attributes, Span, Value, range_within};

/// Values that are not content move from this size.
const OTHER_MIN_BYTES: usize = 1024;
/// What tells how a span failed stays on it up to this size, to be searched.
const DIAGNOSTIC_MAX_BYTES: usize = 16 * 1024;

/// One payload of a span, and what it replaces there.
#[derive(Clone, Debug)]
pub struct Move {
    /// The event that holds it; `None` for the span itself.
    pub event: Option<usize>,
    pub key: Box<[u8]>,
    /// The places, among the holder's attributes, of those that it replaces.
    pub members: Vec<usize>,
    pub encoding: Encoding,
}

/// How the stored bytes give back what was on the span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// A string, byte for byte.
    Text,
    /// Any other value, as JSON.
    Json,
    /// Several attributes, as one JSON object.
    Attributes,
    StatusMessage,
    EventName,
}

impl Encoding {
    /// The value of `<key>.encoding`, which a plain string does without.
    pub fn label(self) -> Option<&'static str> {
        match self {
            Self::Text => None,
            Self::Json => Some("json"),
            Self::Attributes => Some("attributes"),
            Self::StatusMessage => Some("status_message"),
            Self::EventName => Some("event_name"),
        }
    }
}

/// Gives `found` each payload of a span of `batch`: the span's own first, then each event's.
pub fn payloads(span: &Span<'_>, batch: &[u8], policy: &Policy, mut found: impl FnMut(Move, Body)) {
    let chooser = Chooser { batch, policy };
    let dialects = &policy.dialects;
    chooser.attributes(&span.attributes, None, |key| dialects.content(key), &mut found);
    chooser.long_text(span.status_message, None, "otel.status_description", Encoding::StatusMessage, &mut found);
    for (index, event) in span.events.iter().enumerate() {
        chooser.attributes(&event.attributes, Some(index), |key| dialects.event_content(event.name, key), &mut found);
        chooser.long_text(event.name, Some(index), "otel.event.name", Encoding::EventName, &mut found);
    }
}

struct Chooser<'a> {
    batch: &'a [u8],
    policy: &'a Policy,
}

/// An attribute that moves if its payload, all told, reaches `from` bytes.
struct Candidate<'a> {
    payload_key: &'a [u8],
    place: usize,
    size: usize,
    from: usize,
}

impl Chooser<'_> {
    fn attributes<'a>(
        &self,
        attributes: &Attributes<'a>,
        event: Option<usize>,
        content: impl Fn(&'a str) -> Option<Content<'a>>,
        found: &mut impl FnMut(Move, Body),
    ) {
        let mut candidates: Vec<_> = (attributes.iter().enumerate())
            .filter_map(|(place, attribute)| self.candidate(place, attribute, content(attribute.key)))
            .collect();
        // One payload a key, so that a repeated key cannot leave two references.
        candidates.sort_by_key(|candidate| candidate.payload_key);
        for group in candidates.chunk_by(|a, b| a.payload_key == b.payload_key) {
            let size: usize = group.iter().map(|candidate| candidate.size).sum();
            if size == 0 || group.iter().all(|candidate| size < candidate.from) {
                continue;
            }
            let (key, first) = (group[0].payload_key, attributes.0[group[0].place]);
            let members: Vec<_> = group.iter().map(|candidate| candidate.place).collect();
            let (encoding, body) = match first.value {
                _ if group.len() > 1 || first.key_bytes != key => {
                    let family = members.iter().map(|&place| attributes.0[place]);
                    (Encoding::Attributes, Body::Inline(json::attributes(family, size)))
                }
                Value::String(text) => (Encoding::Text, Body::InBatch(range_within(self.batch, text))),
                value => (Encoding::Json, Body::Inline(json::value(value))),
            };
            found(Move { event, key: key.into(), members, encoding }, body);
        }
    }

    fn candidate<'a>(
        &self,
        place: usize,
        attribute: &Attribute<'a>,
        content: Option<Content<'a>>,
    ) -> Option<Candidate<'a>> {
        let rules = &self.policy.rules.payloads;
        let (key, size) = (attribute.key_bytes, attribute.value.size());
        let (payload_key, size) = match content {
            Some(Content::Family(family)) => (family.as_bytes(), size + key.len()),
            _ => (key, size),
        };
        let listed =
            |patterns: &[Pattern]| Pattern::any_matches(patterns, key) || Pattern::any_matches(patterns, payload_key);
        let min_bytes = rules.min_bytes as usize;
        let from = match content {
            _ if listed(&rules.never_move) => return None,
            _ if listed(&rules.always_move) => 0,
            Some(_) => min_bytes,
            None if key.starts_with(b"exception.") => min_bytes.max(DIAGNOSTIC_MAX_BYTES + 1),
            None => min_bytes.max(OTHER_MIN_BYTES),
        };
        (content.is_some() || size >= from).then_some(Candidate { payload_key, place, size, from })
    }

    fn long_text(
        &self,
        text: &[u8],
        event: Option<usize>,
        key: &str,
        encoding: Encoding,
        found: &mut impl FnMut(Move, Body),
    ) {
        let rules = &self.policy.rules.payloads;
        let too_long = text.len() > DIAGNOSTIC_MAX_BYTES && text.len() >= rules.min_bytes as usize;
        let moves = too_long || (!text.is_empty() && Pattern::any_matches(&rules.always_move, key.as_bytes()));
        if moves && !Pattern::any_matches(&rules.never_move, key.as_bytes()) {
            let body = Body::InBatch(range_within(self.batch, text));
            found(Move { event, key: key.as_bytes().into(), members: Vec::new(), encoding }, body);
        }
    }
}
