//! Every form of a file gives the same spans as the clean one.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use runfold::input::Inputs;
use serde_json::{Value, json};

use super::{clean, gzip, prefixed, protobuf, replay, zstd};
use crate::support::{
    Folder, Ran, Span, agent_run, attributes, find_span, lines, request, spans_in, trace_id, without_segments,
};

const REPLAY: &str = "--store store --out -";

/// The attributes of each span that leaves.
#[track_caller]
fn result(ran: Ran) -> BTreeMap<String, Value> {
    let spans = spans_in(&without_segments(&ran.exits(0).stdout));
    let identity = |span: &Value| {
        ["traceId", "spanId", "parentSpanId", "name", "endTimeUnixNano"]
            .map(|key| &span[key])
            .map(Value::to_string)
            .concat()
    };
    spans.iter().map(|span| (identity(span), attributes(span))).collect()
}

#[track_caller]
fn assert_same_as_clean<const N: usize>(forms: [(&str, Vec<u8>); N]) {
    let folder = Folder::default();
    let expected = result(folder.write("traces.txt", clean()).run(&format!("replay traces.txt {REPLAY}")));
    assert_eq!(expected.values().filter(|span| span["agent.run.cost_usd"] == 0.0035).count(), 2);
    for (form, bytes) in forms {
        println!("{form}");
        assert_eq!(result(folder.write("traces.txt", bytes).run(&format!("replay traces.txt {REPLAY}"))), expected);
    }
}

fn requests() -> Vec<Value> {
    clean().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn each_request(write: impl Fn(&str) -> Vec<u8>) -> Vec<u8> {
    clean().lines().flat_map(write).collect()
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(order).collect()
}

#[test]
fn json_in_any_layout() {
    let resources: Vec<_> = requests().iter().map(|request| request["resourceSpans"][0].clone()).collect();
    assert_same_as_clean([
        ("a list", json!(requests()).to_string().into()),
        ("a pretty list", format!("{:#}", json!(requests())).into()),
        ("a list a line", each_request(|line| format!("[{line}]\n").into())),
        (
            "pretty, one after another",
            requests().iter().flat_map(|request| format!("{request:#}").into_bytes()).collect(),
        ),
        ("no line breaks", clean().replace('\n', "").into()),
        ("one request", json!({"resourceSpans": resources}).to_string().into()),
        (
            "Tempo",
            json!({"batches": resources}).to_string().replace("scopeSpans", "instrumentationLibrarySpans").into(),
        ),
        ("blank lines and CRLF", format!("\n{}", clean().replace('\n', "\r\n \t\r\n")).into()),
        ("empty requests", clean().replace('\n', "\n{}\n{\"resourceSpans\":[]}\n").into()),
    ]);
}

#[test]
fn json_in_any_encoding() {
    assert_same_as_clean([
        ("a byte-order mark on each line", each_request(|line| format!("\u{feff}{line}\n").into())),
        ("UTF-16LE", utf16(&clean().replace('\n', "\r\n"), u16::to_le_bytes)),
        ("UTF-16BE", utf16(&clean(), u16::to_be_bytes)),
        ("gzip", gzip(clean())),
        ("gzip, appended to", each_request(|line| gzip(line))),
        ("zstd", zstd(clean())),
        ("UTF-16 in zstd in gzip", gzip(zstd(utf16(&clean(), u16::to_le_bytes)))),
    ]);
}

#[test]
fn json_in_other_spellings() {
    let ids = [trace_id(1), trace_id(2), format!("{:016x}", 1), format!("{:016x}", 2), format!("{:016x}", 3)];
    let respell = |spell: fn(&str) -> String| {
        ids.iter().fold(clean(), |text, id| text.replace(&format!("\"{id}\""), &format!("\"{}\"", spell(id))))
    };
    let keys = ["resource_Spans", "scope_Spans", "trace_Id", "parent_Span_Id", "end_Time_Unix_Nano", "int_Value"];
    let snake_case = keys.iter().fold(clean(), |text, key| text.replace(&key.replace('_', ""), &key.to_lowercase()));
    assert_same_as_clean([
        ("upper-case ids", respell(str::to_uppercase).into()),
        ("base64 ids", respell(|id| STANDARD.encode(hex::decode(id).unwrap())).into()),
        ("snake_case", snake_case.into()),
        ("names and nulls", clean().replace("\"spanId\"", r#""kind":"SPAN_KIND_CLIENT","links":null,"spanId""#).into()),
    ]);
}

#[test]
fn protobuf_and_the_file_exporters_forms() {
    assert_same_as_clean([
        ("concatenated", each_request(protobuf)),
        ("concatenated, in gzip", gzip(each_request(protobuf))),
        ("format: proto", each_request(|line| prefixed(protobuf(line)))),
        ("format: proto, compression: zstd", each_request(|line| prefixed(zstd(protobuf(line))))),
        ("format: json, compression: zstd", each_request(|line| prefixed(zstd(line)))),
        ("format: proto, native compression", each_request(|line| zstd(prefixed(protobuf(line))))),
        ("an empty request first", [prefixed(""), each_request(|line| prefixed(protobuf(line)))].concat()),
    ]);
}

#[test]
fn a_download_from_jaeger() {
    let traces = [1, 2].map(|trace| {
        let spans = agent_run(trace).map(|Span(span)| {
            let time = |key: &str| span[key].as_str().unwrap().parse::<u64>().unwrap() / 1000;
            let tag = |(key, value): (&String, &Value)| {
                json!({"key": key, "type": if value.is_i64() { "int64" } else { "string" }, "value": value})
            };
            let parent = span.get("parentSpanId");
            let parent = parent.map(|id| [json!({"refType": "CHILD_OF", "traceID": span["traceId"], "spanID": id})]);
            json!({
                "traceID": span["traceId"], "spanID": span["spanId"], "operationName": span["name"],
                "startTime": time("startTimeUnixNano"), "duration": time("endTimeUnixNano") - time("startTimeUnixNano"),
                "tags": attributes(&span).as_object().unwrap().iter().map(tag).collect::<Value>(),
                "references": parent, "processID": "p1",
            })
        });
        json!({"traceID": trace_id(trace), "spans": spans, "processes": {"p1": {"serviceName": "test"}}})
    });
    assert_same_as_clean([("Jaeger", format!("{:#}", json!({"data": traces, "errors": null})).into())]);
}

#[test]
fn logs_and_metrics_among_the_traces_are_passed_over_with_a_note() {
    let log = b"\x0a\x0d\x12\x0b\x12\x09\x09\x01\x02\x03\x04\x05\x06\x07\x08";
    let as_json = format!("{{\"resourceLogs\":[{{}}]}}\n{}{{\"resourceMetrics\":[]}}\n", clean());
    let as_protobuf = [prefixed(log), each_request(|line| prefixed(protobuf(line))), prefixed(log)].concat();
    for mixed in [as_json.into_bytes(), as_protobuf] {
        replay(&mixed).exits(0).says("note: in: passed over requests of logs or metrics: 2");
        assert_same_as_clean([("mixed", mixed)]);
    }
}

#[test]
fn a_pipe_takes_the_same_forms() {
    let folder = Folder::default();
    let expected = result(folder.write("in", clean()).run(&format!("replay in {REPLAY}")));
    assert_eq!(result(folder.pipe(&format!("replay - {REPLAY}"), gzip(clean()))), expected);
    #[cfg(unix)]
    assert_eq!(result(folder.pipe(&format!("replay /dev/stdin {REPLAY}"), each_request(protobuf))), expected);
}

#[test]
fn a_broken_character_does_not_lose_the_batch() {
    let json = request([Span::model_call(1, 2).with("note", "cut ?"), Span::new(1, 1, "run")]);
    let mut binary = protobuf(&json);
    let question_mark = binary.windows(5).position(|window| window == b"cut ?").unwrap() + 4;
    binary[question_mark] = 0xf0;
    for bytes in [json.replace('?', r"\ud83e").into_bytes(), binary] {
        let spans = spans_in(&Folder::default().write("in", bytes).run("replay in --out -").exits(0).stdout);
        assert_eq!(find_span(&spans, "llm.call")["note"], "cut \u{fffd}");
        assert_eq!(find_span(&spans, "run")["agent.run.cost_usd"], 0.0035);
    }
}

fn read_all(bytes: impl AsRef<[u8]>) -> Vec<Vec<u8>> {
    let folder = Folder::default();
    let mut inputs = Inputs::open(&[folder.write("in", &bytes).path("in")]).unwrap();
    let requests = inputs.by_ref().map(|request| request.unwrap().bytes).collect();
    let size = bytes.as_ref().len() as u64;
    assert_eq!((inputs.bytes_read(), inputs.total_bytes()), (size, Some(size)));
    requests
}

#[test]
fn protobuf_that_starts_like_json_and_json_that_starts_like_protobuf() {
    let named = |length| lines([Span::new(1, 1, &"n".repeat(length))]);
    let json = (0..100).map(named).find(|json| protobuf(json).starts_with(b"\n{")).unwrap();
    assert_eq!(read_all(protobuf(&json)), [protobuf(&json)]);
    assert_eq!(read_all(format!("\n{json}")), [protobuf(&json)]);
}

#[test]
fn concatenated_protobuf_is_cut_where_a_resource_comes_again() {
    let from = |service: &str, span| protobuf(&lines([Span::new(1, span, "s")]).replace("test", service));
    let requests = [[from("a", 1), from("b", 2)].concat(), from("a", 3), [from("a", 4), from("c", 5)].concat()];
    assert_eq!(read_all(requests.concat()), requests);
}

#[test]
fn an_escape_may_straddle_any_two_reads() {
    for padding in ["", "x", "xx", "xxx"] {
        let json = lines([Span::new(1, 1, &format!("{padding}{}", "\\\"}".repeat(40_000))), Span::new(1, 2, "next")]);
        assert_eq!(read_all(&json), json.lines().map(protobuf).collect::<Vec<_>>());
    }
}
