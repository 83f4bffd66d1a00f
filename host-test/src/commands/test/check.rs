//! One expectation of one value.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value};

/// Numbers this close are equal, so that a cost can be written in decimal.
const TOLERANCE: f64 = 1e-9;

/// Values by their dotted keys.
pub type Values = BTreeMap<String, Value>;

/// It serialises as it is written.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Min(f64),
    Max(f64),
    Contains(Vec<Value>),
    Excludes(Vec<Value>),
    StartsWith(String),
    Present(bool),
    #[serde(untagged)]
    Equals(Value),
}

impl Check {
    pub const OPERATORS: [&str; 6] = ["min", "max", "contains", "excludes", "starts_with", "present"];

    /// `None` when `key` is no operator. The error says what it takes.
    pub fn of_operator(key: &str, operand: &Value) -> Option<Result<Self, &'static str>> {
        let items = || {
            let items = operand.as_array().cloned().unwrap_or_else(|| vec![operand.clone()]);
            let usable = !items.is_empty() && items.iter().all(|item| text(item).is_some_and(|text| !text.is_empty()));
            usable.then_some(items).ok_or("a value, or a list of at least one")
        };
        let scalar = operand.as_str().map_or_else(|| operand.clone(), unquoted);
        Some(match key {
            "min" => scalar.as_f64().map(Self::Min).ok_or("a number"),
            "max" => scalar.as_f64().map(Self::Max).ok_or("a number"),
            "contains" => items().map(Self::Contains),
            "excludes" => items().map(Self::Excludes),
            "starts_with" => text(operand).map(Self::StartsWith).ok_or("text"),
            "present" => scalar.as_bool().map(Self::Present).ok_or("true or false"),
            _ => return None,
        })
    }

    /// An absent value is null. With `any_order`, lists are compared as sets.
    pub fn holds(&self, actual: &Value, any_order: bool) -> bool {
        match self {
            Self::Min(least) => actual.as_f64().is_some_and(|number| number >= least - TOLERANCE),
            Self::Max(most) => actual.as_f64().is_some_and(|number| number <= most + TOLERANCE),
            Self::Contains(items) => items.iter().all(|item| contains(actual, item) == Some(true)),
            Self::Excludes(items) => items.iter().all(|item| contains(actual, item) == Some(false)),
            Self::StartsWith(start) => actual.as_str().is_some_and(|text| text.starts_with(start)),
            Self::Present(present) => actual.is_null() != *present,
            Self::Equals(Value::Array(items)) if any_order => actual.as_array().is_some_and(|found| {
                items.iter().all(|item| found.iter().any(|one| equal(item, one)))
                    && found.iter().all(|one| items.iter().any(|item| equal(item, one)))
            }),
            Self::Equals(expected) => equal(expected, actual),
        }
    }
}

fn equal(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => {
            one.as_f64().zip(other.as_f64()).is_some_and(|(one, other)| (one - other).abs() < TOLERANCE)
        }
        // Labels are text, but `user: 42` is how people write one.
        (Value::Number(number), Value::String(text)) => number.to_string() == *text,
        // And some people quote everything.
        (Value::String(text), Value::Number(_) | Value::Bool(_)) => equal(&unquoted(text), actual),
        (Value::Array(items), Value::Array(found)) => {
            items.len() == found.len() && items.iter().zip(found).all(|(item, one)| equal(item, one))
        }
        _ => expected == actual,
    }
}

/// The number or flag that some text spells; null for any other text.
fn unquoted(text: &str) -> Value {
    text.parse().map(Value::Number).ok().or(text.parse().map(Value::Bool).ok()).unwrap_or_default()
}

/// `None` for a value that cannot contain anything.
fn contains(whole: &Value, part: &Value) -> Option<bool> {
    match whole {
        Value::Null => Some(false),
        Value::Array(items) => Some(items.iter().any(|item| equal(part, item))),
        Value::String(whole) => Some(whole.contains(&text(part)?)),
        _ => None,
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

impl fmt::Display for Check {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Min(least) => write!(formatter, "at least {least}"),
            Self::Max(most) => write!(formatter, "at most {most}"),
            Self::Contains(items) => write!(formatter, "contains {}", list(items)),
            Self::Excludes(items) => write!(formatter, "excludes {}", list(items)),
            Self::StartsWith(start) => write!(formatter, "starts with {start:?}"),
            Self::Present(true) => write!(formatter, "present"),
            Self::Present(false) => write!(formatter, "{}", describe(&Value::Null)),
            Self::Equals(value) => write!(formatter, "{}", describe(value)),
        }
    }
}

pub fn describe(value: &Value) -> String {
    match value {
        Value::Null => "absent".to_owned(),
        Value::Array(items) => format!("[{}]", list(items)),
        // JSON would write a small cost with an exponent.
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        _ => value.to_string(),
    }
}

fn list(items: &[Value]) -> String {
    items.iter().map(describe).collect::<Vec<_>>().join(", ")
}

/// Joins the keys of nested maps with dots.
pub fn flatten(prefix: &str, members: Map<String, Value>, into: &mut Values) {
    for (key, value) in members {
        match value {
            Value::Object(inner) if !inner.is_empty() => flatten(&format!("{prefix}{key}."), inner, into),
            _ => drop(into.insert(format!("{prefix}{key}"), value)),
        }
    }
}
