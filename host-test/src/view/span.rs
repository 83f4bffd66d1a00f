//! What is drawn of a span. It holds no content.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::values;
use crate::marks;
use crate::wire::{self, Attribute, number};

/// Names, keys and error messages are cut to this.
const MAX_TEXT_BYTES: usize = 400;
const MAX_REFERENCE_BYTES: usize = 2048;
const SPAN_ID_DIGITS: usize = 16;
const STATUS_ERROR: [u8; 1] = [2];

#[derive(Clone, Debug, Serialize)]
pub struct Span {
    pub span_id: String,
    /// Empty when it has none.
    pub parent_span_id: String,
    pub name: String,
    /// `agent.kind`, which an ordinary span lacks.
    pub kind: Option<String>,
    #[serde(skip)]
    pub start: u64,
    #[serde(skip)]
    pub end: u64,
    /// The message of an error status, which may be empty.
    pub error: Option<String>,
    pub payloads: Vec<Payload>,
}

/// A value of a span, or of one of its events, that is in a store.
#[derive(Clone, Debug, Serialize)]
pub struct Payload {
    pub key: String,
    pub size: Option<u64>,
    #[serde(skip)]
    pub reference: String,
}

impl Span {
    pub fn read(span: &[u8], attributes: &[Attribute]) -> Result<Self> {
        let time = |field| anyhow::Ok(wire::one(span, field)?.try_into().map_or(0, u64::from_le_bytes));
        let (start, end) = (time(number::START_TIME)?, time(number::END_TIME)?);
        let status = wire::one(span, number::STATUS)?;
        let failed = wire::one(status, number::STATUS_CODE)? == STATUS_ERROR;
        let mut payloads = payloads_among(attributes);
        for event in wire::all(span, number::EVENTS) {
            payloads.extend(payloads_among(&wire::attributes(event?, number::EVENT_ATTRIBUTES)?));
        }
        let parent = wire::one(span, number::PARENT_SPAN_ID)?;
        Ok(Self {
            span_id: id(wire::one(span, number::SPAN_ID)?, SPAN_ID_DIGITS),
            parent_span_id: if parent.iter().all(|&byte| byte == 0) {
                String::new()
            } else {
                id(parent, SPAN_ID_DIGITS)
            },
            name: cut(wire::one(span, number::NAME)?, MAX_TEXT_BYTES),
            kind: marks::kind(attributes).map(str::to_owned),
            // A span that lacks one of its times is drawn at the other.
            start: if start == 0 { end } else { start },
            end: end.max(start),
            error: failed.then_some(cut(wire::one(status, number::STATUS_MESSAGE)?, MAX_TEXT_BYTES)),
            payloads,
        })
    }
}

/// A short id is padded on the left, as in a run's record.
pub fn id(bytes: &[u8], digits: usize) -> String {
    format!("{:0>digits$}", hex::encode(bytes))
}

/// Each `<key>.ref` or `<key>_ref` that has a hash or a size beside it. That leaves out the second
/// reference that the GenAI conventions ask for.
fn payloads_among(attributes: &[Attribute]) -> Vec<Payload> {
    if !attributes.iter().any(|attribute| attribute.key.ends_with(b"ref")) {
        return Vec::new();
    }
    let by_key: HashMap<_, _> = attributes.iter().map(|attribute| (attribute.key, attribute)).collect();
    let payload = |attribute: &Attribute| {
        let [key @ .., joint @ (b'.' | b'_'), b'r', b'e', b'f'] = attribute.key else { return None };
        let beside = |name: &str| by_key.get(&*[key, &[*joint], name.as_bytes()].concat());
        beside("hash").or(beside("size"))?;
        Some(Payload {
            key: cut(key, MAX_TEXT_BYTES),
            size: beside("size").and_then(|size| values::plain(size.value).ok()?.as_u64()),
            reference: cut(attribute.as_str()?.as_bytes(), MAX_REFERENCE_BYTES),
        })
    };
    attributes.iter().filter_map(payload).collect()
}

fn cut(text: &[u8], limit: usize) -> String {
    if text.len() <= limit {
        return values::lossy(text);
    }
    format!("{}…", values::lossy(&text[..limit]).trim_end_matches(char::REPLACEMENT_CHARACTER))
}
