//! Steps through the fields of one protobuf message.

use std::ops::Range;

/// The bytes are not a protobuf message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

/// A field's content, by wire type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field<'a> {
    Varint(u64),
    Fixed64(u64),
    Bytes(&'a [u8]),
    Fixed32(u32),
    /// A proto2 group. OTLP has none, but a decoder must step over unknown ones.
    Group,
}

/// A field's number, its content and its whole encoding.
pub type RawField<'a> = (u32, Field<'a>, &'a [u8]);

/// A cursor over a message.
#[derive(Clone, Copy, Debug)]
pub struct Fields<'a> {
    rest: &'a [u8],
}

const START_GROUP: u64 = 3;
const END_GROUP: u64 = 4;

impl<'a> Fields<'a> {
    pub fn new(message: &'a [u8]) -> Self {
        Self { rest: message }
    }

    /// The next field's number and content.
    #[inline(always)]
    pub fn read(&mut self) -> Result<Option<(u32, Field<'a>)>, Malformed> {
        match *self.rest {
            [] => Ok(None),
            // Most of OTLP is a one-byte key and a one-byte length.
            [key @ 8..0x80, length @ ..0x80, ref rest @ ..] if key & 7 == 2 => {
                let (bytes, rest) = rest.split_at_checked(length.into()).ok_or(Malformed)?;
                self.rest = rest;
                Ok(Some((u32::from(key >> 3), Field::Bytes(bytes))))
            }
            _ => {
                let key = self.varint()?;
                let number = u32::try_from(key >> 3).ok().filter(|&n| n != 0).ok_or(Malformed)?;
                let field = match key & 7 {
                    START_GROUP => {
                        self.rest = after_group(self.rest)?;
                        Field::Group
                    }
                    wire_type => self.content(wire_type)?,
                };
                Ok(Some((number, field)))
            }
        }
    }

    /// Like [`read`](Self::read), with the field's whole encoding, for copying.
    #[inline]
    pub fn read_raw(&mut self) -> Result<Option<RawField<'a>>, Malformed> {
        let before = self.rest;
        let field = self.read()?;
        Ok(field.map(|(number, field)| (number, field, &before[..before.len() - self.rest.len()])))
    }

    /// The length-delimited fields with this number, up to the first fault.
    pub fn repeated(mut self, wanted: u32) -> impl Iterator<Item = &'a [u8]> {
        std::iter::from_fn(move || {
            loop {
                if let (number, Field::Bytes(bytes)) = self.read().ok()??
                    && number == wanted
                {
                    return Some(bytes);
                }
            }
        })
    }

    /// The first length-delimited field with this number; empty if there is none.
    #[inline(never)]
    pub fn first(self, wanted: u32) -> &'a [u8] {
        self.repeated(wanted).next().unwrap_or(&self.rest[..0])
    }

    #[inline(always)]
    fn content(&mut self, wire_type: u64) -> Result<Field<'a>, Malformed> {
        Ok(match wire_type {
            0 => Field::Varint(self.varint()?),
            1 => Field::Fixed64(u64::from_le_bytes(self.fixed()?)),
            2 => {
                let length = usize::try_from(self.varint()?).map_err(|_| Malformed)?;
                Field::Bytes(self.rest.split_off(..length).ok_or(Malformed)?)
            }
            5 => Field::Fixed32(u32::from_le_bytes(self.fixed()?)),
            _ => return Err(Malformed),
        })
    }

    #[inline(always)]
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(Malformed)?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline(always)]
    fn varint(&mut self) -> Result<u64, Malformed> {
        let (value, rest) = match *self.rest {
            [low @ ..0x80, ref rest @ ..] => (low.into(), rest),
            [low, high @ ..0x80, ref rest @ ..] => (u64::from(low & 0x7f) | u64::from(high) << 7, rest),
            _ => long_varint(self.rest)?,
        };
        self.rest = rest;
        Ok(value)
    }
}

// These two take and return the slice by value, so that the cursor can stay in registers.

#[inline(never)]
fn long_varint(mut bytes: &[u8]) -> Result<(u64, &[u8]), Malformed> {
    let value = prost::encoding::decode_varint(&mut bytes).map_err(|_| Malformed)?;
    Ok((value, bytes))
}

#[cold]
fn after_group(bytes: &[u8]) -> Result<&[u8], Malformed> {
    let mut fields = Fields::new(bytes);
    let mut depth = 1usize;
    while depth > 0 {
        match fields.varint()? & 7 {
            START_GROUP => depth += 1,
            END_GROUP => depth -= 1,
            wire_type => _ = fields.content(wire_type)?,
        }
    }
    Ok(fields.rest)
}

/// Where `part`, which must be empty or a slice of `whole`, lies in it.
pub fn range_within(whole: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr());
    if start > whole.len() { 0..0 } else { start..start + part.len() }
}
