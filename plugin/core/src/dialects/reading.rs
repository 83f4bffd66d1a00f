//! A span's attributes, sorted into fields.

use super::dialect::{Dialect, Field, Kind};
use super::document::Document;
use super::known::DIALECTS;
use super::usage;
use super::vocabulary::{bits, is_member};
use crate::ids::Digest;
use crate::name::Name;
use crate::wire::{Span, Value};

pub struct Reading<'a> {
    pub span: &'a Span<'a>,
    /// A bit for each of the known dialects that the span speaks.
    pub spoken: u32,
    pub has_marked_content: bool,
    next_bare: Rank,
    values: [Option<(Rank, Value<'a>)>; Field::COUNT],
}

/// Of two keys for one field, the lower rank counts: a team's own, then the known, then the bare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u32);

impl Rank {
    pub const FIRST: Self = Self(0);
    pub const KNOWN: Self = Self(1 << 30);
    const BARE: Self = Self(1 << 31);

    pub fn take(&mut self) -> Self {
        self.0 += 1;
        *self
    }
}

/// What producers write where they have nothing to say, or were told not to say it.
const PLACEHOLDERS: &[&str] = &[
    "none",
    "null",
    "undefined",
    "unknown",
    "n/a",
    "<not specified>",
    "<not serializable>",
    "redacted",
    "__redacted__",
    "<redacted>",
    "[redacted]",
    "[filtered]",
    "[scrubbed]",
    "<masked>",
    "[masked]",
    "***",
    "****",
];

pub fn is_placeholder(text: &[u8]) -> bool {
    text.is_empty() || PLACEHOLDERS.iter().any(|placeholder| text.eq_ignore_ascii_case(placeholder.as_bytes()))
}

impl<'a> Reading<'a> {
    pub fn new(span: &'a Span<'a>) -> Self {
        Self { span, spoken: 0, has_marked_content: false, next_bare: Rank::BARE, values: [None; Field::COUNT] }
    }

    pub fn dialects(&self) -> impl Iterator<Item = &'static Dialect> + use<> {
        bits(self.spoken).map(|index| DIALECTS[index])
    }

    pub fn offer(&mut self, field: Field, mut rank: Rank, value: Value<'a>) {
        if field.is_token_count() {
            match usage::tokens(value) {
                None => return,
                // Some producers fill one spelling of a count, and leave the other at zero.
                Some(0) => rank = Rank(u32::MAX),
                Some(_) => {}
            }
        } else if field != Field::Result && matches!(value, Value::String(text) if is_placeholder(text)) {
            return;
        }
        let held = &mut self.values[field as usize];
        if value != Value::Empty && held.is_none_or(|(held, _)| rank <= held) {
            *held = Some((rank, value));
        }
    }

    pub fn add_bare_keys(&mut self, dialect: &Dialect) {
        for &(field, keys) in dialect.bare_keys {
            for value in keys.iter().filter_map(|key| self.span.attributes.get(key)) {
                let rank = self.next_bare.take();
                self.offer(field, rank, value);
            }
        }
    }

    /// For a span that names no known kind: older conventions had none, and attribute limits drop it.
    pub fn kind_by_fields(&self) -> Option<Kind> {
        if self.spoken == 0 {
            return None;
        }
        let is_known = |field: Field| self.values[field as usize].is_some_and(|(rank, _)| rank >= Rank::KNOWN);
        let has_model = is_known(Field::RequestModel) || is_known(Field::ResponseModel);
        let has_usage = is_known(Field::Input) || is_known(Field::Output);
        if self.has(Field::Operation) {
            Some(if has_model && has_usage { Kind::Model } else { Kind::Step })
        } else if has_usage && !has_model && is_known(Field::AgentName) {
            Some(Kind::Agent)
        } else if has_usage || (has_model && (self.has_marked_content || self.has(Field::Provider))) {
            Some(Kind::Model)
        } else if is_known(Field::ToolName) {
            Some(Kind::Tool)
        } else {
            self.has_marked_content.then_some(Kind::Step)
        }
    }

    pub fn has(&self, field: Field) -> bool {
        self.values[field as usize].is_some()
    }

    /// Whether the span reports tokens, and not just zeros.
    pub fn has_usage(&self) -> bool {
        self.count(Field::Input).max(self.count(Field::Output)) > Some(0)
    }

    /// Whether the span has a member of one of these flattened families.
    pub fn has_family(&self, families: &[&str]) -> bool {
        self.span.attributes.iter().any(|attribute| families.iter().any(|family| is_member(attribute.key, family)))
    }

    pub fn value(&self, field: Field) -> Option<Value<'a>> {
        self.values[field as usize].map(|(_, value)| value)
    }

    pub fn text(&self, field: Field) -> Option<&'a str> {
        self.value(field)?.text().map(str::trim).filter(|text| !text.is_empty())
    }

    pub fn name(&self, field: Field) -> Option<Name> {
        self.text(field).map(Name::new)
    }

    pub fn digest(&self, field: Field) -> Option<Digest> {
        self.text(field).map(|text| Digest::of(text.as_bytes()))
    }

    pub fn count(&self, field: Field) -> Option<u32> {
        self.value(field)?.count()?.try_into().ok()
    }

    pub fn dollars(&self, field: Field) -> Option<f64> {
        self.value(field)?.number().filter(|dollars| (0.0..1e9).contains(dollars))
    }

    /// The text of an attribute, by its key.
    pub fn attribute(&self, key: &str) -> Option<&'a str> {
        self.span.attributes.text(key)
    }

    pub fn document(&self, key: &str) -> Option<Document<'a>> {
        self.span.attributes.get(key).map(Document::of)
    }

    /// The value under `key` in the last event of this name that has one.
    pub fn in_event(&self, name: &str, key: &str) -> Option<Value<'a>> {
        let events = self.span.events.iter().rev();
        events.filter(|event| event.name == name.as_bytes()).find_map(|event| event.attributes.get(key))
    }

    /// The model's or the agent's answer, on the span or in an event.
    pub fn response(&self) -> Option<Value<'a>> {
        self.value(Field::Response)
            .or_else(|| self.in_event("gen_ai.client.inference.operation.details", "gen_ai.output.messages"))
            .or_else(|| self.in_event("gen_ai.choice", "message"))
    }

    /// Why the model or the agent stopped. It comes as a word, a list, or a list in JSON.
    pub fn finish_reason(&self) -> Option<String> {
        let reason = match self.value(Field::FinishReason).or_else(|| self.in_event("gen_ai.choice", "finish_reason")) {
            Some(value) => value.elements().last().unwrap_or(value).text()?,
            None => Document::of(self.response()?).elements().last()?.get("finish_reason")?.word()?,
        };
        Some(squeezed(reason.rsplit([',', '.']).next()?))
    }
}

/// A word in lower case without punctuation, so that `tool-calls`, `tool_calls` and `ToolCalls` are one.
pub fn squeezed(word: &str) -> String {
    word.chars().take(80).filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}
