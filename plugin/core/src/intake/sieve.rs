//! Tells, at one table look-up a key, the few spans that need a closer look.

use foldhash::HashMap;

use super::Label;
use crate::dialects::Dialects;
use crate::output::KEEP;
use crate::rules::LabelKeys;

pub struct Sieve {
    key_prefixes: Vec<Box<[u8]>>,
    name_prefixes: Vec<Box<[u8]>>,
    /// Each key's label, and its place in that label's list.
    labels: HashMap<Box<[u8]>, Vec<(Label, u8)>>,
    keys: Openings,
    names: Openings,
}

impl Sieve {
    pub fn new(dialects: &Dialects, label_keys: &LabelKeys) -> Self {
        let boxed = |text: &str| Box::from(text.as_bytes());
        let key_prefixes: Vec<_> = dialects.key_marks().chain([KEEP]).map(boxed).collect();
        let name_prefixes: Vec<_> = dialects.name_marks().map(boxed).collect();
        let mut labels = HashMap::<_, Vec<_>>::default();
        for label in Label::ALL {
            for (place, key) in label.keys(label_keys).iter().enumerate() {
                labels.entry(boxed(key)).or_default().push((label, place.try_into().unwrap_or(u8::MAX)));
            }
        }
        let (mut keys, mut names) = (Openings::default(), Openings::default());
        key_prefixes.iter().for_each(|prefix| keys.add_prefix(prefix));
        labels.keys().for_each(|key| keys.add(key, LABEL));
        name_prefixes.iter().for_each(|prefix| names.add_prefix(prefix));
        Self { key_prefixes, name_prefixes, labels, keys, names }
    }

    /// Whether a span with this key may be an agent's, or holds a label.
    #[inline(always)]
    pub fn marks_key(&self, key: &[u8]) -> bool {
        let hints = self.keys.hints(key);
        hints != 0 && self.confirms_key(key, hints)
    }

    #[inline(never)]
    fn confirms_key(&self, key: &[u8], hints: u8) -> bool {
        (hints & PREFIX != 0 && starts_with_any(key, &self.key_prefixes)) || !self.labels_of(key).is_empty()
    }

    #[inline(always)]
    pub fn marks_name(&self, name: &[u8]) -> bool {
        self.names.hints(name) != 0 && starts_with_any(name, &self.name_prefixes)
    }

    pub fn labels_of(&self, key: &[u8]) -> &[(Label, u8)] {
        if self.keys.hints(key) & LABEL == 0 {
            return &[];
        }
        self.labels.get(key).map_or(&[], Vec::as_slice)
    }
}

fn starts_with_any(text: &[u8], prefixes: &[Box<[u8]>]) -> bool {
    prefixes
        .iter()
        .any(|prefix| prefix.first().is_none_or(|first| text.first() == Some(first)) && text.starts_with(prefix))
}

const PREFIX: u8 = 1;
const LABEL: u8 = 2;
const SLOT_BITS: u32 = 14;

/// What a text may be, by a hash of its first three bytes.
struct Openings(Box<[u8; 1 << SLOT_BITS]>);

impl Default for Openings {
    fn default() -> Self {
        Self(Box::new([0; 1 << SLOT_BITS]))
    }
}

impl Openings {
    fn add_prefix(&mut self, prefix: &[u8]) {
        if prefix.len() < 3 {
            self.0.iter_mut().for_each(|hints| *hints |= PREFIX);
        }
        self.add(prefix, PREFIX);
    }

    fn add(&mut self, text: &[u8], hint: u8) {
        self.0[slot(text)] |= hint;
    }

    #[inline(always)]
    fn hints(&self, text: &[u8]) -> u8 {
        self.0[slot(text)]
    }
}

#[inline(always)]
fn slot(text: &[u8]) -> usize {
    let opening = match *text {
        [a, b, c, ..] => u32::from_le_bytes([a, b, c, 0]),
        _ => 0,
    };
    (opening.wrapping_mul(0x9e37_79b1) >> (32 - SLOT_BITS)) as usize
}
