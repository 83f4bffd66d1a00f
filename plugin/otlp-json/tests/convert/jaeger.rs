//! Jaeger's JSON comes back as the OTLP that it was made from.

use runfold_otlp_json::{Document, read_document};
use serde_json::{Value, json};

use crate::json_of;

const TRACE: &str = "000000000000000000000000000000a1";

fn otlp_of(download: &Value) -> Value {
    match read_document(download.to_string().as_bytes()).unwrap() {
        Document::Traces(request) => json_of(&request),
        other => panic!("{other:?}"),
    }
}

fn tag(key: &str, kind: &str, value: impl Into<Value>) -> Value {
    json!({"key": key, "type": kind, "value": value.into()})
}

#[test]
fn tags_logs_and_references_return_to_their_fields() {
    let trace = json!({
        "traceID": "a1",
        "spans": [{
            "traceID": "a1", "spanID": "b2", "operationName": "chat", "processID": "p1", "warnings": null,
            "startTime": 1_771_237_534_567_195_u64, "duration": 9,
            "references": [
                {"refType": "FOLLOWS_FROM", "traceID": "a1", "spanID": "c3"},
                {"refType": "CHILD_OF", "traceID": "a1", "spanID": "b1"},
            ],
            "tags": [
                tag("span.kind", "string", "client"),
                tag("error", "bool", true),
                tag("otel.status_description", "string", "refused"),
                tag("otel.scope.name", "string", "sdk"),
                tag("otel.scope.version", "string", "1.0"),
                tag("otel.dropped_events_count", "int64", 4),
                tag("w3c.tracestate", "string", "a=b"),
                tag("tokens", "int64", "9007199254740993"),
                tag("temperature", "float64", 1),
                tag("streamed", "bool", false),
                tag("image", "binary", "/w=="),
            ],
            "logs": [{"timestamp": 7, "fields": [tag("event", "string", "exception"), tag("why", "string", "")]}],
        }],
        "processes": {"p1": {"serviceName": "shop", "tags": [tag("tenant", "string", "acme")]}},
    });
    let expected = json!({"resourceSpans": [{
        "resource": {"attributes": [
            {"key": "service.name", "value": {"stringValue": "shop"}},
            {"key": "tenant", "value": {"stringValue": "acme"}},
        ]},
        "scopeSpans": [{"scope": {"name": "sdk", "version": "1.0"}, "spans": [{
            "traceId": TRACE, "spanId": "00000000000000b2", "parentSpanId": "00000000000000b1",
            "name": "chat", "kind": 3, "traceState": "a=b", "droppedEventsCount": 4,
            "startTimeUnixNano": "1771237534567195000", "endTimeUnixNano": "1771237534567204000",
            "status": {"code": 2, "message": "refused"},
            "attributes": [
                {"key": "tokens", "value": {"intValue": "9007199254740993"}},
                {"key": "temperature", "value": {"doubleValue": 1.0}},
                {"key": "streamed", "value": {"boolValue": false}},
                {"key": "image", "value": {"bytesValue": "/w=="}},
            ],
            "events": [
                {"timeUnixNano": "7000", "name": "exception", "attributes": [{"key": "why", "value": {"stringValue": ""}}]},
            ],
            "links": [{"traceId": TRACE, "spanId": "00000000000000c3"}],
        }]}],
    }]});
    assert_eq!(otlp_of(&json!({"data": [trace], "total": 0, "errors": null})), expected);
    assert_eq!(otlp_of(&trace), expected);
}

#[test]
fn each_span_gets_its_own_process_scope_and_status() {
    let span = |id: &str, process: &str, scope: &str, status: &str| {
        let tags = [tag("otel.library.name", "string", scope), tag("otel.status_code", "string", status)];
        json!({"traceID": "a1", "spanID": id, "operationName": id, "processID": process, "tags": tags})
    };
    let spans = [span("1", "p2", "x", "OK"), span("2", "p1", "y", "ERROR"), span("3", "p1", "x", "UNSET")];
    let processes = json!({"p1": {"serviceName": "shop"}, "p2": {"serviceName": "tools"}});
    let otlp = otlp_of(&json!({"data": [{"spans": spans, "processes": processes}]}));

    let mut found = Vec::new();
    for resource in otlp["resourceSpans"].as_array().unwrap() {
        let service = &resource["resource"]["attributes"][0]["value"]["stringValue"];
        for scope in resource["scopeSpans"].as_array().unwrap() {
            let span = &scope["spans"][0];
            found.push(json!([service, scope["scope"]["name"], span["name"], span["status"]["code"]]));
        }
    }
    assert_eq!(json!(found), json!([["shop", "x", "3", null], ["shop", "y", "2", 2], ["tools", "x", "1", 1]]));
}

#[test]
fn a_span_without_ids_is_refused() {
    let error = read_document(b"{\"data\": [{\"spans\": [\n{\"name\": \"x\"}]}]}").unwrap_err();
    assert_eq!(error.to_string(), "line 2, column 1: a span in Jaeger's JSON needs a `traceID` and a `spanID`");
}

#[test]
fn a_span_without_a_start_has_no_end() {
    let span = json!({"traceID": "a1", "spanID": "b2", "processID": "p", "startTime": null, "duration": 9});
    let otlp = otlp_of(&json!({"spans": [span], "processes": {"p": {"serviceName": "shop"}}}));
    let span = &otlp["resourceSpans"][0]["scopeSpans"][0]["spans"][0];
    assert_eq!((&span["traceId"], span.get("endTimeUnixNano")), (&TRACE.into(), None));
}
