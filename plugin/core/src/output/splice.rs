//! Copies a span or an event with attributes taken out and put in.

use super::Additions;
use crate::wire::{Attribute, Field, Fields, Malformed, write};

/// A producer's attribute whose key runfold writes lives on under this prefix.
const ORIGINAL: &[u8] = b"runfold.original.";

/// Appends `message` to `out` without the attributes that `removes` picks by place and key, and
/// with `added` at the end. `other` may write a field that is no attribute itself, and says if it did.
pub fn splice(
    message: &[u8],
    added: &Additions,
    out: &mut Vec<u8>,
    mut removes: impl FnMut(usize, &[u8]) -> bool,
    mut other: impl FnMut(u32, &[u8], &mut Vec<u8>) -> Result<bool, Malformed>,
) -> Result<(), Malformed> {
    let mut added_keys: Vec<_> = Fields::new(&added.encoded).repeated(added.field).map(Attribute::key_of).collect();
    // By length first, which settles most comparisons.
    added_keys.sort_unstable_by_key(|key| (key.len(), *key));
    let mut place = 0;
    let mut fields = Fields::new(message);
    while let Some((number, field, raw)) = fields.read_raw()? {
        match field {
            Field::Bytes(attribute) if number == added.field => {
                let key = Attribute::key_of(attribute);
                if removes(place, key) {
                } else if added_keys.binary_search_by_key(&(key.len(), key), |key| (key.len(), *key)).is_ok() {
                    write::attribute(out, number, &[ORIGINAL, key].concat(), Attribute::parse(attribute)?.value);
                } else {
                    out.extend_from_slice(raw);
                }
                place += 1;
            }
            Field::Bytes(content) if other(number, content, out)? => {}
            _ => out.extend_from_slice(raw),
        }
    }
    out.extend_from_slice(&added.encoded);
    Ok(())
}
