//! Appends protobuf fields to a buffer.

use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint};

use super::{Value, tag};

pub fn bytes(out: &mut Vec<u8>, number: u32, content: &[u8]) {
    header(out, number, content.len());
    out.extend_from_slice(content);
}

pub fn varint(out: &mut Vec<u8>, number: u32, value: u64) {
    encode_key(number, WireType::Varint, out);
    encode_varint(value, out);
}

pub fn fixed64(out: &mut Vec<u8>, number: u32, value: u64) {
    encode_key(number, WireType::SixtyFourBit, out);
    out.extend_from_slice(&value.to_le_bytes());
}

/// A `KeyValue`, as field `number` of a span, an event, a resource or a map.
pub fn attribute(out: &mut Vec<u8>, number: u32, key: &[u8], value: Value<'_>) {
    header(out, number, delimited_len(key.len()) + delimited_len(value_len(value)));
    bytes(out, tag::KEY, key);
    any_value(out, tag::VALUE, value);
}

/// The content of a [`Value::Array`].
pub fn array<'a>(elements: impl IntoIterator<Item = Value<'a>>) -> Vec<u8> {
    let mut out = Vec::new();
    elements.into_iter().for_each(|element| any_value(&mut out, tag::ELEMENTS, element));
    out
}

fn any_value(out: &mut Vec<u8>, number: u32, value: Value<'_>) {
    header(out, number, value_len(value));
    match value {
        Value::Empty => {}
        Value::String(content) => bytes(out, tag::STRING, content),
        Value::Bool(flag) => varint(out, tag::BOOL, flag.into()),
        Value::Int(int) => varint(out, tag::INT, int.cast_unsigned()),
        Value::Double(double) => fixed64(out, tag::DOUBLE, double.to_bits()),
        Value::Array(content) => bytes(out, tag::ARRAY, content),
        Value::Map(content) => bytes(out, tag::MAP, content),
        Value::Bytes(content) => bytes(out, tag::BYTES, content),
    }
}

fn value_len(value: Value<'_>) -> usize {
    match value {
        Value::Empty => 0,
        Value::Bool(_) => 2,
        Value::Int(int) => 1 + encoded_len_varint(int.cast_unsigned()),
        Value::Double(_) => 9,
        _ => delimited_len(value.size()),
    }
}

fn header(out: &mut Vec<u8>, number: u32, length: usize) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(length as u64, out);
}

/// The encoded size of a length-delimited field whose number is below 16.
fn delimited_len(length: usize) -> usize {
    1 + encoded_len_varint(length as u64) + length
}
