//! Seeded requests, with every field set, go both ways and match opentelemetry-proto.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest as Request;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{
    AnyValue, ArrayValue, EntityRef, InstrumentationScope, KeyValue, KeyValueList,
};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::span::{Event, Link};
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, Status};
use prost::Message;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use runfold_otlp_json::{count_spans, is_logs_or_metrics, to_json, to_protobuf};
use serde_json::json;

use crate::{field, json_of, with_record};

struct Maker(SmallRng);

impl Maker {
    fn some<T>(&mut self, make: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.0.random_range(1..3)).map(|_| make(self)).collect()
    }

    /// Lengths fall on both sides of where a length takes a second and a third byte.
    fn text(&mut self) -> String {
        let pieces = ["a", "\"", "\\", "\n", "\0", "\u{1f}", "/", "é", "倉", "🦀", "\u{fffd}", "\\u0041", "\u{2028}"];
        let length = if self.0.random_ratio(1, 300) { 9000 } else { *[1, 5, 55, 70].choose(&mut self.0).unwrap() };
        (0..length).map(|_| *pieces.choose(&mut self.0).unwrap()).collect()
    }

    fn bytes(&mut self, length: usize) -> Vec<u8> {
        (0..length).map(|_| self.0.random()).collect()
    }

    fn value(&mut self, depth: u32) -> AnyValue {
        let value = match self.0.random_range(0..if depth < 3 { 7 } else { 5 }) {
            0 => Value::StringValue(self.text()),
            1 => Value::BoolValue(self.0.random()),
            2 => Value::IntValue(self.0.random::<i64>() >> self.0.random_range(0..64)),
            3 => Value::DoubleValue((self.0.random::<f64>() - 0.5) * 10f64.powi(self.0.random_range(-300..300))),
            4 => Value::BytesValue(self.bytes(depth as usize + 1)),
            5 => Value::ArrayValue(ArrayValue { values: self.some(|maker| maker.value(depth + 1)) }),
            _ => Value::KvlistValue(KeyValueList { values: self.attributes(depth + 1) }),
        };
        AnyValue { value: Some(value) }
    }

    fn attributes(&mut self, depth: u32) -> Vec<KeyValue> {
        self.some(|maker| KeyValue { key: maker.text(), value: Some(maker.value(depth)), ..KeyValue::default() })
    }

    fn span(&mut self) -> Span {
        Span {
            trace_id: self.bytes(16),
            span_id: self.bytes(8),
            trace_state: self.text(),
            parent_span_id: self.bytes(8),
            flags: self.0.random(),
            name: self.text(),
            kind: self.0.random_range(0..6),
            start_time_unix_nano: self.0.random(),
            end_time_unix_nano: self.0.random(),
            attributes: self.attributes(0),
            dropped_attributes_count: self.0.random(),
            events: self.some(|maker| Event {
                time_unix_nano: maker.0.random(),
                name: maker.text(),
                attributes: maker.attributes(0),
                dropped_attributes_count: maker.0.random(),
            }),
            dropped_events_count: self.0.random(),
            links: self.some(|maker| Link {
                trace_id: maker.bytes(16),
                span_id: maker.bytes(8),
                trace_state: maker.text(),
                attributes: maker.attributes(0),
                dropped_attributes_count: maker.0.random(),
                flags: maker.0.random(),
            }),
            dropped_links_count: self.0.random(),
            status: Some(Status { message: self.text(), code: self.0.random_range(0..3) }),
        }
    }

    fn resource_spans(&mut self) -> ResourceSpans {
        let resource = Resource {
            attributes: self.attributes(0),
            dropped_attributes_count: self.0.random(),
            entity_refs: self.some(|maker| EntityRef {
                schema_url: maker.text(),
                r#type: maker.text(),
                id_keys: maker.some(Self::text),
                description_keys: maker.some(Self::text),
            }),
        };
        let scope_spans = self.some(|maker| ScopeSpans {
            scope: Some(InstrumentationScope {
                name: maker.text(),
                version: maker.text(),
                attributes: maker.attributes(0),
                dropped_attributes_count: maker.0.random(),
            }),
            spans: maker.some(Self::span),
            schema_url: maker.text(),
        });
        ResourceSpans { resource: Some(resource), scope_spans, schema_url: self.text() }
    }
}

fn requests() -> impl Iterator<Item = Request> {
    (0..60).map(|seed| Request { resource_spans: Maker(SmallRng::seed_from_u64(seed)).some(Maker::resource_spans) })
}

#[test]
fn its_json_becomes_the_same_request() {
    for request in requests() {
        let ours = to_protobuf(&serde_json::to_vec_pretty(&request).unwrap()).unwrap();
        assert_eq!(Request::decode(&ours[..]).unwrap(), request);
        assert_eq!(ours.len(), request.encoded_len(), "sizes are reported, so they must not depend on the form");
    }
}

#[test]
fn our_json_is_read_back_as_the_same_request() {
    for request in requests() {
        let mut json = Vec::new();
        to_json(&request.encode_to_vec(), &mut json).unwrap();
        assert!(!json.contains(&b'\n'));
        assert_eq!(serde_json::from_slice::<Request>(&json).unwrap(), request);
    }
}

#[test]
fn a_sound_request_is_counted() {
    for request in requests() {
        let scopes = request.resource_spans.iter().flat_map(|resource| &resource.scope_spans);
        let bytes = request.encode_to_vec();
        assert_eq!(count_spans(&bytes), Ok(scopes.map(|scope| scope.spans.len()).sum()));
        assert!(!is_logs_or_metrics(&bytes));
    }
}

#[test]
fn invalid_utf8_is_replaced_and_bytes_and_unknown_fields_are_not() {
    let span = |name: &[u8]| {
        let binary = field(9, &field(2, &field(7, b"\xff")));
        with_record(&[field(5, name), binary, field(99, b"\xff")].concat())
    };
    let broken = span(b"caf\xc3");
    assert!(Request::decode(&broken[..]).is_err());
    assert_eq!(count_spans(&broken), Ok(1));
    let expected = json!({"name": "caf\u{fffd}", "attributes": [{"value": {"bytesValue": "/w=="}}]});
    assert_eq!(json_of(&broken)["resourceSpans"][0]["scopeSpans"][0]["spans"][0], expected);
}

#[test]
fn fields_that_come_twice_or_apart_are_merged_as_prost_merges_them() {
    let two_values = field(2, &[field(1, b"replaced"), vec![0x18, 7]].concat());
    let span = [
        field(9, &[field(1, b"a"), two_values].concat()),
        field(5, b"first"),
        field(15, &field(2, b"why")),
        field(5, b"last"),
        field(15, &[0x18, 2]),
        field(9, &field(1, b"b")),
    ];
    let request = with_record(&span.concat());
    assert_eq!(json_of(&request), json_of(&Request::decode(&request[..]).unwrap().encode_to_vec()));
}

#[test]
fn logs_and_metrics_are_told_from_spans() {
    let log = [&[0x09, 1, 2, 3, 4, 5, 6, 7, 8][..], &field(5, &field(1, b"hello"))].concat();
    let gauge = [field(1, b"sixteen.letters."), field(5, &field(1, b""))].concat();
    let span = [field(1, b"sixteen.letters."), field(2, b"8letters"), field(9, &field(1, b"k"))].concat();
    assert_eq!([log, gauge, span].map(|record| is_logs_or_metrics(&with_record(&record))), [true, true, false]);
}
