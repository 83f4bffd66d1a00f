//! Looks into structured content without decoding it.
//!
//! Producers send nested OTLP values, JSON, JSON cut short by a length limit, and Python's `repr`. A
//! JSON parser refuses the last two and checks every byte, so text is only split at commas and colons.

use std::borrow::Cow;

use super::usage;
use crate::wire::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Document<'a> {
    /// The source of one value, with no space around it.
    Source(&'a [u8]),
    Nested(Value<'a>),
}

impl<'a> Document<'a> {
    /// An attribute's value. A string is taken as source if it looks like it.
    pub fn of(value: Value<'a>) -> Self {
        match value {
            Value::String(text) if matches!(text.trim_ascii_start(), [b'{' | b'[' | b'"', ..]) => {
                Self::Source(text.trim_ascii())
            }
            _ => Self::Nested(value),
        }
    }

    pub fn is_object(self) -> bool {
        matches!(self, Self::Source([b'{', ..]) | Self::Nested(Value::Map(_)))
    }

    pub fn is_list(self) -> bool {
        matches!(self, Self::Source([b'[', ..]) | Self::Nested(Value::Array(_)))
    }

    /// A quick test before a closer look.
    pub fn mentions(self, word: &str) -> bool {
        match self {
            Self::Source(bytes) | Self::Nested(Value::String(bytes) | Value::Array(bytes) | Value::Map(bytes)) => {
                memchr::memmem::find(bytes, word.as_bytes()).is_some()
            }
            Self::Nested(_) => false,
        }
    }

    /// A list's elements; nothing for any other value.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        let (source, nested) = self.inside(b'[');
        Pieces(source).map(Self::Source).chain(nested.elements().map(Self::Nested))
    }

    /// An object's keys, as written, and values; nothing for any other value.
    pub fn entries(self) -> impl Iterator<Item = (&'a [u8], Self)> {
        let (source, nested) = self.inside(b'{');
        let entry = |piece: &'a [u8]| {
            let (key, rest) = piece.split_at(reach(piece, b':'));
            let key = key.trim_ascii();
            (unquoted(key).unwrap_or(key), Self::Source(rest.get(1..).unwrap_or_default().trim_ascii()))
        };
        Pieces(source).map(entry).chain(nested.entries().map(|entry| (entry.key_bytes, Self::Nested(entry.value))))
    }

    fn inside(self, opener: u8) -> (&'a [u8], Value<'a>) {
        match self {
            Self::Source([first, rest @ ..]) if *first == opener => (rest, Value::Empty),
            Self::Source(_) => (&[], Value::Empty),
            Self::Nested(value) => (&[], value),
        }
    }

    pub fn get(self, key: &str) -> Option<Self> {
        self.entries().find(|(name, _)| *name == key.as_bytes()).map(|(_, value)| value)
    }

    pub fn at(self, path: &[&str]) -> Option<Self> {
        path.iter().try_fold(self, |document, key| document.get(key))
    }

    /// The value of the last member of this name at any depth of the source, without walking it.
    pub fn last_member(self, key: &str) -> Option<Self> {
        let Self::Source(source) = self else { return self.get(key) };
        memchr::memmem::find_iter(source, key.as_bytes())
            .filter_map(|at| match (source[..at].last()?, &source[at + key.len()..]) {
                // Inside a JSON string, the quotes would be escaped.
                (b'"', [b'"', b':', rest @ ..]) | (b'\'', [b'\'', b':', rest @ ..]) => Some(rest),
                _ => None,
            })
            .last()
            .map(|rest| Self::Source(rest[..reach(rest, b',')].trim_ascii()))
    }

    /// A string's content, unless it is cut short.
    pub fn string(self) -> Option<Cow<'a, [u8]>> {
        match self {
            Self::Nested(Value::String(text)) => Some(text.into()),
            Self::Nested(_) => None,
            Self::Source(source) => {
                let inner = unquoted(source)?;
                let decoded = memchr::memchr(b'\\', inner).and_then(|_| serde_json::from_slice::<String>(source).ok());
                Some(decoded.map_or(inner.into(), |text| text.into_bytes().into()))
            }
        }
    }

    /// A string that needs no unescaping, as ids and model names do not.
    pub fn word(self) -> Option<&'a str> {
        match self {
            Self::Source(source) => str::from_utf8(unquoted(source)?).ok(),
            Self::Nested(value) => value.text(),
        }
    }

    /// A number, a boolean or null, typed as an attribute would be. Anything else is left as it is.
    pub fn scalar(self) -> Value<'a> {
        match self {
            Self::Nested(value) => value,
            Self::Source(b"true" | b"True") => Value::Bool(true),
            Self::Source(b"false" | b"False") => Value::Bool(false),
            Self::Source(b"null" | b"None" | b"") => Value::Empty,
            Self::Source(source) => {
                let text = str::from_utf8(source).ok().filter(|_| matches!(source, [b'-' | b'0'..=b'9', ..]));
                // An integer too long for 64 bits stays text, since a double would lose its last digits.
                let number = text.and_then(|text| match text.contains(['.', 'e', 'E']) {
                    true => text.parse().ok().map(Value::Double),
                    false => text.parse().ok().map(Value::Int),
                });
                number.unwrap_or(Value::String(source))
            }
        }
    }

    pub fn tokens(self) -> Option<u32> {
        usage::tokens(self.word().map_or_else(|| self.scalar(), |word| Value::String(word.as_bytes())))
    }
}

/// How many bytes the list or object at the start of `source` takes; `None` if it is cut short.
pub fn container_len(source: &[u8]) -> Option<usize> {
    let inside = source.get(1..)?;
    let end = reach(inside, b']');
    (end < inside.len()).then_some(end + 2)
}

/// The comma-separated pieces of a list or an object, from after its opening bracket.
struct Pieces<'a>(&'a [u8]);

impl<'a> Iterator for Pieces<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let (piece, rest) = self.0.split_at(reach(self.0, b','));
        let more = rest.strip_prefix(b",");
        self.0 = more.unwrap_or_default();
        Some(piece.trim_ascii()).filter(|piece| more.is_some() || !piece.is_empty())
    }
}

/// Where `stop` or a closing bracket first stands outside strings and brackets; else the end.
fn reach(source: &[u8], stop: u8) -> usize {
    let (mut at, mut depth) = (0, 0usize);
    while let Some(&byte) = source.get(at) {
        match byte {
            b'"' | b'\'' => at += string_len(&source[at..]).unwrap_or(source.len() - at) - 1,
            b'{' | b'[' | b'(' => depth += 1,
            b'}' | b']' | b')' if depth == 0 => return at,
            b'}' | b']' | b')' => depth -= 1,
            _ if byte == stop && depth == 0 => return at,
            _ => {}
        }
        at += 1;
    }
    source.len()
}

/// The length of the string at the start of `source`, quotes included; `None` if it is cut short.
fn string_len(source: &[u8]) -> Option<usize> {
    let (&quote, mut at) = (source.first()?, 1);
    loop {
        at += memchr::memchr2(quote, b'\\', source.get(at..)?)?;
        if source[at] == quote {
            return Some(at + 1);
        }
        at += 2;
    }
}

fn unquoted(source: &[u8]) -> Option<&[u8]> {
    match source {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => Some(inner),
        _ => None,
    }
}
