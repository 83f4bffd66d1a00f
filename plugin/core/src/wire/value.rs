//! Attributes and their values, borrowed from the batch.

use super::{Field, Fields, Malformed, tag};

/// An OTLP `AnyValue`. A string is not checked for UTF-8 until it is read as text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Value<'a> {
    #[default]
    Empty,
    String(&'a [u8]),
    Bool(bool),
    Int(i64),
    Double(f64),
    /// An encoded `ArrayValue`; see [`elements`](Self::elements).
    Array(&'a [u8]),
    /// An encoded `KeyValueList`; see [`entries`](Self::entries).
    Map(&'a [u8]),
    Bytes(&'a [u8]),
}

impl<'a> Value<'a> {
    pub fn parse(any_value: &'a [u8]) -> Result<Self, Malformed> {
        let mut value = Self::Empty;
        let mut fields = Fields::new(any_value);
        while let Some(field) = fields.read()? {
            value = match field {
                (tag::STRING, Field::Bytes(bytes)) => Self::String(bytes),
                (tag::BOOL, Field::Varint(number)) => Self::Bool(number != 0),
                (tag::INT, Field::Varint(number)) => Self::Int(number.cast_signed()),
                (tag::DOUBLE, Field::Fixed64(bits)) => Self::Double(f64::from_bits(bits)),
                (tag::ARRAY, Field::Bytes(bytes)) => Self::Array(bytes),
                (tag::MAP, Field::Bytes(bytes)) => Self::Map(bytes),
                (tag::BYTES, Field::Bytes(bytes)) => Self::Bytes(bytes),
                _ => continue,
            };
        }
        Ok(value)
    }

    /// A string of valid UTF-8. The check reads all of it, so prefer the bytes for content.
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::String(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// A finite number, however it is typed.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(number as f64),
            Self::Double(number) => Some(number),
            _ => self.text()?.trim().parse().ok(),
        }
        .filter(|number| number.is_finite())
    }

    /// A whole number from zero up, sent as an integer, a string or a double.
    pub fn count(self) -> Option<u64> {
        self.number().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as u64)
    }

    /// A boolean, or a string that spells one.
    pub fn flag(self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(flag),
            Self::String(text) if text.eq_ignore_ascii_case(b"true") => Some(true),
            Self::String(text) if text.eq_ignore_ascii_case(b"false") => Some(false),
            _ => None,
        }
    }

    /// An array's elements; nothing for any other value.
    pub fn elements(self) -> impl Iterator<Item = Value<'a>> {
        let encoded = if let Self::Array(encoded) = self { encoded } else { &[] };
        Fields::new(encoded).repeated(tag::ELEMENTS).map_while(|element| Value::parse(element).ok())
    }

    /// A map's entries; nothing for any other value.
    pub fn entries(self) -> impl Iterator<Item = Attribute<'a>> {
        let encoded = if let Self::Map(encoded) = self { encoded } else { &[] };
        Fields::new(encoded).repeated(tag::ELEMENTS).map_while(|entry| Attribute::parse(entry).ok())
    }

    /// A string's length, or about as much for any other value, in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Empty => 0,
            Self::Bool(_) => 1,
            Self::Int(_) | Self::Double(_) => 8,
            Self::String(bytes) | Self::Array(bytes) | Self::Map(bytes) | Self::Bytes(bytes) => bytes.len(),
        }
    }
}

/// An OTLP `KeyValue`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attribute<'a> {
    /// Empty if the key is not valid UTF-8.
    pub key: &'a str,
    pub key_bytes: &'a [u8],
    pub value: Value<'a>,
}

impl<'a> Attribute<'a> {
    /// The key of an encoded attribute, without a look at its value.
    #[inline(always)]
    pub fn key_of(key_value: &'a [u8]) -> &'a [u8] {
        match *key_value {
            // Every common encoder writes the key first.
            [0x0a, length @ ..0x80, ref rest @ ..] => rest.get(..length.into()).unwrap_or_default(),
            _ => Fields::new(key_value).first(tag::KEY),
        }
    }

    pub fn parse(key_value: &'a [u8]) -> Result<Self, Malformed> {
        let (mut key_bytes, mut value) = (&key_value[..0], Value::Empty);
        let mut fields = Fields::new(key_value);
        while let Some(field) = fields.read()? {
            match field {
                (tag::KEY, Field::Bytes(bytes)) => key_bytes = bytes,
                (tag::VALUE, Field::Bytes(bytes)) => value = Value::parse(bytes)?,
                _ => {}
            }
        }
        Ok(Self { key: str::from_utf8(key_bytes).unwrap_or(""), key_bytes, value })
    }
}

/// The attributes of a span, an event or a resource, in the order sent.
#[derive(Clone, Debug, Default)]
pub struct Attributes<'a>(pub Vec<Attribute<'a>>);

impl<'a> Attributes<'a> {
    /// The value under `key`. Of a repeated key the last counts, as it does in most backends.
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        self.0.iter().rev().find(|attribute| attribute.key == key).map(|attribute| attribute.value)
    }

    /// The text under `key`, unless it is empty.
    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.get(key)?.text().filter(|text| !text.is_empty())
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Attribute<'a>> {
        self.0.iter()
    }
}
