//! Spans in OTLP JSON.

use serde_json::{Map, Value, json};

/// 2026-03-01, in seconds.
const EPOCH: u64 = 1_772_323_200;

#[derive(Clone)]
pub struct Span(pub Value);

/// Looks random, as real ids do.
pub fn trace_id(trace: u64) -> String {
    format!("{:032x}", (u128::from(trace) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835))
}

impl Span {
    /// A root that lasts the first second.
    pub fn new(trace: u64, id: u64, name: &str) -> Self {
        let span =
            json!({ "traceId": trace_id(trace), "spanId": format!("{id:016x}"), "name": name, "attributes": [] });
        Self(span).during(0, 1)
    }

    /// A model call under span 1, which costs $0.0035.
    pub fn model_call(trace: u64, id: u64) -> Self {
        Self::new(trace, id, "llm.call")
            .under(1)
            .with("model", "gpt-4o")
            .with("tokens.in", 1000)
            .with("tokens.out", 100)
    }

    /// A tool call under span 1.
    pub fn tool_call(trace: u64, id: u64, tool: &str) -> Self {
        Self::new(trace, id, "tool.call").under(1).with("tool.name", tool)
    }

    pub fn under(mut self, parent: u64) -> Self {
        self.0["parentSpanId"] = format!("{parent:016x}").into();
        self
    }

    /// In seconds.
    pub fn during(mut self, start: u64, end: u64) -> Self {
        self.0["startTimeUnixNano"] = format!("{}000000000", EPOCH + start).into();
        self.0["endTimeUnixNano"] = format!("{}000000000", EPOCH + end).into();
        self
    }

    pub fn failed(mut self) -> Self {
        self.0["status"] = json!({ "code": 2 });
        self
    }

    pub fn with(self, key: &str, value: impl Into<Value>) -> Self {
        self.with_any_value(key, any_value(value.into()))
    }

    /// For a value that plain JSON cannot say, such as `{"bytesValue": "AA=="}`.
    pub fn with_any_value(mut self, key: &str, value: Value) -> Self {
        self.0["attributes"].as_array_mut().unwrap().push(json!({ "key": key, "value": value }));
        self
    }
}

/// A model call with a prompt of 2,000 bytes, a tool call, and last their root.
pub fn agent_run(trace: u64) -> [Span; 3] {
    [
        Span::model_call(trace, 2).during(0, 1).with("prompt", format!("{trace:-<2000}")),
        Span::tool_call(trace, 3, "search").during(1, 2),
        Span::new(trace, 1, "run").during(0, 3),
    ]
}

/// One request, as a line.
pub fn request(spans: impl IntoIterator<Item = Span>) -> String {
    let spans: Vec<_> = spans.into_iter().map(|span| span.0).collect();
    let resource = json!({ "attributes": [{ "key": "service.name", "value": { "stringValue": "test" } }] });
    let scope = json!({ "scope": { "name": "test" }, "spans": spans });
    format!("{}\n", json!({ "resourceSpans": [{ "resource": resource, "scopeSpans": [scope] }] }))
}

/// A request for each span.
pub fn lines(spans: impl IntoIterator<Item = Span>) -> String {
    spans.into_iter().map(|span| request([span])).collect()
}

/// The spans of OTLP JSON Lines, in order.
pub fn spans_in(lines: &str) -> Vec<Value> {
    let requests = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let resources = requests.flat_map(|request| items(&request["resourceSpans"]).to_vec());
    let scopes = resources.flat_map(|resource| items(&resource["scopeSpans"]).to_vec());
    scopes.flat_map(|scope| items(&scope["spans"]).to_vec()).collect()
}

/// Output without the tokens that name its segments, which depend on how the input was batched.
pub fn without_segments(lines: &str) -> String {
    let spans = spans_in(lines);
    let segments = spans.iter().filter_map(|span| Some(attributes(span)["agent.run.segment"].as_str()?.to_owned()));
    segments.fold(lines.to_owned(), |lines, segment| lines.replace(&segment, "segment"))
}

/// The attributes of the first span with this name.
#[track_caller]
pub fn find_span(spans: &[Value], name: &str) -> Value {
    attributes(spans.iter().find(|span| span["name"] == name).unwrap())
}

/// The attributes of the span with a trace's latest totals.
#[track_caller]
pub fn totals(spans: &[Value], trace_id: &str) -> Value {
    let of_trace = spans.iter().filter(|span| span["traceId"] == trace_id).map(attributes);
    let carriers = of_trace.filter(|attributes| attributes.get("agent.run.outcome").is_some());
    carriers.max_by_key(|attributes| attributes["agent.run.revision"].as_u64()).unwrap()
}

/// A span's or an event's attributes, as a plain JSON object.
pub fn attributes(holder: &Value) -> Value {
    plain_object(&holder["attributes"])
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn plain_object(pairs: &Value) -> Value {
    let member = |pair: &Value| (pair["key"].as_str().unwrap_or_default().to_owned(), plain(&pair["value"]));
    items(pairs).iter().map(member).collect::<Map<_, _>>().into()
}

fn plain(value: &Value) -> Value {
    match value.as_object().and_then(|value| value.iter().next()).map(|(kind, inner)| (kind.as_str(), inner)) {
        Some(("intValue", Value::String(digits))) => digits.parse::<i64>().unwrap().into(),
        Some(("doubleValue", Value::Number(number))) => number.as_f64().into(),
        Some(("arrayValue", array)) => items(&array["values"]).iter().map(plain).collect(),
        Some(("kvlistValue", list)) => plain_object(&list["values"]),
        Some((_, inner)) => inner.clone(),
        None => Value::Null,
    }
}

fn any_value(value: Value) -> Value {
    match value {
        Value::Null => json!({}),
        Value::Bool(value) => json!({ "boolValue": value }),
        Value::Number(value) if value.is_f64() => json!({ "doubleValue": value }),
        Value::Number(value) => json!({ "intValue": value.to_string() }),
        Value::String(value) => json!({ "stringValue": value }),
        Value::Array(items) => {
            json!({ "arrayValue": { "values": items.into_iter().map(any_value).collect::<Value>() } })
        }
        Value::Object(members) => {
            let pairs = members.into_iter().map(|(key, value)| json!({ "key": key, "value": any_value(value) }));
            json!({ "kvlistValue": { "values": pairs.collect::<Value>() } })
        }
    }
}
