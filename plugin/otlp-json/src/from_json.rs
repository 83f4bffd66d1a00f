//! Writes OTLP JSON as protobuf, field by field.

use crate::cursor::Cursor;
use crate::error::Result;
use crate::scalar;
use crate::schema::{DOUBLE_VALUE, Field, Kind, Message};
use crate::wire::{Value, Writer, deeper};

/// Reads the value of `field`, which belongs to a message at `depth`.
pub(crate) fn member(json: &mut Cursor, owner: &Message, field: &Field, depth: usize, out: &mut Writer) -> Result<()> {
    let result = if field.repeated {
        let mut index = 0;
        json.list(|json| {
            item(json, field, depth, out).map_err(|error| error.in_item(index))?;
            index += 1;
            Ok(())
        })
    } else {
        value(json, field, owner.one_of, depth, out)
    };
    result.map_err(|error| error.in_key(field.name))
}

fn item(json: &mut Cursor, field: &Field, depth: usize, out: &mut Writer) -> Result<()> {
    match (json.null(), field.kind) {
        (false, _) => value(json, field, true, depth, out),
        // In an array, a null is a value and keeps its place.
        (true, Kind::Message(message)) if message.one_of => out.nested(field.number, |_| Ok(())),
        (true, _) => Ok(()),
    }
}

fn value(json: &mut Cursor, field: &Field, keep_default: bool, depth: usize, out: &mut Writer) -> Result<()> {
    let Kind::Message(message) = field.kind else {
        return scalar(json, field, keep_default, out);
    };
    let depth = deeper(depth)?;
    out.nested(field.number, |out| {
        json.object(|json, key| match message.named(key) {
            Some(field) => member(json, message, field, depth, out),
            None => json.skip().map(drop),
        })
    })
}

/// Reads the value of a field that is not a message.
pub(crate) fn scalar(json: &mut Cursor, field: &Field, keep_default: bool, out: &mut Writer) -> Result<()> {
    let (text, bytes);
    let mut number = field.number;
    let value = match field.kind {
        Kind::String | Kind::Message(_) => {
            text = json.text()?;
            Value::Bytes(text.as_bytes())
        }
        Kind::Bytes => {
            bytes = json.parsed("base64", scalar::bytes)?;
            Value::Bytes(&bytes)
        }
        Kind::Id(size) => {
            bytes = scalar::id(json, size)?;
            Value::Bytes(&bytes)
        }
        Kind::Bool => Value::Varint(json.parsed("true or false", |text| text.parse::<bool>().ok())?.into()),
        Kind::Int64 => json.parsed("an integer", |text| match scalar::integer::<i64>(text) {
            Some(integer) => Some(Value::Varint(integer.cast_unsigned())),
            // JavaScript sends any whole number as an `intValue`, even one past 64 bits.
            None => {
                number = DOUBLE_VALUE;
                double(text)
            }
        })?,
        Kind::Double => json.parsed("a number", double)?,
        Kind::Uint32 => Value::Varint(json.parsed("a count", scalar::integer::<u32>)?.into()),
        Kind::Fixed32 => Value::Fixed32(json.parsed("flags as an integer", scalar::integer)?),
        Kind::Fixed64 => Value::Fixed64(json.parsed("nanoseconds since 1970", scalar::integer)?),
        Kind::Enum(names) => {
            let value = json.parsed("a number or one of OTLP's names", |text| scalar::enumerator(text, names))?;
            Value::Varint(i64::from(value).cast_unsigned())
        }
    };
    if keep_default || !value.is_default() {
        out.field(number, value);
    }
    out.check_size()
}

fn double(text: &str) -> Option<Value<'static>> {
    text.parse().ok().map(|number: f64| Value::Fixed64(number.to_bits()))
}
