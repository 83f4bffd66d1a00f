//! Builds and reads spans with opentelemetry-proto, which shares no code with the core's scanner.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Kind;
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, InstrumentationScope, KeyValue, KeyValueList};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1 as proto;
use prost::Message;
use serde_json::{Map, Value};

pub const SECOND: u64 = 1_000_000_000;
/// 2026-03-01, from which spans and simulated hosts count their seconds.
pub const EPOCH: u64 = 1_772_323_200 * SECOND;

/// A span with its resource and scope.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub resource: Resource,
    pub scope: InstrumentationScope,
    pub proto: proto::Span,
}

impl Span {
    /// An ordinary root of trace 1 that lasts the first second.
    pub fn new(id: u64, name: &str) -> Self {
        Self {
            resource: Resource { attributes: vec![pair("service.name", "shop".into())], ..Resource::default() },
            scope: InstrumentationScope { name: "app".into(), ..InstrumentationScope::default() },
            proto: proto::Span { span_id: id.to_be_bytes().into(), name: name.into(), ..proto::Span::default() },
        }
        .in_trace(1)
        .during(0, 1)
    }

    /// Span 1, an agent that lasts a minute.
    pub fn root() -> Self {
        Self::agent(1).under(0).during(0, 60)
    }

    pub fn agent(id: u64) -> Self {
        Self::new(id, "invoke_agent").under(1).with("gen_ai.operation.name", "invoke_agent")
    }

    /// A call under span 1, in second `id`, that costs $0.0035.
    pub fn model(id: u64) -> Self {
        Self::bare_model(id).with("gen_ai.request.model", "gpt-4o").using(1000, 100)
    }

    /// A call with no model and no usage.
    pub fn bare_model(id: u64) -> Self {
        Self::new(id, "chat").under(1).during(id, id + 1).with("gen_ai.operation.name", "chat")
    }

    /// A tool call under span 1, in second `id`.
    pub fn tool(id: u64, name: &str) -> Self {
        let span = Self::new(id, "execute_tool").under(1).during(id, id + 1);
        span.with("gen_ai.operation.name", "execute_tool").with("gen_ai.tool.name", name)
    }

    /// The ids look random, as real ones do.
    pub fn in_trace(mut self, trace: u64) -> Self {
        let id = u128::from(trace).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
        self.proto.trace_id = id.to_be_bytes().into();
        self
    }

    /// Zero is no parent.
    pub fn under(mut self, parent: u64) -> Self {
        self.proto.parent_span_id = if parent == 0 { Vec::new() } else { parent.to_be_bytes().into() };
        self
    }

    /// In seconds.
    pub fn during(mut self, start: u64, end: u64) -> Self {
        self.proto.start_time_unix_nano = EPOCH + start * SECOND;
        self.proto.end_time_unix_nano = EPOCH + end * SECOND;
        self
    }

    pub fn in_scope(mut self, name: &str) -> Self {
        self.scope.name = name.into();
        self
    }

    pub fn with_remote_parent(mut self) -> Self {
        self.proto.flags = 0x301;
        self
    }

    pub fn failed(self) -> Self {
        self.failed_with("")
    }

    pub fn failed_with(mut self, message: &str) -> Self {
        self.proto.status = Some(proto::Status { code: 2, message: message.into() });
        self
    }

    pub fn using(self, input: u64, output: u64) -> Self {
        self.with("gen_ai.usage.input_tokens", input).with("gen_ai.usage.output_tokens", output)
    }

    /// A prompt of 2,000 bytes that no other span has.
    pub fn with_prompt(self) -> Self {
        let prompt = format!("{:-<2000}", format!("{}/{}", self.trace_id(), self.id()));
        self.with("gen_ai.input.messages", prompt)
    }

    /// Replaces any attribute under `key`.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.proto.attributes.retain(|attribute| attribute.key != key);
        self.proto.attributes.push(pair(key, value.into()));
        self
    }

    pub fn with_resource(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.resource.attributes.push(pair(key, value.into()));
        self
    }

    pub fn with_event(mut self, name: &str, key: &str, value: impl Into<Value>) -> Self {
        let attributes = vec![pair(key, value.into())];
        self.proto.events.push(proto::span::Event { name: name.into(), attributes, ..Default::default() });
        self
    }

    pub fn trace_id(&self) -> String {
        hex::encode(&self.proto.trace_id)
    }

    pub fn id(&self) -> u64 {
        u64::from_be_bytes(self.proto.span_id.as_slice().try_into().unwrap_or_default())
    }

    pub fn is_summary(&self) -> bool {
        self.proto.name == "agent.run.summary"
    }

    /// Null where there is none.
    pub fn get(&self, key: &str) -> Value {
        self.proto.attributes.iter().find(|attribute| attribute.key == key).map_or(Value::Null, plain_value)
    }

    /// The value of `agent.run.<key>`.
    pub fn run(&self, key: &str) -> Value {
        self.get(&format!("agent.run.{key}"))
    }

    /// The span's attributes, then each event's.
    pub fn holders(&self) -> Vec<Map<String, Value>> {
        let events = self.proto.events.iter().map(|event| &event.attributes);
        [&self.proto.attributes].into_iter().chain(events).map(|attributes| plain_object(attributes)).collect()
    }

    /// The URL of each `.ref`.
    pub fn references(&self) -> Vec<String> {
        let references = self.holders().into_iter().flatten().filter(|(key, _)| key.ends_with(".ref"));
        references.filter_map(|(_, url)| Some(url.as_str()?.to_owned())).collect()
    }
}

/// One request. Neighbours share their resource and scope where they can.
pub fn batch<'a>(spans: impl IntoIterator<Item = &'a Span>) -> Vec<u8> {
    let spans: Vec<_> = spans.into_iter().collect();
    let scoped = |spans: &[&Span]| proto::ScopeSpans {
        scope: Some(spans[0].scope.clone()),
        spans: spans.iter().map(|span| span.proto.clone()).collect(),
        ..Default::default()
    };
    let grouped = |spans: &[&Span]| proto::ResourceSpans {
        resource: Some(spans[0].resource.clone()),
        scope_spans: spans.chunk_by(|a, b| a.scope == b.scope).map(scoped).collect(),
        ..Default::default()
    };
    let resource_spans = spans.chunk_by(|a, b| a.resource == b.resource).map(grouped).collect();
    ExportTraceServiceRequest { resource_spans }.encode_to_vec()
}

pub fn spans_of(batch: &[u8]) -> Vec<Span> {
    let mut spans = Vec::new();
    for group in ExportTraceServiceRequest::decode(batch).expect("opentelemetry-proto decodes it").resource_spans {
        for scoped in group.scope_spans {
            let (resource, scope) = (group.resource.clone().unwrap_or_default(), scoped.scope.unwrap_or_default());
            let placed = |proto| Span { resource: resource.clone(), scope: scope.clone(), proto };
            spans.extend(scoped.spans.into_iter().map(placed));
        }
    }
    spans
}

fn pair(key: &str, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(any_value(value)), ..KeyValue::default() }
}

fn any_value(value: Value) -> AnyValue {
    let value = match value {
        Value::Null => None,
        Value::Bool(flag) => Some(Kind::BoolValue(flag)),
        Value::Number(number) => number.as_i64().map(Kind::IntValue).or(number.as_f64().map(Kind::DoubleValue)),
        Value::String(text) => Some(Kind::StringValue(text)),
        Value::Array(items) => {
            Some(Kind::ArrayValue(ArrayValue { values: items.into_iter().map(any_value).collect() }))
        }
        Value::Object(members) => {
            let values = members.into_iter().map(|(key, value)| pair(&key, value)).collect();
            Some(Kind::KvlistValue(KeyValueList { values }))
        }
    };
    AnyValue { value }
}

fn plain_object(pairs: &[KeyValue]) -> Map<String, Value> {
    pairs.iter().map(|pair| (pair.key.clone(), plain_value(pair))).collect()
}

fn plain_value(pair: &KeyValue) -> Value {
    pair.value.as_ref().map_or(Value::Null, plain)
}

fn plain(value: &AnyValue) -> Value {
    match &value.value {
        Some(Kind::StringValue(text)) => text.as_str().into(),
        Some(Kind::BoolValue(flag)) => (*flag).into(),
        Some(Kind::IntValue(int)) => (*int).into(),
        Some(Kind::DoubleValue(double)) => (*double).into(),
        Some(Kind::ArrayValue(array)) => array.values.iter().map(plain).collect(),
        Some(Kind::KvlistValue(list)) => plain_object(&list.values).into(),
        Some(Kind::BytesValue(bytes)) => hex::encode(bytes).into(),
        _ => Value::Null,
    }
}
