//! Reads the configuration as Envoy hands it over: a `StringValue` as its text, which must be JSON,
//! and a `Struct` in protobuf.

use runfold_core::wire::{Field, Fields};
use serde_json::Value;

const MAX_DEPTH: usize = 64;

pub fn read(configuration: &[u8]) -> Result<Value, String> {
    serde_json::from_slice(configuration).or_else(|error| {
        map(configuration, 0).ok_or_else(|| {
            format!("give the configuration as a google.protobuf.Struct, or as JSON in a StringValue ({error})")
        })
    })
}

// The field numbers are those of google/protobuf/struct.proto.

fn map(message: &[u8], depth: usize) -> Option<Value> {
    let entry = |entry| {
        let entry = Fields::new(entry);
        Some((str::from_utf8(entry.first(1)).ok()?, value(entry.first(2), depth)?))
    };
    elements(message)?.into_iter().map(entry).collect()
}

fn value(message: &[u8], depth: usize) -> Option<Value> {
    match Fields::new(message).read().ok().filter(|_| depth < MAX_DEPTH)?? {
        (1, Field::Varint(_)) => Some(Value::Null),
        (2, Field::Fixed64(bits)) => {
            let number = f64::from_bits(bits);
            Some(if number as i64 as f64 == number { (number as i64).into() } else { number.into() })
        }
        (3, Field::Bytes(text)) => str::from_utf8(text).ok().map(Into::into),
        (4, Field::Varint(flag)) => Some((flag != 0).into()),
        (5, Field::Bytes(inner)) => map(inner, depth + 1),
        (6, Field::Bytes(list)) => elements(list)?.into_iter().map(|element| value(element, depth + 1)).collect(),
        _ => None,
    }
}

/// The entries of a map or the values of a list.
fn elements(message: &[u8]) -> Option<Vec<&[u8]>> {
    let (mut fields, mut elements) = (Fields::new(message), Vec::new());
    while let Some(field) = fields.read().ok()? {
        let (1, Field::Bytes(element)) = field else { return None };
        elements.push(element);
    }
    Some(elements)
}

#[cfg(test)]
mod tests {
    use runfold_core::wire::write;
    use serde_json::json;

    use super::*;

    fn field(number: u32, content: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        write::bytes(&mut out, number, content);
        out
    }

    #[test]
    fn a_struct_and_json_give_the_same() {
        let number = |number: f64| [[0x11].as_slice(), &number.to_le_bytes()].concat();
        let values = [vec![0x08, 0], number(3.0), number(0.5), field(3, b"text"), vec![0x20, 1], field(5, b"")];
        let list = field(6, &values.map(|value| field(1, &value)).concat());
        let expected = json!({"list": [null, 3, 0.5, "text", true, {}]});
        assert_eq!(read(&field(1, &[field(1, b"list"), field(2, &list)].concat())).unwrap(), expected);
        assert_eq!(read(format!("\n{expected:#}").as_bytes()).unwrap(), expected);
    }

    #[test]
    fn yaml_in_a_string_is_told_what_to_be() {
        for text in ["store: {}", "\nstore:\n  url: s3://traces\n", "{\"store\": }"] {
            assert!(read(text.as_bytes()).unwrap_err().contains("google.protobuf.Struct"));
        }
    }
}
