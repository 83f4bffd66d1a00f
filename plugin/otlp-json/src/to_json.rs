//! Writes a protobuf request as OTLP JSON.

use std::io::Write;

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;

use crate::error::{Error, Result};
use crate::schema::{Field, Kind, Message, REQUEST};
use crate::wire::{Fields, Value, deeper};

/// Appends `request` to `out` as OTLP JSON on one line, without a line break. Invalid UTF-8 is
/// replaced, and fields that OTLP does not define are left out. An error leaves `out` as it was.
pub fn to_json(request: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    object(&[request], &REQUEST, 0, out).inspect_err(|_| out.truncate(start))
}

/// Writes a message that came in these parts, which protobuf merges.
fn object(parts: &[&[u8]], message: &Message, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    let fields = || parts.iter().flat_map(|part| Fields::new(part));
    let mut present = 0u32;
    for found in fields() {
        let (number, value) = found?;
        if let Some(field) = message.numbered(number) {
            value.check(field).map_err(|error| error.in_key(field.name))?;
            present = 1 << number | if message.one_of { 0 } else { present };
        }
    }
    out.push(b'{');
    for (index, field) in message.fields.iter().filter(|field| present & 1 << field.number != 0).enumerate() {
        out.extend_from_slice(if index == 0 { b"\"" } else { b",\"" });
        out.extend_from_slice(field.name.as_bytes());
        out.extend_from_slice(b"\":");
        let mut values = fields().flatten().filter(|&(number, _)| number == field.number).map(|(_, value)| value);
        member(&mut values, field, depth, out).map_err(|error| error.in_key(field.name))?;
    }
    out.push(b'}');
    Ok(())
}

fn member(values: &mut dyn Iterator<Item = Value>, field: &Field, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    if field.repeated {
        for (index, item) in values.enumerate() {
            out.push(if index == 0 { b'[' } else { b',' });
            value(item, field.kind, depth, out).map_err(|error| error.in_item(index))?;
        }
        out.push(b']');
        Ok(())
    } else if let Kind::Message(message) = field.kind {
        let parts = values.filter_map(|value| match value {
            Value::Bytes(part @ [_, ..]) => Some(part),
            _ => None,
        });
        object(&parts.collect::<Vec<_>>(), message, deeper(depth)?, out)
    } else {
        values.last().map_or(Ok(()), |last| value(last, field.kind, depth, out))
    }
}

fn value(value: Value, kind: Kind, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    match (kind, value) {
        (Kind::Message(message), Value::Bytes(bytes)) => object(&[bytes], message, deeper(depth)?, out),
        _ => scalar(value, kind, out).map_err(|error| Error::new(error.to_string())),
    }
}

fn scalar(value: Value, kind: Kind, out: &mut Vec<u8>) -> std::io::Result<()> {
    match (kind, value) {
        (Kind::Id(_), Value::Bytes(id)) => write!(out, "\"{}\"", hex::encode(id)),
        (Kind::Bytes, Value::Bytes(bytes)) => write!(out, "\"{}\"", Base64Display::new(bytes, &STANDARD)),
        (_, Value::Bytes(text)) => {
            // Checking is several times faster than the lossy conversion's own scan.
            let text = str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Into::into);
            Ok(serde_json::to_writer(out, &*text)?)
        }
        (Kind::Bool, Value::Varint(flag)) => write!(out, "{}", flag != 0),
        (Kind::Int64, Value::Varint(integer)) => write!(out, "\"{}\"", integer.cast_signed()),
        (Kind::Enum(_), Value::Varint(number)) => write!(out, "{}", number as i32),
        (_, Value::Varint(count)) => write!(out, "{}", count as u32),
        (Kind::Double, Value::Fixed64(bits)) => match f64::from_bits(bits) {
            f64::INFINITY => out.write_all(b"\"Infinity\""),
            f64::NEG_INFINITY => out.write_all(b"\"-Infinity\""),
            number if number.is_nan() => out.write_all(b"\"NaN\""),
            number => Ok(serde_json::to_writer(out, &number)?),
        },
        (_, Value::Fixed64(time)) => write!(out, "\"{time}\""),
        (_, Value::Fixed32(flags)) => write!(out, "{flags}"),
        (_, Value::Group) => out.write_all(b"null"),
    }
}
