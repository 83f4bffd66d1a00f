//! Cuts a stream of protobuf into requests.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::io::{BufRead, Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use prost::encoding::{WireType, decode_key, decode_varint};
use runfold_otlp_json::MAX_REQUEST_BYTES;

use super::MAX_JSON_BYTES;
use super::layers::{Compression, Meter, Plain};

/// The key of `resource_spans` in a request, and of `resource` in that.
const FIRST_FIELD: u8 = 0x0a;

/// Resources are joined into one request up to this size.
const JOINED_BYTES: usize = 4 << 20;

/// Some bytes, and their offset in the stream.
pub struct Piece {
    pub bytes: Vec<u8>,
    pub offset: u64,
}

/// Requests that follow one another with nothing between them.
///
/// Nothing marks where one ends. But an SDK lists each resource once in a request, so a new one is
/// taken to start where a resource comes again.
pub struct Concatenated {
    stream: Plain,
    offset: u64,
    next_field: Option<Piece>,
}

impl Concatenated {
    pub fn new(stream: Plain) -> Self {
        Self { stream, offset: 0, next_field: None }
    }

    pub fn read(&mut self) -> Result<Option<Piece>> {
        let Some(mut request) = self.field()? else { return Ok(None) };
        let mut resources = HashSet::new();
        let hasher = resources.hasher().clone();
        let mut is_new = |field: &Piece| resources.insert(hasher.hash_one(resource_of(&field.bytes)));
        is_new(&request);
        while let Some(field) = self.field()? {
            if request.bytes.len() + field.bytes.len() > JOINED_BYTES || !is_new(&field) {
                self.next_field = Some(field);
                break;
            }
            request.bytes.extend(field.bytes);
        }
        Ok(Some(request))
    }

    fn field(&mut self) -> Result<Option<Piece>> {
        if let Some(field) = self.next_field.take() {
            return Ok(Some(field));
        }
        let offset = self.offset;
        let bytes = self.read_field().with_context(|| format!("byte {offset}"))?;
        self.offset += bytes.len() as u64;
        Ok((!bytes.is_empty()).then_some(Piece { bytes, offset }))
    }

    /// A whole field with its key, or nothing at the end of the stream.
    fn read_field(&mut self) -> Result<Vec<u8>> {
        let mut field = Vec::new();
        if self.stream.fill_buf()?.is_empty() {
            return Ok(field);
        }
        self.varint(&mut field)?;
        let length = match decode_key(&mut &field[..]) {
            Ok((_, WireType::LengthDelimited)) => self.varint(&mut field)?,
            Ok((2.., WireType::Varint)) => self.varint(&mut field).map(|_| 0)?,
            Ok((2.., WireType::SixtyFourBit)) => 8,
            Ok((2.., WireType::ThirtyTwoBit)) => 4,
            _ => bail!("the protobuf is damaged: expected the start of a resource's spans"),
        };
        read_exactly(&mut self.stream, length, MAX_REQUEST_BYTES, &mut field)?;
        Ok(field)
    }

    fn varint(&mut self, field: &mut Vec<u8>) -> Result<u64> {
        let start = field.len();
        for byte in (&mut self.stream).bytes().take(10) {
            field.push(byte?);
            if field.last() < Some(&0x80) {
                break;
            }
        }
        decode_varint(&mut &field[start..]).ok().context("the protobuf is damaged or cut short")
    }
}

/// The encoded resource of a `resource_spans` field, where encoders put it: first.
fn resource_of(field: &[u8]) -> Option<&[u8]> {
    fn content(field: &[u8]) -> Option<&[u8]> {
        let mut rest = field.strip_prefix(&[FIRST_FIELD])?;
        let length = decode_varint(&mut rest).ok()?;
        rest.get(..length.try_into().ok()?)
    }
    content(content(field)?)
}

/// Requests that each follow their length. Each may be compressed, and may be JSON.
pub struct LengthPrefixed {
    stream: Plain,
    offset: u64,
    meter: Meter,
}

impl LengthPrefixed {
    pub fn new(stream: Plain, meter: Meter) -> Self {
        Self { stream, offset: 0, meter }
    }

    pub fn read(&mut self) -> Result<Option<Piece>> {
        let offset = self.offset;
        Ok(self.request().with_context(|| format!("byte {offset}"))?.map(|bytes| Piece { bytes, offset }))
    }

    fn request(&mut self) -> Result<Option<Vec<u8>>> {
        if self.stream.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let (mut prefix, mut bytes) = (Vec::new(), Vec::new());
        read_exactly(&mut self.stream, 4, 4, &mut prefix)?;
        let length = prefix.iter().fold(0, |length, &byte| length << 8 | u64::from(byte));
        read_exactly(&mut self.stream, length, MAX_JSON_BYTES, &mut bytes)?;
        self.offset += 4 + length;
        if let Some(compression) = Compression::of(&bytes) {
            let inflating = compression.inflate(Cursor::new(std::mem::take(&mut bytes)), &self.meter)?;
            inflating.take(MAX_JSON_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            let limit = MAX_JSON_BYTES >> 20;
            ensure!(bytes.len() <= MAX_JSON_BYTES, "the request inflates past the limit of {limit} MiB");
        }
        Ok(Some(bytes))
    }
}

/// Appends `length` bytes to `out`, which grows only as they arrive.
fn read_exactly(stream: &mut Plain, length: u64, limit: usize, out: &mut Vec<u8>) -> Result<()> {
    ensure!(
        length <= limit as u64,
        "a length of {length} bytes is over the limit of {} MiB: the request is too large, or the file is damaged",
        limit >> 20,
    );
    let found = stream.take(length).read_to_end(out)?;
    ensure!(found as u64 == length, "the file is cut short: expected {length} more bytes, found {found}");
    Ok(())
}
