//! Everything that runfold writes on spans.

mod references;
mod span_tags;
mod splice;
mod totals;

pub use references::{Reference, rewrite_span};
pub use span_tags::{KEEP, Kind, SpanTags, is_processed};
pub use totals::{Summary, stamp, totals_attributes};

use crate::wire::{Value, write};

/// Attributes, encoded as the fields that a span or an event holds them in.
struct Additions {
    field: u32,
    encoded: Vec<u8>,
}

impl Additions {
    fn new(field: u32) -> Self {
        Self { field, encoded: Vec::with_capacity(512) }
    }

    fn value(&mut self, key: impl AsRef<[u8]>, value: Value<'_>) {
        write::attribute(&mut self.encoded, self.field, key.as_ref(), value);
    }

    fn text(&mut self, key: impl AsRef<[u8]>, text: &str) {
        self.value(key, Value::String(text.as_bytes()));
    }

    fn count(&mut self, key: impl AsRef<[u8]>, count: u64) {
        self.value(key, Value::Int(count.try_into().unwrap_or(i64::MAX)));
    }

    fn flag(&mut self, key: impl AsRef<[u8]>, flag: bool) {
        self.value(key, Value::Bool(flag));
    }

    fn texts<'a>(&mut self, key: &str, texts: impl Iterator<Item = &'a str>) {
        self.value(key, Value::Array(&write::array(texts.map(|text| Value::String(text.as_bytes())))));
    }
}
