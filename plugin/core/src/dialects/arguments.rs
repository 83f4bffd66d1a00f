//! A digest of a tool's arguments that ignores spacing, key order and encoding.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::document::{Document, container_len};
use super::reading::is_placeholder;
use crate::ids::Digest;
use crate::wire::Value;

/// Below this depth values are compared as written, which bounds the stack and the rereading.
const DEEPEST: usize = 8;

/// `None` for arguments that are hidden or cut short: two such calls may well have differed.
pub fn digest(arguments: Document<'_>) -> Option<Digest> {
    let hash = match arguments.string() {
        // OpenAI sends arguments as JSON in a string, which some producers then encode again.
        Some(text) => whole(Document::of(Value::String(&text))),
        None => whole(arguments),
    }?;
    Some(Digest::of(&hash.to_le_bytes()))
}

fn whole(arguments: Document<'_>) -> Option<u64> {
    match arguments {
        Document::Nested(Value::String(text)) | Document::Source(text) if is_placeholder(text) => None,
        Document::Source(source @ [b'{' | b'[', ..]) if container_len(source)? < source.len() => {
            Some(tagged(b's', source))
        }
        Document::Source([b'"', ..]) if arguments.string().is_none() => None,
        _ => Some(hash(arguments, 0)),
    }
}

fn hash(value: Document<'_>, depth: usize) -> u64 {
    if depth < DEEPEST && value.is_object() {
        let entries = value.entries().map(|(key, value)| xxh3_64_with_seed(key, hash(value, depth + 1)));
        return tagged(b'{', &entries.fold(0, u64::wrapping_add).to_le_bytes());
    }
    if depth < DEEPEST && value.is_list() {
        let chained = |so_far, element| xxh3_64_with_seed(&hash(element, depth + 1).to_le_bytes(), so_far);
        return value.elements().fold(tagged(b'[', &[]), chained);
    }
    if let Some(text) = value.string() {
        return tagged(b's', &text);
    }
    match value.scalar() {
        Value::Empty => tagged(b'0', &[]),
        Value::Bool(flag) => tagged(b'b', &[flag.into()]),
        Value::Int(int) => tagged(b'i', &int.to_le_bytes()),
        Value::Double(whole) if whole.fract() == 0.0 && whole.abs() < 1e15 => {
            tagged(b'i', &(whole as i64).to_le_bytes())
        }
        Value::Double(double) => tagged(b'd', &double.to_le_bytes()),
        Value::String(raw) | Value::Bytes(raw) | Value::Array(raw) | Value::Map(raw) => tagged(b'r', raw),
    }
}

fn tagged(tag: u8, bytes: &[u8]) -> u64 {
    xxh3_64_with_seed(bytes, tag.into())
}
