//! JSON that the protocol does not ask for, but that producers write.

use runfold_otlp_json::{Document, read_document, to_protobuf};
use serde_json::{Value, json};

use crate::{span_of, with_span, with_value};

fn value_of(value: &str) -> Value {
    span_of(with_value(value))["attributes"][0]["value"].take()
}

#[test]
fn ids_may_be_upper_case_base64_or_short_of_leading_zeros() {
    let expected = json!({"traceId": "0000fbff0405060708090a0b0c0d0e0f", "spanId": "00fbff0405060708"});
    for [trace, span] in [
        ["0000FBFF0405060708090A0B0C0D0E0F", "00FBFF0405060708"],
        ["0x0000fbff0405060708090a0b0c0d0e0f", "0x00fbff0405060708"],
        ["fbff0405060708090a0b0c0d0e0f", "fbff0405060708"],
        ["AAD7/wQFBgcICQoLDA0ODw==", "APv/BAUGBwg="],
        ["AAD7_wQFBgcICQoLDA0ODw", "APv_BAUGBwg"],
    ] {
        assert_eq!(
            span_of(with_span(&format!(r#""traceId":"{trace}","spanId":"{span}","parentSpanId":"""#))),
            expected
        );
    }
}

#[test]
fn enums_may_be_names() {
    for [kind, code] in [
        ["3", "2"],
        [r#""3""#, r#""2""#],
        [r#""SPAN_KIND_CLIENT""#, r#""STATUS_CODE_ERROR""#],
        [r#""Client""#, r#""ERROR""#],
    ] {
        let span = span_of(with_span(&format!(r#""kind":{kind},"status":{{"code":{code}}}"#)));
        assert_eq!(span, json!({"kind": 3, "status": {"code": 2}}));
    }
}

#[test]
fn keys_may_be_snake_case_or_former_names_and_may_be_wrapped() {
    let clean = r#"{"resourceSpans":[{"scopeSpans":[{"scope":{"name":"s"},"spans":[{"endTimeUnixNano":"1"}]}]}]}"#;
    let snake = r#"{"resource_spans":[{"scope_spans":[{"scope":{"name":"s"},"spans":[{"end_time_unix_nano":1}]}]}]}"#;
    let tempo = r#"{"batches":[{"instrumentationLibrarySpans":[
        {"instrumentationLibrary":{"name":"s"},"spans":[{"endTimeUnixNano":1}]}]}]}"#;
    let wrapped = [format!(r#"{{"trace":{clean},"metrics":{{}}}}"#), format!("\u{feff}{{\"result\":{clean}}}\r\n")];
    for json in [snake, tempo, &wrapped[0], &wrapped[1]] {
        assert_eq!(to_protobuf(json.as_bytes()), to_protobuf(clean.as_bytes()), "{json}");
    }
}

#[test]
fn nulls_and_unknown_fields_are_passed_over() {
    let span = r#""name":"n","status":null,"events":null,"links":[null],"new":{"name":["\"}",1e3,null,true]}"#;
    assert_eq!(span_of(with_span(span)), json!({"name": "n"}));
    assert_eq!(value_of(r#"{"stringValue":null,"intValue":1}"#), json!({"intValue": "1"}));
}

#[test]
fn empty_and_default_values_keep_their_type_and_place() {
    for value in [
        json!({}),
        json!({"arrayValue": {}}),
        json!({"kvlistValue": {}}),
        json!({"stringValue": ""}),
        json!({"bytesValue": ""}),
        json!({"boolValue": false}),
        json!({"intValue": "0"}),
        json!({"doubleValue": 0.0}),
    ] {
        assert_eq!(value_of(&value.to_string()), value);
    }
    let with_null = value_of(r#"{"arrayValue":{"values":[null,{"boolValue":"true"}]}}"#);
    assert_eq!(with_null, json!({"arrayValue": {"values": [{}, {"boolValue": true}]}}));
}

#[test]
fn numbers_may_be_strings_and_keep_every_digit() {
    for (sent, expected) in [
        (r#"{"intValue":9007199254740993}"#, json!({"intValue": "9007199254740993"})),
        (r#"{"intValue":"-9223372036854775808"}"#, json!({"intValue": "-9223372036854775808"})),
        (r#"{"intValue":12.0}"#, json!({"intValue": "12"})),
        (r#"{"intValue":1.2e3}"#, json!({"intValue": "1200"})),
        (r#"{"intValue":1e+21}"#, json!({"doubleValue": 1e21})),
        (r#"{"doubleValue":"0.1"}"#, json!({"doubleValue": 0.1})),
        (r#"{"doubleValue":2}"#, json!({"doubleValue": 2.0})),
        (r#"{"doubleValue":NaN}"#, json!({"doubleValue": "NaN"})),
        (r#"{"doubleValue":"Infinity"}"#, json!({"doubleValue": "Infinity"})),
        (r#"{"doubleValue":-Infinity}"#, json!({"doubleValue": "-Infinity"})),
    ] {
        assert_eq!(value_of(sent), expected);
    }
    let time = span_of(with_span(r#""startTimeUnixNano":1777555053780274701"#));
    assert_eq!(time, json!({"startTimeUnixNano": "1777555053780274701"}));
}

#[test]
fn only_the_broken_character_of_a_string_is_replaced() {
    for (sent, expected) in [
        (r"\ud83e\udd80 \u00e9\/\b\f", "🦀 é/\u{8}\u{c}"),
        (r"cut \ud83e", "cut \u{fffd}"),
        (r"\udd80\ud83e\u0041\ud83e\ud83e\udd80", "\u{fffd}\u{fffd}A\u{fffd}🦀"),
    ] {
        assert_eq!(span_of(with_span(&format!(r#""name":"{sent}""#)))["name"], expected);
    }
    let cut = with_span(r#""name":"caf?""#).into_bytes().into_iter().map(|byte| if byte == b'?' { 0xc3 } else { byte });
    assert_eq!(span_of(cut.collect::<Vec<_>>())["name"], "caf\u{fffd}");
}

#[test]
fn a_document_without_traces_says_what_it_is() {
    for (json, expected) in [
        ("{}", Document::Traces(Vec::new())),
        (r#"{"id":1,"resourceSpans":[]}"#, Document::Traces(Vec::new())),
        (r#"{"data":null,"total":0,"errors":[{"code":404}]}"#, Document::Traces(Vec::new())),
        (r#"{"resourceLogs":[{}]}"#, Document::OtherSignal),
        (r#"{"name":"x","spans":[]}"#, Document::Unknown { first_key: r#""name""#.into() }),
    ] {
        assert_eq!(read_document(json.as_bytes()), Ok(expected));
        assert_eq!(to_protobuf(json.as_bytes()), Ok(Vec::new()));
    }
}
