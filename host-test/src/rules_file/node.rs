//! A YAML value that remembers where it was written.

use std::ops::Range;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Number;
use serde_json::value::RawValue;

/// Clones share their content, so an alias costs no memory.
#[derive(Clone)]
pub struct Node {
    pub content: Content,
    /// The bytes of the file to mark for it.
    pub range: Range<usize>,
}

#[derive(Clone)]
pub enum Content {
    Null,
    Bool(bool),
    Number(Number),
    Text(Arc<str>),
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
    /// What another file holds.
    Json(Arc<RawValue>),
}

#[derive(Clone)]
pub struct Entry {
    pub key: Arc<str>,
    pub key_range: Range<usize>,
    pub value: Node,
}

impl Node {
    /// The value at a key or an index, with the key's place if it has one.
    pub fn child(&self, step: &str) -> Option<(&Self, Option<Range<usize>>)> {
        match &self.content {
            Content::Map(entries) => {
                let entry = entries.iter().find(|entry| *entry.key == *step)?;
                Some((&entry.value, Some(entry.key_range.clone())))
            }
            Content::List(items) => Some((items.get(step.parse::<usize>().ok()?)?, None)),
            _ => None,
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Content::Map(entries) = &mut self.content else { return None };
        Arc::make_mut(entries).iter_mut().find(|entry| *entry.key == *key).map(|entry| &mut entry.value)
    }
}

impl Content {
    /// What a value without quotes means. This is YAML 1.2, where `no` and dates are text. So is a
    /// number that would not survive as one, such as `007` or an id of forty digits.
    pub fn plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "true" | "True" | "TRUE" => Self::Bool(true),
            "false" | "False" | "FALSE" => Self::Bool(false),
            _ => number(text).map_or_else(|| Self::Text(text.into()), Self::Number),
        }
    }
}

fn number(text: &str) -> Option<Number> {
    match text.strip_prefix(['+', '-']).unwrap_or(text).as_bytes() {
        [b'0', b'0'..=b'9', ..] => None,
        digits if digits.iter().all(u8::is_ascii_digit) => Number::from_i128(text.parse().ok()?),
        _ => Number::from_f64(text.parse().ok()?),
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.content {
            Content::Null => serializer.serialize_unit(),
            Content::Bool(flag) => flag.serialize(serializer),
            Content::Number(number) => number.serialize(serializer),
            Content::Text(text) => text.serialize(serializer),
            Content::List(items) => items.serialize(serializer),
            Content::Map(entries) => serializer.collect_map(entries.iter().map(|entry| (&entry.key, &entry.value))),
            Content::Json(json) => json.serialize(serializer),
        }
    }
}
