//! Just enough of OTLP's protobuf to read and edit spans in place. Decoding would refuse invalid UTF-8 and drop
//! unknown fields.

use anyhow::{Context, Result};
use prost::encoding::{self, DecodeContext, WireType};

/// Field numbers, from `trace.proto` and `common.proto`.
pub mod number {
    pub const RESOURCE_SPANS: u32 = 1;
    pub const SCOPE_SPANS: u32 = 2;
    pub const SPANS: u32 = 2;

    pub const TRACE_ID: u32 = 1;
    pub const SPAN_ID: u32 = 2;
    pub const PARENT_SPAN_ID: u32 = 4;
    pub const NAME: u32 = 5;
    pub const START_TIME: u32 = 7;
    pub const END_TIME: u32 = 8;
    pub const SPAN_ATTRIBUTES: u32 = 9;
    pub const EVENTS: u32 = 11;
    pub const STATUS: u32 = 15;
    pub const STATUS_MESSAGE: u32 = 2;
    pub const STATUS_CODE: u32 = 3;
    pub const EVENT_NAME: u32 = 2;
    pub const EVENT_ATTRIBUTES: u32 = 3;

    pub const KEY: u32 = 1;
    pub const VALUE: u32 = 2;

    pub const STRING: u32 = 1;
    pub const BOOL: u32 = 2;
    pub const INT: u32 = 3;
    pub const DOUBLE: u32 = 4;
    pub const ARRAY: u32 = 5;
    pub const KVLIST: u32 = 6;
    pub const BYTES: u32 = 7;
    /// Of an array or a kvlist.
    pub const ITEMS: u32 = 1;
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub number: u32,
    /// Without the tag and any length.
    pub content: &'a [u8],
    pub whole: &'a [u8],
}

/// The fields of one message. It ends after an error.
pub fn fields(mut message: &[u8]) -> impl Iterator<Item = Result<Field<'_>>> {
    std::iter::from_fn(move || {
        let field = (!message.is_empty()).then(|| first_field(message).context("the protobuf is malformed"))?;
        message = field.as_ref().map_or(&[], |field| &message[field.whole.len()..]);
        Some(field)
    })
}

fn first_field(message: &[u8]) -> Result<Field<'_>> {
    let mut rest = message;
    let (number, wire_type) = encoding::decode_key(&mut rest)?;
    let mut content = rest;
    if wire_type == WireType::LengthDelimited {
        encoding::decode_varint(&mut content)?;
    }
    encoding::skip_field(wire_type, number, &mut rest, DecodeContext::default())?;
    let before_rest = |bytes: &[u8]| bytes.len() - rest.len();
    Ok(Field { number, content: &content[..before_rest(content)], whole: &message[..before_rest(message)] })
}

/// The contents of every field with this number.
pub fn all(message: &[u8], number: u32) -> impl Iterator<Item = Result<&[u8]>> {
    fields(message).filter_map(move |field| field.map(|it| (it.number == number).then_some(it.content)).transpose())
}

/// The content of a field that is not repeated; empty when it is absent.
pub fn one(message: &[u8], number: u32) -> Result<&[u8]> {
    all(message, number).last().unwrap_or(Ok(&[]))
}

pub fn for_each_span<'a>(request: &'a [u8], mut visit: impl FnMut(&'a [u8]) -> Result<()>) -> Result<()> {
    for resource in all(request, number::RESOURCE_SPANS) {
        for scope in all(resource?, number::SCOPE_SPANS) {
            all(scope?, number::SPANS).try_for_each(|span| visit(span?))?;
        }
    }
    Ok(())
}

pub fn count_spans(request: &[u8]) -> Result<u64> {
    let mut spans = 0;
    for_each_span(request, |_| {
        spans += 1;
        Ok(())
    })?;
    Ok(spans)
}

/// When the last span of a request ended, or started if it has no end. Zero when no span says.
pub fn latest_time(request: &[u8]) -> Result<u64> {
    let mut latest = 0;
    for_each_span(request, |span| {
        for field in fields(span) {
            if let Field { number: number::START_TIME | number::END_TIME, content, .. } = field? {
                latest = latest.max(content.try_into().map_or(0, u64::from_le_bytes));
            }
        }
        Ok(())
    })?;
    Ok(latest)
}

/// Appends a length-delimited field.
pub fn put(out: &mut Vec<u8>, number: u32, content: &[u8]) {
    encoding::encode_key(number, WireType::LengthDelimited, out);
    encoding::encode_varint(content.len() as u64, out);
    out.extend_from_slice(content);
}

/// A message of one length-delimited field.
pub fn message(number: u32, content: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    put(&mut out, number, content);
    out
}

/// A message without the fields with this number.
pub fn without(message: &[u8], number: u32) -> Result<Vec<u8>> {
    let fields: Vec<_> = fields(message).collect::<Result<_>>()?;
    Ok(fields.iter().filter(|field| field.number != number).map(|field| field.whole).collect::<Vec<_>>().concat())
}

/// Replaces each field with this number by what `edit` returns. `None` when that removed them all.
pub fn edit_all(
    message: &[u8],
    number: u32,
    mut edit: impl FnMut(&[u8]) -> Result<Option<Vec<u8>>>,
) -> Result<Option<Vec<u8>>> {
    let mut out = Vec::with_capacity(message.len());
    let (mut kept, mut removed) = (false, false);
    for field in fields(message) {
        let field = field?;
        if field.number != number {
            out.extend_from_slice(field.whole);
        } else if let Some(edited) = edit(field.content)? {
            put(&mut out, number, &edited);
            kept = true;
        } else {
            removed = true;
        }
    }
    Ok((kept || !removed).then_some(out))
}

/// A `KeyValue`.
#[derive(Clone, Copy)]
pub struct Attribute<'a> {
    pub key: &'a [u8],
    /// An `AnyValue`.
    pub value: &'a [u8],
    pub whole: &'a [u8],
}

impl<'a> Attribute<'a> {
    pub fn as_str(&self) -> Option<&'a str> {
        str::from_utf8(all(self.value, number::STRING).last()?.ok()?).ok()
    }

    pub fn as_count(&self) -> Option<u64> {
        encoding::decode_varint(&mut all(self.value, number::INT).last()?.ok()?).ok()
    }

    pub fn as_bool(&self) -> Option<bool> {
        Some(all(self.value, number::BOOL).last()?.ok()? != [0])
    }
}

/// The attributes of a span or an event, which are in the fields with this number.
pub fn attributes(holder: &[u8], field: u32) -> Result<Vec<Attribute<'_>>> {
    let read = |whole| Ok(Attribute { key: one(whole, number::KEY)?, value: one(whole, number::VALUE)?, whole });
    all(holder, field).map(|whole| read(whole?)).collect()
}
