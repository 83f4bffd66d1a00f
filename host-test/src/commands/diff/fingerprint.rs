//! A digest of output spans for each attribute key. It shows what no run's record does, such as renamed references.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use anyhow::Result;

use crate::marks::{self, Reference};
use crate::session::Sink;
use crate::wire::{self, Attribute, number};

/// Stands for the spans themselves.
const SPANS: &[u8] = b"(spans)";

/// Sums of hashes, so that order and batching do not matter.
#[derive(Default)]
pub struct Fingerprint(HashMap<Vec<u8>, u64>);

impl Fingerprint {
    pub fn keys_that_differ(&self, other: &Self) -> BTreeSet<String> {
        let keys = self.0.keys().chain(other.0.keys());
        keys.filter(|key| self.0.get(*key) != other.0.get(*key))
            .map(|key| String::from_utf8_lossy(key).into())
            .collect()
    }

    fn add_span(&mut self, span: &[u8]) -> Result<()> {
        let attributes = wire::attributes(span, number::SPAN_ATTRIBUTES)?;
        // A summary's id is derived from its segment, which is a stamp.
        let span_id = if marks::kind(&attributes) == Some("summary") { &[] } else { wire::one(span, number::SPAN_ID)? };
        let id = (wire::one(span, number::TRACE_ID)?, span_id);
        self.add(SPANS, id);
        attributes.iter().for_each(|attribute| self.add_attribute(attribute, id));
        for (index, event) in wire::all(span, number::EVENTS).enumerate() {
            let attributes = wire::attributes(event?, number::EVENT_ATTRIBUTES)?;
            attributes.iter().for_each(|attribute| self.add_attribute(attribute, (id, index)));
        }
        Ok(())
    }

    fn add_attribute(&mut self, attribute: &Attribute, holder: impl Hash) {
        let run_value = attribute.key.strip_prefix(b"agent.run.");
        if marks::STAMPS.iter().any(|stamp| Some(stamp.as_bytes()) == run_value) {
            return;
        }
        match attribute.as_str().and_then(Reference::parse) {
            Some(reference) => self.add(attribute.key, (holder, reference.base, reference.digest)),
            None => self.add(attribute.key, (holder, attribute.value)),
        }
    }

    fn add(&mut self, key: &[u8], value: impl Hash) {
        let sum = self.0.entry(key.to_vec()).or_default();
        *sum = sum.wrapping_add(BuildHasherDefault::<DefaultHasher>::default().hash_one(value));
    }
}

impl Sink for Fingerprint {
    fn batch(&mut self, batch: &[u8]) -> Result<()> {
        wire::for_each_span(batch, |span| self.add_span(span))
    }
}
