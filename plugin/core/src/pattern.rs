//! Span names and attribute keys in the rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Text to match exactly, in which `*` stands for any run of characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Pattern(pub String);

impl Pattern {
    pub fn matches(&self, text: &[u8]) -> bool {
        let mut pieces = self.0.as_bytes().split(|&byte| byte == b'*');
        let Some(mut rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
        let Some(last) = pieces.next_back() else { return rest.is_empty() };
        for piece in pieces {
            let Some(at) = memchr::memmem::find(rest, piece) else { return false };
            rest = &rest[at + piece.len()..];
        }
        rest.ends_with(last)
    }

    pub fn any_matches(patterns: &[Self], text: &[u8]) -> bool {
        patterns.iter().any(|pattern| pattern.matches(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_run_and_the_rest_is_exact() {
        for (pattern, text, expected) in [
            ("run", "run", true),
            ("run", "runs", false),
            ("POST /chat*", "POST /chat/7", true),
            ("*.body", "http.request.body", true),
            ("a*b*c", "a-c-b-c", true),
            ("ab*bc", "abc", false),
            ("*", "", true),
        ] {
            assert_eq!(Pattern(pattern.into()).matches(text.as_bytes()), expected, "{pattern} on {text}");
        }
    }
}
