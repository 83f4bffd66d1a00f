//! Reads and writes protobuf fields.

use prost::encoding::{self, DecodeContext, WireType};

use crate::error::{Error, Result};
use crate::schema::{Field, Kind};
use crate::{MAX_MESSAGE_DEPTH, MAX_REQUEST_BYTES};

/// A field's content, by wire type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value<'a> {
    Varint(u64),
    Fixed64(u64),
    Bytes(&'a [u8]),
    Fixed32(u32),
    /// OTLP has no groups, but a decoder must step over unknown ones.
    Group,
}

impl Value<'_> {
    pub fn is_default(self) -> bool {
        matches!(self, Self::Varint(0) | Self::Fixed64(0) | Self::Fixed32(0) | Self::Bytes([]))
    }

    /// Refuses content that `field` cannot hold.
    pub fn check(self, field: &Field) -> Result<()> {
        match (field.kind, self) {
            (Kind::Message(_) | Kind::String | Kind::Bytes | Kind::Id(_), Self::Bytes(_))
            | (Kind::Bool | Kind::Int64 | Kind::Uint32 | Kind::Enum(_), Self::Varint(_))
            | (Kind::Fixed64 | Kind::Double, Self::Fixed64(_))
            | (Kind::Fixed32, Self::Fixed32(_)) => Ok(()),
            _ => Err(Error::new("not OTLP traces: the field has the wrong wire type")),
        }
    }
}

/// The fields of one message, each with its number. It ends after an error.
pub(crate) struct Fields<'a> {
    rest: &'a [u8],
}

impl<'a> Fields<'a> {
    pub fn new(message: &'a [u8]) -> Self {
        Self { rest: message }
    }

    fn read(&mut self) -> Option<(u32, Value<'a>)> {
        let (number, wire_type) = encoding::decode_key(&mut self.rest).ok()?;
        let value = match wire_type {
            WireType::Varint => Value::Varint(encoding::decode_varint(&mut self.rest).ok()?),
            WireType::SixtyFourBit => Value::Fixed64(u64::from_le_bytes(*self.rest.split_off(..8)?.first_chunk()?)),
            WireType::ThirtyTwoBit => Value::Fixed32(u32::from_le_bytes(*self.rest.split_off(..4)?.first_chunk()?)),
            WireType::LengthDelimited => {
                let length = usize::try_from(encoding::decode_varint(&mut self.rest).ok()?).ok()?;
                Value::Bytes(self.rest.split_off(..length)?)
            }
            WireType::StartGroup | WireType::EndGroup => {
                encoding::skip_field(wire_type, number, &mut self.rest, DecodeContext::default()).ok()?;
                Value::Group
            }
        };
        Some((number, value))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Result<(u32, Value<'a>)>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() {
            return None;
        }
        Some(self.read().ok_or_else(|| {
            self.rest = &[];
            Error::new("the protobuf is damaged or cut short")
        }))
    }
}

/// The depth of a message that lies in one at `depth`.
pub(crate) fn deeper(depth: usize) -> Result<usize> {
    if depth < MAX_MESSAGE_DEPTH { Ok(depth + 1) } else { Err(Error::too_deep()) }
}

/// Writes nested messages before their lengths are known.
///
/// Each length gets one byte. `finish` makes room for the longer ones, so that a large string moves
/// once, however deep it lies.
#[derive(Default)]
pub(crate) struct Writer {
    pub bytes: Vec<u8>,
    /// The place and value of each length that its byte cannot hold.
    long_lengths: Vec<(u32, u32)>,
    /// How many more bytes those need.
    owed: usize,
}

impl Writer {
    pub fn field(&mut self, number: u32, value: Value) {
        let out = &mut self.bytes;
        match value {
            Value::Varint(value) => encoding::uint64::encode(number, &value, out),
            Value::Fixed64(value) => encoding::fixed64::encode(number, &value, out),
            Value::Fixed32(value) => encoding::fixed32::encode(number, &value, out),
            Value::Bytes(bytes) => {
                encoding::encode_key(number, WireType::LengthDelimited, out);
                encoding::encode_varint(bytes.len() as u64, out);
                out.extend_from_slice(bytes);
            }
            Value::Group => {}
        }
    }

    pub fn unless_default(&mut self, number: u32, value: Value) {
        if !value.is_default() {
            self.field(number, value);
        }
    }

    /// A length-delimited field of whatever `content` writes.
    pub fn nested(&mut self, number: u32, content: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        encoding::encode_key(number, WireType::LengthDelimited, &mut self.bytes);
        let place = self.bytes.len();
        self.bytes.push(0);
        let before = self.len();
        content(self)?;
        self.check_size()?;
        match self.len() - before {
            short @ ..0x80 => self.bytes[place] = short as u8,
            long => {
                self.long_lengths.push((place as u32, long as u32));
                self.owed += encoding::encoded_len_varint(long as u64) - 1;
            }
        }
        Ok(())
    }

    pub fn check_size(&self) -> Result<()> {
        if self.len() > MAX_REQUEST_BYTES { Err(Error::too_large()) } else { Ok(()) }
    }

    fn len(&self) -> usize {
        self.bytes.len() + self.owed
    }

    pub fn finish(mut self) -> Vec<u8> {
        let (mut unmoved, mut free) = (self.bytes.len(), self.len());
        self.bytes.resize(free, 0);
        self.long_lengths.sort_unstable();
        for &(place, length) in self.long_lengths.iter().rev() {
            let content = place as usize + 1..unmoved;
            free -= content.len();
            self.bytes.copy_within(content, free);
            free -= encoding::encoded_len_varint(length.into());
            encoding::encode_varint(length.into(), &mut &mut self.bytes[free..]);
            unmoved = place as usize;
        }
        self.bytes
    }
}
