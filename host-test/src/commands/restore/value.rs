//! Turns the JSON in which a payload was stored back into protobuf. `docs/payloads.md` describes that JSON.

use std::fmt;

use anyhow::{Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use prost::encoding;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::wire::{self, number};

/// The plugin writes anything deeper than 32 as `$protobuf`.
const MAX_DEPTH: usize = 64;

/// An `AnyValue`.
pub fn any_value(json: &[u8]) -> Result<Vec<u8>> {
    encode(serde_json::from_slice(json)?, 0)
}

/// A `KeyValue` for each member of a JSON object.
pub fn key_values(json: &[u8]) -> Result<Vec<Vec<u8>>> {
    encode_members(serde_json::from_slice(json)?, 0)
}

pub fn key_value(key: &[u8], any_value: &[u8]) -> Vec<u8> {
    let mut out = wire::message(number::KEY, key);
    wire::put(&mut out, number::VALUE, any_value);
    out
}

fn encode(value: &RawValue, depth: usize) -> Result<Vec<u8>> {
    ensure!(depth < MAX_DEPTH, "it is nested too deeply");
    let json = value.get();
    let mut out = Vec::new();
    match json.bytes().next() {
        Some(b'n') => {}
        Some(b't' | b'f') => encoding::bool::encode(number::BOOL, &(json == "true"), &mut out),
        Some(b'"') => wire::put(&mut out, number::STRING, serde_json::from_str::<String>(json)?.as_bytes()),
        Some(b'[') => {
            let items = serde_json::from_str::<Vec<&RawValue>>(json)?.into_iter().map(|item| encode(item, depth + 1));
            wire::put(&mut out, number::ARRAY, &list(items.collect::<Result<_>>()?));
        }
        Some(b'{') => return encode_object(serde_json::from_str(json)?, depth),
        _ if json.contains(['.', 'e', 'E']) => encoding::double::encode(number::DOUBLE, &json.parse()?, &mut out),
        _ => encoding::int64::encode(number::INT, &json.parse()?, &mut out),
    }
    Ok(out)
}

fn encode_object(members: Members, depth: usize) -> Result<Vec<u8>> {
    match &members.0[..] {
        [(tag, value)] if tag.starts_with('$') && !tag.starts_with("$$") => {
            encode_tagged(tag, &serde_json::from_str::<String>(value.get())?)
        }
        _ => Ok(wire::message(number::KVLIST, &list(encode_members(members, depth)?))),
    }
}

fn encode_tagged(tag: &str, text: &str) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    match tag {
        "$bytes" => wire::put(&mut out, number::BYTES, &BASE64_STANDARD.decode(text)?),
        "$string" => wire::put(&mut out, number::STRING, &BASE64_STANDARD.decode(text)?),
        "$double" => encoding::double::encode(number::DOUBLE, &text.parse()?, &mut out),
        "$protobuf" => out = BASE64_STANDARD.decode(text)?,
        _ => bail!("this runfold does not know the tag {tag}"),
    }
    Ok(out)
}

fn encode_members(members: Members, depth: usize) -> Result<Vec<Vec<u8>>> {
    let encode_member = |(key, value): (String, &RawValue)| {
        Ok(key_value(key.strip_prefix('$').unwrap_or(&key).as_bytes(), &encode(value, depth + 1)?))
    };
    members.0.into_iter().map(encode_member).collect()
}

fn list(items: Vec<Vec<u8>>) -> Vec<u8> {
    items.iter().flat_map(|item| wire::message(number::ITEMS, item)).collect()
}

/// An object's members in order, with repeated keys kept.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
