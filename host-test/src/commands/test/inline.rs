//! Spans that are written in a test, and the requests that an SDK would make of them.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

const MAX_SPANS: u64 = 200_000;
const SECOND: u64 = 1_000_000_000;
/// 2026-01-01. It is fixed, so that a test keeps its prices.
const DEFAULT_DATE: Date = Date(1_767_225_600 * SECOND);
const MISSING_PARENT: u64 = u64::MAX;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with the span's `name`")]
pub struct Span {
    name: String,
    #[serde(default)]
    attributes: Map<String, Value>,
    #[serde(default)]
    events: Vec<Event>,
    #[serde(default)]
    children: Vec<Span>,
    error: Option<Failure>,
    /// From the start of the test.
    start: Option<Period>,
    duration: Option<Period>,
    repeat: Option<u32>,
    /// Its parent never arrives.
    #[serde(default)]
    orphan: bool,
    /// Any text; spans with the same one are in one trace.
    trace_id: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with the event's `name`")]
struct Event {
    name: String,
    #[serde(default)]
    attributes: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected the error's message, or true")]
enum Failure {
    Flag(bool),
    Message(String),
}

/// In nanoseconds.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
struct Period(u64);

impl TryFrom<Value> for Period {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let length = value.as_str().and_then(|text| humantime::parse_duration(&text.to_lowercase()).ok());
        length.and_then(nanos).map(Self).ok_or("expected a number and a unit, such as `500ms`, `10s` or `15m`")
    }
}

/// In nanoseconds since the Unix epoch.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub struct Date(u64);

impl TryFrom<Value> for Date {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = value.as_str().unwrap_or_default();
        let time =
            humantime::parse_rfc3339_weak(text).or_else(|_| humantime::parse_rfc3339(&format!("{text}T00:00:00Z")));
        let since_epoch = time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        since_epoch.and_then(nanos).map(Self).ok_or("expected a date such as 2026-03-01, or 2026-03-01T12:00:00Z")
    }
}

fn nanos(length: Duration) -> Option<u64> {
    length.as_nanos().try_into().ok()
}

pub struct Spans {
    tops: Vec<Span>,
    resource: Value,
    date: Date,
    copies: u32,
}

/// One span of one copy, with times from the start of that copy.
struct Placed<'a> {
    written: &'a Span,
    trace: Option<&'a Value>,
    id: u64,
    parent: Option<u64>,
    start: u64,
    end: u64,
}

impl Spans {
    pub fn new(
        tops: Vec<Span>,
        resource: Option<Map<String, Value>>,
        date: Option<Date>,
        copies: Option<u32>,
    ) -> Result<Self, String> {
        let copies = copies.unwrap_or(1);
        if !(1..=MAX_SPANS).contains(&count(&tops).saturating_mul(copies.into())) {
            return Err(format!("with `repeat` and `copies`, a test must come to between 1 and {MAX_SPANS} spans"));
        }
        let resource = json!({ "attributes": key_values(&resource.unwrap_or_default()) });
        Ok(Self { tops, resource, date: date.unwrap_or(DEFAULT_DATE), copies })
    }

    /// A request for each span, as it ends. Each copy starts when the one before has ended.
    pub fn for_each_request(&self, mut take: impl FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
        let mut placed = Vec::new();
        place(&self.tops, None, None, 0, &mut 0, &mut placed);
        placed.sort_by_key(|span| span.end);
        let length = placed.last().map_or(0, |span| span.end);
        for copy in 0..self.copies {
            let origin = self.date.0.saturating_add(length.saturating_mul(copy.into()));
            placed.iter().try_for_each(|span| take(self.request(&span.to_otlp(copy, origin))?))?;
        }
        Ok(())
    }

    fn request(&self, span: &Value) -> Result<Vec<u8>> {
        let request = json!({ "resourceSpans": [{ "resource": self.resource, "scopeSpans": [{ "spans": [span] }] }] });
        Ok(runfold_otlp_json::to_protobuf(request.to_string().as_bytes())?)
    }
}

fn count(spans: &[Span]) -> u64 {
    let of_one = |span: &Span| count(&span.children).saturating_add(1).saturating_mul(span.repeat.unwrap_or(1).into());
    spans.iter().map(of_one).fold(0, u64::saturating_add)
}

/// Lays siblings out one after another from `from`, children before their parent. Returns their latest end.
fn place<'a>(
    siblings: &'a [Span],
    trace: Option<&'a Value>,
    parent: Option<u64>,
    from: u64,
    last_id: &mut u64,
    placed: &mut Vec<Placed<'a>>,
) -> Option<u64> {
    let (mut next_start, mut latest) = (from, None);
    for written in siblings {
        next_start = written.start.map_or(next_start, |start| start.0);
        let trace = written.trace_id.as_ref().or(trace);
        let parent = if written.orphan { Some(MISSING_PARENT) } else { parent };
        for _ in 0..written.repeat.unwrap_or(1) {
            *last_id += 1;
            let (id, start) = (*last_id, next_start);
            let children_end = place(&written.children, trace, Some(id), start, last_id, placed);
            let end = match (written.duration, children_end) {
                (None, Some(end)) => end.max(start),
                (duration, _) => start.saturating_add(duration.map_or(SECOND, |duration| duration.0)),
            };
            placed.push(Placed { written, trace, id, parent, start, end });
            (next_start, latest) = (end, latest.max(Some(end)));
        }
    }
    latest
}

impl Placed<'_> {
    fn to_otlp(&self, copy: u32, origin: u64) -> Value {
        let [start, end] = [self.start, self.end].map(|time| origin.saturating_add(time).to_string());
        let event = |event: &Event| json!({ "timeUnixNano": end, "name": event.name, "attributes": key_values(&event.attributes) });
        let error = match &self.written.error {
            None | Some(Failure::Flag(false)) => None,
            Some(Failure::Flag(true)) => Some(""),
            Some(Failure::Message(message)) => Some(message.as_str()),
        };
        let span_id = |id: u64| format!("{id:016x}");
        json!({
            "traceId": hex::encode(trace_id(self.trace.unwrap_or(&Value::Null), copy)),
            "spanId": span_id(self.id),
            "parentSpanId": self.parent.map(span_id),
            "name": self.written.name,
            "startTimeUnixNano": start,
            "endTimeUnixNano": end,
            "attributes": key_values(&self.written.attributes),
            "events": self.written.events.iter().map(event).collect::<Value>(),
            "status": error.map(|message| json!({ "code": "STATUS_CODE_ERROR", "message": message })),
        })
    }
}

/// A real id stays as it is. Retention goes by the id, so users' tests depend on how the others are made.
fn trace_id(written: &Value, copy: u32) -> Vec<u8> {
    let real = written.as_str().and_then(|text| hex::decode(text).ok()).filter(|id| id.len() == 16 && copy == 0);
    real.unwrap_or_else(|| Sha256::digest(format!("{written} {copy}"))[..16].to_vec())
}

fn key_values(attributes: &Map<String, Value>) -> Value {
    attributes.iter().map(|(key, value)| json!({ "key": key, "value": any_value(value) })).collect()
}

fn any_value(value: &Value) -> Value {
    match value {
        Value::Null => json!({}),
        Value::Bool(flag) => json!({ "boolValue": flag }),
        Value::Number(number) if number.is_i64() => json!({ "intValue": number }),
        Value::Number(number) => json!({ "doubleValue": number }),
        Value::String(text) => json!({ "stringValue": text }),
        Value::Array(items) => json!({ "arrayValue": { "values": items.iter().map(any_value).collect::<Value>() } }),
        Value::Object(members) => json!({ "kvlistValue": { "values": key_values(members) } }),
    }
}
