//! Text and numbers as they are shown to people.

use std::borrow::Cow;
use std::fmt;

/// A message that is laid out for the terminal already, and is printed as it is.
#[derive(Debug)]
pub struct Diagnostic(pub String);

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.trim_end())
    }
}

impl std::error::Error for Diagnostic {}

/// Spells out whatever a terminal would act on, or that would hide or reorder its neighbours.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_unsafe(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// As [`safe`], but keeps line ends.
pub fn safe_lines(text: &str) -> String {
    text.lines().map(safe).collect::<Vec<_>>().join("\n")
}

/// As [`safe`], cut to at most `limit` characters.
pub fn safe_within(text: &str, limit: usize) -> String {
    let text = safe(text);
    if text.chars().count() <= limit {
        return text.into_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// JSON that means the same, and is safe on a terminal. JSON itself escapes only the first 32 control characters.
pub fn safe_json(json: &str) -> Cow<'_, str> {
    let needs_escape = |character: char| character >= '\x7f' && is_unsafe(character);
    if !json.contains(needs_escape) {
        return Cow::Borrowed(json);
    }
    let escape = |character: char| match needs_escape(character) {
        true => format!("\\u{:04x}", u32::from(character)),
        false => character.to_string(),
    };
    Cow::Owned(json.chars().map(escape).collect())
}

fn is_unsafe(character: char) -> bool {
    let steers_direction =
        matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    character.is_control() || steers_direction || matches!(character, '\u{2028}' | '\u{2029}')
}

/// `1234567` as `1,234,567`.
pub fn number(value: u64) -> String {
    indicatif::HumanCount(value).to_string()
}

/// `1 run`, `2 runs`.
pub fn count(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

pub fn bytes(value: u64) -> String {
    indicatif::DecimalBytes(value).to_string()
}

/// Four decimal places, and more where a real cost would otherwise show as nothing.
pub fn dollars(value: f64) -> String {
    let places = if value != 0.0 && value.abs() < 0.001 { 1 - value.abs().log10().floor() as i32 } else { 4 };
    format!("{}${:.*}", if value < 0.0 { "-" } else { "" }, places.clamp(4, 12) as usize, value.abs())
}

/// A 64-bit trace id, as Jaeger and Zipkin have, without the zeros that pad it.
pub fn significant_id(trace_id: &str) -> &str {
    trace_id.strip_prefix("0000000000000000").unwrap_or(trace_id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_direction_marks_are_spelt_out() {
        assert_eq!(safe("a\x1b[2J\r\n\u{9b}\u{202e}倉庫"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}倉庫");
    }

    #[test]
    fn safe_json_means_the_same() {
        let json = serde_json::to_string("\x1b\x7f\u{9b}\u{2066}é").unwrap();
        assert_eq!(safe_json(&json), r#""\u001b\u007f\u009b\u2066é""#);
    }

    #[test]
    fn a_small_cost_is_never_shown_as_nothing() {
        assert_eq!([0.0, 1.5, -0.25, 0.000_012_3].map(dollars), ["$0.0000", "$1.5000", "-$0.2500", "$0.000012"]);
    }
}
