//! Attributes as plain JSON.

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use crate::wire::{self, Attribute, number};

pub fn object<'a>(attributes: impl IntoIterator<Item = Attribute<'a>>) -> Result<Map<String, Value>> {
    let member = |attribute: Attribute| Ok((lossy(attribute.key), plain(attribute.value)?));
    attributes.into_iter().map(member).collect()
}

/// An `AnyValue`. Bytes become base64.
pub fn plain(any_value: &[u8]) -> Result<Value> {
    let Some(field) = wire::fields(any_value).last().transpose()? else { return Ok(Value::Null) };
    let mut content = field.content;
    Ok(match field.number {
        number::STRING => lossy(content).into(),
        number::BOOL => (content != [0]).into(),
        number::INT => prost::encoding::decode_varint(&mut content)?.cast_signed().into(),
        number::DOUBLE => f64::from_le_bytes(content.try_into()?).into(),
        number::ARRAY => wire::all(content, number::ITEMS).map(|item| plain(item?)).collect::<Result<_>>()?,
        number::KVLIST => object(wire::attributes(content, number::ITEMS)?)?.into(),
        number::BYTES => BASE64_STANDARD.encode(content).into(),
        _ => Value::Null,
    })
}

pub fn lossy(text: &[u8]) -> String {
    String::from_utf8_lossy(text).into_owned()
}
