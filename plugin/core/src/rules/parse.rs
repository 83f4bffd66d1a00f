//! Reads the rules' JSON into their types, and words what serde objects to.

use serde_json::Value;
use serde_path_to_error::Segment;

use super::{Rules, suggest};
use crate::api::Problem;

/// Far above any rules with a whole price table in them.
const MAX_BYTES: usize = 16 << 20;
/// Each problem and each blank key costs a pass over the document.
const MAX_PROBLEMS: usize = 20;
const MAX_BLANKS: usize = 200;

/// The rules, without the keys that are at fault; `None` if they make no sense without them.
pub fn rules(json: &str, problems: &mut Vec<Problem>) -> Option<Rules> {
    let mut document =
        document(json).map_err(|message| problems.push(Problem { message, ..Problem::default() })).ok()?;
    let mut blanks = 0;
    while problems.len() < MAX_PROBLEMS {
        let error = match serde_path_to_error::deserialize(&document) {
            Ok(rules) => return Some(rules),
            Err(error) => error,
        };
        let path = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            Segment::Enum { .. } | Segment::Unknown => None,
        });
        let problem = worded(path.collect(), &error.inner().to_string());
        // A key with nothing after it, as when all its lines are commented out, has its default.
        let removed = remove_key(&mut document, &problem.path);
        if removed == Some(Value::Null) && !problem.in_key && blanks < MAX_BLANKS {
            blanks += 1;
            continue;
        }
        // A key that is missing only because it was taken out is no further problem.
        if problems.last().is_some_and(|last| last.path.starts_with(&problem.path)) {
            return None;
        }
        problems.push(problem);
        removed?;
    }
    None
}

fn document(json: &str) -> Result<Value, String> {
    if json.len() > MAX_BYTES {
        return Err(format!("the rules, with any price table, are larger than {} MiB", MAX_BYTES >> 20));
    }
    let mut document = match serde_json::from_str(json).map_err(|error| format!("the rules are not JSON: {error}"))? {
        Value::Null => Value::Object(serde_json::Map::new()),
        document @ Value::Object(_) => document,
        _ => return Err("the rules must be a map of keys, such as `payloads:` and `anomalies:`".into()),
    };
    if let Some(version @ Value::Number(_)) = document.get_mut("version") {
        *version = version.to_string().into();
    }
    Ok(document)
}

fn remove_key(document: &mut Value, path: &[String]) -> Option<Value> {
    let (last, parents) = path.split_last()?;
    let parent = parents.iter().try_fold(document, |value, key| match value {
        Value::Array(list) => list.get_mut(key.parse::<usize>().ok()?),
        other => other.get_mut(key),
    })?;
    parent.as_object_mut()?.remove(last)
}

fn worded(path: Vec<String>, serde_says: &str) -> Problem {
    let unknown = |prefix: &str| {
        let (word, expected) = serde_says.strip_prefix(prefix)?.rsplit_once("`, expected")?;
        Some((word, Some(suggest(word, expected.split('`').skip(1).step_by(2)))))
    };
    if let Some((key, suggestion)) = unknown("unknown field `") {
        let suggestion = home_of(key).map(|home| format!("it belongs {home}")).or(suggestion);
        return Problem { path, in_key: true, within: None, message: format!("unknown key `{key}`"), suggestion };
    }
    if let Some((value, suggestion)) = unknown("unknown variant `") {
        return Problem { path, message: format!("unknown value `{value}`"), suggestion, ..Problem::default() };
    }
    let (message, suggestion) = match serde_says.rsplit_once("; ") {
        _ if serde_says.starts_with("invalid ") => mismatch(serde_says),
        Some((message, suggestion)) => (message.into(), Some(suggestion.into())),
        None => match serde_says.strip_prefix("missing field ") {
            Some(key) => (format!("missing key {key}"), Some(format!("add {key} to this entry"))),
            None => (serde_says.into(), None),
        },
    };
    Problem { path, message, suggestion, ..Problem::default() }
}

/// Where a key that is spelt right but indented wrongly belongs.
fn home_of(key: &str) -> Option<String> {
    let Ok(Value::Object(sections)) = serde_json::to_value(Rules::default()) else { return None };
    if sections.contains_key(key) {
        return Some("at the top level, with no indentation".into());
    }
    // The labels' keys are such common words that a match says nothing.
    let (section, _) = sections.iter().find(|(name, section)| *name != "labels" && section.get(key).is_some())?;
    Some(format!("right under `{section}:`"))
}

/// Rewords "invalid type: string "x", expected u32" for someone who writes YAML.
fn mismatch(serde_says: &str) -> (String, Option<String>) {
    let sides = serde_says.split_once(": ").and_then(|(_, sides)| sides.rsplit_once(", expected "));
    let Some((found, expected)) = sides else { return (serde_says.into(), None) };
    let (expected, suggestion) = match expected {
        "u32" | "u64" => ("a whole number from 0", "write plain digits, with no unit, separator or quotes"),
        "f64" => ("a number", "write it like `0.5`, with no sign such as % or $, and no quotes"),
        "a sequence" => ("a list", "put it in [brackets], or start each item with `- `"),
        "a string" => ("text", "put it in quotes"),
        other => (other, "see docs/rules.md for this key's form"),
    };
    let found = match found.split_once(' ') {
        Some(("string", text)) => format!("the text {text}"),
        Some(("integer" | "boolean", value)) => value.into(),
        _ => found.replace("floating point ", "").replace("sequence", "a list").replace("map", "a map"),
    };
    (format!("expected {expected}, found {found}"), Some(suggestion.into()))
}
