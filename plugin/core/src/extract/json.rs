//! Values that are not strings, as readable JSON that restores them exactly.
//!
//! Users keep these objects, so the format never changes. `docs/payloads.md` describes it.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::wire::{Attribute, Fields, Value, tag, write};

const MAX_DEPTH: usize = 32;

pub fn value(value: Value<'_>) -> Vec<u8> {
    let mut out = Vec::with_capacity(roomy(value.size()));
    write_value(&mut out, value, 0);
    out
}

pub fn attributes<'a>(attributes: impl Iterator<Item = Attribute<'a>>, size: usize) -> Vec<u8> {
    let mut out = Vec::with_capacity(roomy(size));
    write_object(&mut out, attributes, 0);
    out
}

/// With room for quotes and escapes.
fn roomy(size: usize) -> usize {
    size + size / 8 + 64
}

fn write_value(out: &mut Vec<u8>, value: Value<'_>, depth: usize) {
    match value {
        Value::Empty => out.extend_from_slice(b"null"),
        Value::String(bytes) => match str::from_utf8(bytes) {
            Ok(text) => write_plain(out, text),
            Err(_) => write_tagged(out, "$string", &BASE64_STANDARD.encode(bytes)),
        },
        Value::Bool(flag) => write_plain(out, &flag),
        Value::Int(int) => write_plain(out, &int),
        Value::Double(double) if double.is_finite() => write_plain(out, &double),
        Value::Double(f64::INFINITY) => write_tagged(out, "$double", "Infinity"),
        Value::Double(f64::NEG_INFINITY) => write_tagged(out, "$double", "-Infinity"),
        Value::Double(_) => write_tagged(out, "$double", "NaN"),
        Value::Bytes(bytes) => write_tagged(out, "$bytes", &BASE64_STANDARD.encode(bytes)),
        Value::Array(encoded)
            if depth < MAX_DEPTH && all_elements(encoded, |element| Value::parse(element).is_ok()) =>
        {
            write_list(out, *b"[]", value.elements(), |out, element| write_value(out, element, depth + 1));
        }
        Value::Map(encoded) if depth < MAX_DEPTH && all_elements(encoded, has_text_key) => {
            write_object(out, value.entries(), depth);
        }
        Value::Array(encoded) | Value::Map(encoded) => {
            let mut any_value = Vec::new();
            write::bytes(&mut any_value, if matches!(value, Value::Map(_)) { tag::MAP } else { tag::ARRAY }, encoded);
            write_tagged(out, "$protobuf", &BASE64_STANDARD.encode(any_value));
        }
    }
}

fn has_text_key(entry: &[u8]) -> bool {
    Attribute::parse(entry).is_ok_and(|entry| entry.key.len() == entry.key_bytes.len())
}

/// Whether the list is whole, and `is_sound` holds for each of its elements.
fn all_elements(encoded: &[u8], is_sound: impl Fn(&[u8]) -> bool) -> bool {
    let mut fields = Fields::new(encoded);
    loop {
        match fields.read() {
            Ok(None) => return true,
            Ok(Some((tag::ELEMENTS, crate::wire::Field::Bytes(element)))) if is_sound(element) => {}
            _ => return false,
        }
    }
}

fn write_object<'a>(out: &mut Vec<u8>, entries: impl Iterator<Item = Attribute<'a>>, depth: usize) {
    write_list(out, *b"{}", entries, |out, entry| {
        if entry.key.starts_with('$') {
            write_plain(out, &format!("${}", entry.key));
        } else {
            write_plain(out, entry.key);
        }
        out.push(b':');
        write_value(out, entry.value, depth + 1);
    });
}

fn write_list<T>(
    out: &mut Vec<u8>,
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    write: impl Fn(&mut Vec<u8>, T),
) {
    out.push(open);
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(out, item);
    }
    out.push(close);
}

fn write_tagged(out: &mut Vec<u8>, tag: &str, text: &str) {
    out.extend_from_slice(format!(r#"{{"{tag}":"{text}"}}"#).as_bytes());
}

fn write_plain(out: &mut Vec<u8>, value: &(impl serde::Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("a scalar can be written to memory");
}
