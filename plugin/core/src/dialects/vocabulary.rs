//! The keys of all dialects in one table, so that an attribute costs one look-up.

use foldhash::HashMap;

use super::dialect::Field;
use super::known::DIALECTS;
use super::reading::{Rank, Reading};
use super::{Content, OwnDialect, is_reference};
use crate::wire::Span;

#[derive(Default)]
pub struct Vocabulary {
    keys: HashMap<Box<str>, Meaning>,
    families: HashMap<Box<str>, Meaning>,
    /// What comes before and after the `*`.
    content_patterns: Vec<(&'static str, &'static str)>,
    /// For each first byte, the dialects with a name mark that starts with it.
    by_name_initial: Vec<u32>,
}

#[derive(Default)]
struct Meaning {
    fields: Vec<(Field, Rank)>,
    /// A bit for each dialect that has the key.
    dialects: u32,
    is_content: bool,
    /// Only an agent's span has such content, unlike `result` or `input.value`.
    is_marked_content: bool,
}

const _: () = assert!(DIALECTS.len() <= u32::BITS as usize);

impl Vocabulary {
    pub fn new(own: &[OwnDialect]) -> Self {
        let mut vocabulary = Self { by_name_initial: vec![0; 256], ..Self::default() };
        let mut rank = Rank::FIRST;
        for (field, key) in own.iter().flat_map(OwnDialect::fields) {
            let meaning = vocabulary.meaning(key, 0);
            meaning.fields.push((field, rank.take()));
            meaning.is_content |= matches!(field, Field::Arguments | Field::Result | Field::Response);
        }
        rank = Rank::KNOWN;
        for (index, dialect) in DIALECTS.iter().enumerate() {
            let bit = 1 << index;
            for &(field, keys) in dialect.keys {
                keys.iter().for_each(|key| vocabulary.meaning(key, bit).fields.push((field, rank.take())));
            }
            dialect.signs.iter().for_each(|key| _ = vocabulary.meaning(key, bit));
            dialect.content.iter().for_each(|key| vocabulary.add_content(key, bit));
            for initial in dialect.name_marks.iter().filter_map(|mark| mark.bytes().next()) {
                vocabulary.by_name_initial[usize::from(initial)] |= bit;
            }
        }
        vocabulary
    }

    fn meaning(&mut self, key: &str, dialects: u32) -> &mut Meaning {
        let meaning = match key.strip_suffix(".N") {
            Some(family) => self.families.entry(family.into()).or_default(),
            None => self.keys.entry(key.into()).or_default(),
        };
        meaning.dialects |= dialects;
        meaning
    }

    fn add_content(&mut self, key: &'static str, dialect: u32) {
        if let Some(pattern) = key.split_once('*') {
            return self.content_patterns.push(pattern);
        }
        let is_marked = DIALECTS.iter().flat_map(|dialect| dialect.key_marks).any(|mark| key.starts_with(mark));
        let meaning = self.meaning(key, dialect);
        (meaning.is_content, meaning.is_marked_content) = (true, is_marked);
    }

    pub fn read<'a>(&self, span: &'a Span<'a>) -> Reading<'a> {
        let mut reading = Reading::new(span);
        let mut spoken = self.spoken_by_name(span.name);
        // A family's hundreds of members come together, and only the first says anything new.
        let mut last_family = None;
        for attribute in span.attributes.iter() {
            let key = attribute.key;
            if last_family.is_some_and(|family| is_member(key, family)) {
                continue;
            }
            let meaning = self.keys.get(key).or_else(|| {
                last_family = family_of(key);
                self.families.get(last_family?)
            });
            let Some(meaning) = meaning else { continue };
            spoken |= meaning.dialects;
            reading.has_marked_content |= meaning.is_marked_content;
            meaning.fields.iter().for_each(|&(field, rank)| reading.offer(field, rank, attribute.value));
        }
        reading.spoken = spoken;
        reading
    }

    fn spoken_by_name(&self, name: &str) -> u32 {
        let candidates = name.bytes().next().map_or(0, |initial| self.by_name_initial[usize::from(initial)]);
        let has_mark = |index: &usize| DIALECTS[*index].name_marks.iter().any(|mark| name.starts_with(mark));
        bits(candidates).filter(has_mark).fold(0, |spoken, index| spoken | 1 << index)
    }

    pub fn content<'k>(&self, key: &'k str) -> Option<Content<'k>> {
        if let Some(meaning) = self.keys.get(key) {
            return meaning.is_content.then_some(Content::Value);
        }
        if let Some(family) = family_of(key).filter(|family| self.families.get(*family).is_some_and(|it| it.is_content))
        {
            return Some(Content::Family(family));
        }
        let fits = |&(before, after): &(&str, &str)| {
            let between = key.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            between.is_some_and(|between| after.is_empty() || !between.contains('.'))
        };
        (self.content_patterns.iter().any(fits) && !is_reference(key)).then_some(Content::Value)
    }

    pub fn is_event_content(&self, event_name: &[u8], key: &str) -> bool {
        let mut events = DIALECTS.iter().flat_map(|dialect| dialect.event_content);
        events.any(|(name, keys)| event_name.starts_with(name.as_bytes()) && keys.contains(&key))
    }
}

/// The positions of the bits that are set.
pub fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// What comes before the first index in a key.
fn family_of(key: &str) -> Option<&str> {
    let end = key.as_bytes().windows(2).position(|pair| pair[1].is_ascii_digit() && pair[0] == b'.')?;
    key.get(..end)
}

pub fn is_member(key: &str, family: &str) -> bool {
    matches!(key.as_bytes().strip_prefix(family.as_bytes()), Some([b'.', b'0'..=b'9', ..]))
}
