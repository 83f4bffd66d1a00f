//! The spellings of numbers, ids, bytes and enums that are accepted.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use crate::cursor::Cursor;
use crate::error::Result;
use crate::schema::spells;

/// Also `12.0` and `1.2e1`, which is how programs that have only doubles write some integers.
pub(crate) fn integer<T: TryFrom<i128>>(text: &str) -> Option<T> {
    let digits = text.strip_suffix(".0").unwrap_or(text);
    let rounded = || text.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i128);
    digits.parse().ok().or_else(rounded)?.try_into().ok()
}

pub(crate) fn bytes(text: &str) -> Option<Vec<u8>> {
    let unpadded = text.trim_end_matches('=');
    STANDARD_NO_PAD.decode(unpadded).or_else(|_| URL_SAFE_NO_PAD.decode(unpadded)).ok()
}

/// A value's number, its name, or the last word of its name.
pub(crate) fn enumerator(text: &str, names: &[&str]) -> Option<i32> {
    let is_meant = |name: &&str| spells(text, name) || name.rsplit('_').next().is_some_and(|word| spells(text, word));
    integer(text).or_else(|| names.iter().position(is_meant)?.try_into().ok())
}

/// An id of `size` bytes, or an empty one.
pub(crate) fn id(json: &mut Cursor, size: usize) -> Result<Vec<u8>> {
    let what = if size == 16 { "a trace id of 32 hex digits" } else { "a span id of 16 hex digits" };
    json.parsed(what, |text| {
        let digits = text.strip_prefix("0x").unwrap_or(text);
        match digits.len() {
            0 => Some(Vec::new()),
            length if length == 2 * size => hex::decode(digits).ok(),
            length if length > 2 * size => None,
            // Jaeger and Tempo leave off leading zeros.
            _ => (hex::decode(format!("{digits:0>width$}", width = 2 * size)).ok())
                .or_else(|| bytes(text).filter(|id| id.len() == size)),
        }
    })
}
