//! What is refused, and how it is explained.

use runfold_otlp_json::{count_spans, to_json, to_protobuf};

use crate::{field, json_of, with_record, with_span, with_value};

const SPAN: &str = "resourceSpans[0].scopeSpans[0].spans[0]";

fn refusal(json: &str) -> String {
    to_protobuf(json.as_bytes()).unwrap_err().to_string()
}

#[test]
fn a_bad_value_is_named_with_its_place() {
    for (members, key, cause) in [
        (r#""traceId": "xyz""#, "traceId", r#"expected a trace id of 32 hex digits, found "xyz""#),
        (
            r#""spanId":  "00112233445566778""#,
            "spanId",
            r#"expected a span id of 16 hex digits, found "00112233445566778""#,
        ),
        (r#""kind":    "\u001b[2J""#, "kind", r#"expected a number or one of OTLP's names, found "\u{1b}[2J""#),
        (r#""events":  {}"#, "events", "expected a list, found an object"),
        (r#""name":    ["a"]"#, "name", "expected a string, number or boolean, found a list"),
        (r#""flags":   -1"#, "flags", r#"expected flags as an integer, found "-1""#),
    ] {
        assert_eq!(
            refusal(&with_span(&format!("\n{members}"))),
            format!("line 2, column 12, at {SPAN}.{key}: {cause}")
        );
    }
}

#[test]
fn broken_syntax_is_named_with_its_place() {
    for (json, expected) in [
        ("", "line 1, column 1: the JSON is cut short"),
        ("[]", "line 1, column 1: expected an object, found a list"),
        ("{'a': 1}", r#"line 1, column 2: expected a key in double quotes, found "'a': 1}""#),
        (r#"{"é": 1 "b": 2}"#, "line 1, column 9: expected `,` or `}`, found a string"),
        (r#"{"a": "\x"}"#, "line 1, column 8: invalid escape in a string"),
        ("{\"a\": \"b\n{}", "line 1, column 9: the line ends inside a string: it is cut short"),
        ("{}\n{}", "line 2, column 1: expected the end of the request, found an object"),
    ] {
        assert_eq!(refusal(json), expected);
    }
}

#[test]
fn a_request_cut_anywhere_is_refused() {
    let json = with_span(r#""name":"é\n\ud83e\udd80","kind":3,"status":null,"new":[true,-1.5e3]"#);
    for length in 0..json.len() {
        let message = to_protobuf(&json.as_bytes()[..length]).unwrap_err().to_string();
        assert!(message.ends_with("the JSON is cut short"), "{length}: {message}");
    }
    let request = to_protobuf(json.as_bytes()).unwrap();
    for cut in (1..request.len()).map(|length| &request[..length]) {
        let mut out = b"kept".to_vec();
        assert!(count_spans(cut).is_err() && to_json(cut, &mut out).is_err());
        assert_eq!(out, b"kept");
    }
}

#[test]
fn a_hundred_maps_may_nest_but_not_endless_ones() {
    let maps = |depth| {
        let (open, close) = (r#"{"kvlistValue":{"values":[{"key":"k","value":"#, "}]}}");
        with_value(&format!("{}{{}}{}", open.repeat(depth), close.repeat(depth)))
    };
    let mut json = Vec::new();
    to_json(&to_protobuf(maps(100).as_bytes()).unwrap(), &mut json).unwrap();
    assert_eq!(json, maps(100).as_bytes());

    let arrays = (0..2000).fold(Vec::new(), |value, _| field(5, &field(1, &value)));
    let request = with_record(&field(9, &field(2, &arrays)));
    for message in [
        refusal(&maps(10_000)),
        refusal(&r#"{"unknown":["#.repeat(10_000)),
        refusal(&r#"{"trace":"#.repeat(10_000)),
        count_spans(&request).unwrap_err().to_string(),
        to_json(&request, &mut json).unwrap_err().to_string(),
    ] {
        assert!(message.contains("nested too deeply") && message.len() < 300, "{message}");
    }
}

#[test]
fn protobuf_of_another_kind_is_named_with_its_place() {
    let refusal = |record: &[u8]| count_spans(&with_record(record)).unwrap_err().to_string();
    assert_eq!(refusal(&field(1, b"short")), format!("at {SPAN}.traceId: expected an id of 16 bytes, found 5"));
    assert_eq!(refusal(&[0x28, 1]), format!("at {SPAN}.name: not OTLP traces: the field has the wrong wire type"));
    let second_attribute_cut = [field(9, b""), field(5, b"n"), field(9, &[0x0a, 9])].concat();
    assert_eq!(
        refusal(&second_attribute_cut),
        format!("at {SPAN}.attributes[1]: the protobuf is damaged or cut short")
    );
    assert_eq!(json_of(&field(7, b"unknown")), serde_json::json!({}));
}
