//! Undoes what the plugin did to the attributes of one span or event.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result, bail};
use prost::bytes::Bytes;

use super::value;
use crate::marks::{self, Reference};
use crate::wire::{self, Attribute, number};

const ORIGINAL: &[u8] = b"runfold.original.";

/// A span or an event.
pub struct Holder<'a> {
    message: &'a [u8],
    /// The number of the fields that hold its attributes.
    field: u32,
    pub attributes: Vec<Attribute<'a>>,
    pub moved: Vec<Moved<'a>>,
    /// References with a hash beside them, which the plugin did not write.
    pub foreign: u64,
}

/// A value that is in the store.
pub struct Moved<'a> {
    pub key: &'a [u8],
    pub reference: Reference<'a>,
    pub hash: Option<&'a str>,
    /// As the span says; zero when it does not.
    pub size: u64,
    encoding: Option<&'a str>,
    /// Where the attributes that stand for it are.
    places: Vec<usize>,
}

impl<'a> Holder<'a> {
    pub fn span(message: &'a [u8]) -> Result<Self> {
        Self::read(message, number::SPAN_ATTRIBUTES)
    }

    pub fn event(message: &'a [u8]) -> Result<Self> {
        Self::read(message, number::EVENT_ATTRIBUTES)
    }

    pub fn span_and_events(span: &'a [u8]) -> Result<Vec<Self>> {
        let events = wire::all(span, number::EVENTS).map(|event| Self::event(event?));
        [Self::span(span)].into_iter().chain(events).collect()
    }

    fn read(message: &'a [u8], field: u32) -> Result<Self> {
        let attributes = wire::attributes(message, field)?;
        let places: HashMap<_, _> = attributes.iter().enumerate().map(|(place, it)| (it.key, place)).collect();
        let text = |place: usize| attributes[place].as_str();
        let (mut moved, mut foreign) = (Vec::new(), 0);
        for (place, attribute) in attributes.iter().enumerate() {
            let [key @ .., joint @ (b'.' | b'_'), b'r', b'e', b'f'] = attribute.key else { continue };
            let find = |joint: u8, name: &str| places.get(&*[key, &[joint], name.as_bytes()].concat()).copied();
            let [hash, size, encoding] = ["hash", "size", "encoding"].map(|name| find(*joint, name));
            let Some(reference) = text(place).and_then(Reference::parse) else {
                foreign += u64::from(hash.is_some());
                continue;
            };
            // The GenAI conventions' `<key>_ref` repeats `<key>.ref`.
            let twin = |joint| find(joint, "ref").filter(|&other| other != place && text(other) == text(place));
            if twin(b'.').is_some() {
                continue;
            }
            // The plugin writes after the producer's attributes, so an earlier encoding is the producer's, unless
            // something has since reordered them.
            let in_order = Some(place) < hash && size == hash.map(|hash| hash + 1);
            let encoding = encoding.filter(|&found| !in_order || found > place);
            let places = [Some(place), twin(b'_'), hash, size, encoding].into_iter().flatten().collect();
            let size = size.and_then(|place| attributes[place].as_count()).unwrap_or(0);
            moved.push(Moved {
                key,
                reference,
                hash: hash.and_then(text),
                size,
                encoding: encoding.and_then(text),
                places,
            });
        }
        Ok(Self { message, field, attributes, moved, foreign })
    }

    /// The holder as it was, but for the values that `body` does not have, whose references stay.
    pub fn restore(&self, mut body: impl FnMut(&Moved) -> Result<Option<Bytes>>) -> Result<Vec<u8>> {
        let mut message = self.message.to_vec();
        let mut removed: BTreeSet<_> = self.additions().collect();
        let mut returned = Vec::new();
        for moved in &self.moved {
            let name = || format!("cannot restore {}", String::from_utf8_lossy(moved.key));
            let Some(body) = body(moved).with_context(name)? else { continue };
            returned.extend(moved.put_back(&body, &mut message).with_context(name)?);
            removed.extend(&moved.places);
        }

        let freed: HashSet<_> = removed.iter().map(|&place| self.attributes[place].key).collect();
        let kept = self.attributes.iter().enumerate().filter(|(place, _)| !removed.contains(place));
        let kept = kept.map(|(_, attribute)| match attribute.key.strip_prefix(ORIGINAL) {
            Some(key) if freed.contains(key) => value::key_value(key, attribute.value),
            _ => attribute.whole.to_vec(),
        });
        let mut out = wire::without(&message, self.field)?;
        kept.chain(returned).for_each(|attribute| wire::put(&mut out, self.field, &attribute));
        Ok(out)
    }

    /// The places of the tags and totals. The plugin writes after the producer's attributes; where something has
    /// since reordered them, the keys alone decide.
    fn additions(&self) -> impl Iterator<Item = usize> {
        let place = |key: &str| self.attributes.iter().rposition(|attribute| attribute.key == key.as_bytes());
        let first = match ["agent.kind", "agent.keep", "sampling.priority"].map(place) {
            _ if self.field != number::SPAN_ATTRIBUTES || marks::kind(&self.attributes).is_none() => usize::MAX,
            [Some(kind), Some(keep), Some(priority)] if priority == keep + 1 => kind.min(keep),
            _ => 0,
        };
        (first..self.attributes.len()).filter(|&place| marks::is_written(self.attributes[place].key))
    }
}

impl Moved<'_> {
    /// Returns the attributes that the body holds, or else puts it into `holder` itself.
    fn put_back(&self, body: &[u8], holder: &mut Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let replace = |message: &[u8], number| {
            wire::without(message, number).map(|rest| [rest, wire::message(number, body)].concat())
        };
        match self.encoding {
            None => return Ok(vec![value::key_value(self.key, &wire::message(number::STRING, body))]),
            Some("json") => return Ok(vec![value::key_value(self.key, &value::any_value(body)?)]),
            Some("attributes") => return value::key_values(body),
            Some("event_name") => *holder = replace(holder, number::EVENT_NAME)?,
            Some("status_message") => {
                let status = replace(wire::one(holder, number::STATUS)?, number::STATUS_MESSAGE)?;
                *holder = [wire::without(holder, number::STATUS)?, wire::message(number::STATUS, &status)].concat();
            }
            Some(other) => bail!("this runfold does not know the encoding {other:?}"),
        }
        Ok(Vec::new())
    }
}
