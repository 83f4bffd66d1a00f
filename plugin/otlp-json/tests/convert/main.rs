//! The conversions, checked against opentelemetry-proto and against JSON as producers write it.

mod agreement;
mod faults;
mod jaeger;
mod spellings;

use runfold_otlp_json::{to_json, to_protobuf};
use serde_json::Value;

/// A request of one span, which has these members.
fn with_span(members: &str) -> String {
    format!(r#"{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{{{members}}}]}}]}}]}}"#)
}

/// A request of one attribute, which has this value.
fn with_value(value: &str) -> String {
    with_span(&format!(r#""attributes":[{{"key":"k","value":{value}}}]"#))
}

fn json_of(request: &[u8]) -> Value {
    let mut json = Vec::new();
    to_json(request, &mut json).unwrap();
    serde_json::from_slice(&json).unwrap()
}

/// The first span of some JSON, as the protocol would spell it.
fn span_of(json: impl AsRef<[u8]>) -> Value {
    json_of(&to_protobuf(json.as_ref()).unwrap())["resourceSpans"][0]["scopeSpans"][0]["spans"][0].take()
}

/// A length-delimited protobuf field.
fn field(number: u32, content: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    prost::encoding::bytes::encode(number, &content.to_vec(), &mut out);
    out
}

/// A protobuf request of one record.
fn with_record(record: &[u8]) -> Vec<u8> {
    field(1, &field(2, &field(2, record)))
}
