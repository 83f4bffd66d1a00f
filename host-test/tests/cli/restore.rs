//! `runfold restore`

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Folder, Span, agent_run, find_span, lines, repository, request, spans_in, trace_id};

const RESTORE: &str = "restore folded.jsonl --store s --out back.jsonl";

fn folded(input: &str, rules: &str) -> Folder {
    let folder = Folder::default();
    folder.write("in.jsonl", input).write("r.yaml", rules);
    folder.run("replay in.jsonl --rules r.yaml --store s --out folded.jsonl").exits(0);
    folder
}

/// Spans by id, as the command writes them, with attributes in order of key.
fn canonical(lines: &str) -> BTreeMap<String, Value> {
    let mut written = Vec::new();
    for line in lines.lines().filter(|line| !line.trim().is_empty()) {
        runfold_otlp_json::to_json(&runfold_otlp_json::to_protobuf(line.as_bytes()).unwrap(), &mut written).unwrap();
        written.extend((written.last() != Some(&b'\n')).then_some(b'\n'));
    }
    let sort = |holder: &mut Value| {
        let attributes = holder.get_mut("attributes").and_then(Value::as_array_mut);
        attributes.into_iter().for_each(|list| list.sort_by_key(|attribute| attribute["key"].to_string()));
    };
    let sorted = |mut span: Value| {
        sort(&mut span);
        span.get_mut("events").and_then(Value::as_array_mut).into_iter().flatten().for_each(sort);
        (format!("{}{}", span["traceId"], span["spanId"]), span)
    };
    spans_in(str::from_utf8(&written).unwrap()).into_iter().map(sorted).collect()
}

#[track_caller]
fn assert_comes_back(folder: &Folder) {
    folder.run(RESTORE).exits(0);
    let (original, restored) = (canonical(&folder.read("in.jsonl")), canonical(&folder.read("back.jsonl")));
    assert_eq!(restored.keys().collect::<Vec<_>>(), original.keys().collect::<Vec<_>>());
    restored.values().zip(original.values()).for_each(|(restored, original)| assert_eq!(restored, original));
}

fn awkward_run() -> String {
    let long = "é\"\n".repeat(6000);
    let pair = |key: &str, value: Value| json!({ "key": key, "value": value });
    let odd = json!({ "kvlistValue": { "values": [
        pair("twice", json!({ "doubleValue": 1.0 })),
        pair("twice", json!({ "intValue": "-9223372036854775808" })),
        pair("$bytes", json!({ "bytesValue": "AP8=" })),
        pair("nan", json!({ "doubleValue": "NaN" })),
        pair("huge", json!({ "doubleValue": 1e300 })),
        pair("nothing", json!({})),
        pair("empty", json!({ "arrayValue": {} })),
    ] } });
    let deep = (0..35).fold(json!({ "stringValue": "" }), |inner, _| json!({ "arrayValue": { "values": [inner] } }));
    let mut call = Span::model_call(1, 2)
        .with("prompt", "hello")
        .with("prompt.hash", "the producer's")
        .with("prompt.encoding", "json")
        .with("sampling.priority", 1)
        .with("agent.kind", "planner")
        .with("agent.run.id", "r-1")
        .with("agent.tool.name", "not a tool span")
        .with("gen_ai.input.messages", json!([{ "$bytes": "no tag" }, false, 0, ""]))
        .with("llm.input_messages.0.message.role", "user")
        .with("llm.input_messages.0.message.content", long.as_str())
        .with_any_value("odd", odd)
        .with_any_value("deep", deep);
    call.0["status"] = json!({ "code": 2, "message": long });
    call.0["events"] = json!([{ "name": long, "attributes": [pair("note", json!({ "stringValue": long }))] }]);
    // The second trace has no root, and so gets a summary.
    lines([call, Span::new(1, 1, "run").with("agent.run.turns", "many"), Span::model_call(2, 2)])
}

#[test]
fn every_kind_of_value_comes_back_exactly_in_each_style_of_reference() {
    for style in ["", "ref_style: underscore", "base_url: 'https://example.com/0123456789abcdef'"] {
        let folder =
            folded(&awkward_run(), &format!("payloads:\n  min_bytes: 0\n  always_move: [odd, deep]\n  {style}"));
        assert!(folder.read("folded.jsonl").len() < 20_000);
        assert_comes_back(&folder);
    }
}

#[test]
fn captured_traces_come_back_exactly() {
    let files =
        walkdir::WalkDir::new(repository("testdata/captures")).into_iter().map(|file| file.unwrap().into_path());
    let captures: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "jsonl")).collect();
    assert!(!captures.is_empty());
    for capture in captures {
        assert_comes_back(&folded(&fs::read_to_string(capture).unwrap(), "payloads: {min_bytes: 0}"));
    }
}

#[test]
fn a_batch_that_grows_large_leaves_as_several_requests() {
    let calls = (2..8).map(|id| Span::model_call(1, id).with("prompt", "?"));
    let folder = Folder::default();
    folder.write("in.jsonl", request(calls).replace('?', &"x".repeat(4 << 20)));
    folder.run("replay in.jsonl --store s --out folded.jsonl").exits(0);
    folder.run(RESTORE).exits(0).prints("Restored 6 payloads");
    let restored = folder.read("back.jsonl");
    assert_eq!(restored.lines().map(|line| spans_in(line).len()).collect::<Vec<_>>(), [4, 2]);
    assert!(restored.lines().all(|line| line.contains("service.name") && line.contains(r#""scope":{"name":"test"}"#)));
}

#[test]
fn invalid_utf8_comes_back_in_protobuf() {
    let mut request = runfold_otlp_json::to_protobuf(lines([agent_run(1)[0].clone()]).as_bytes()).unwrap();
    let dashes = memchr::memmem::find(&request, b"------").unwrap();
    request[dashes..][..3].copy_from_slice(b"\xff\xfe\xc0");
    let folder = Folder::default();
    folder.write("in.binpb", &request).run("replay in.binpb --store s --out folded.binpb").exits(0);
    folder.run("restore folded.binpb --store s --out back.binpb").exits(0).prints("Restored 1 payload");
    assert!(memchr::memmem::find(&fs::read(folder.path("back.binpb")).unwrap(), b"1\xff\xfe\xc0---").is_some());
}

#[test]
fn a_store_may_have_moved_and_may_have_partitions() {
    let folder = folded(&lines(agent_run(1)), "");
    folder
        .write("folded.jsonl", folder.read("folded.jsonl").replace("/s/payloads/", "/gone/00112233aabbccdd/payloads/"));
    assert_comes_back(&folder);
    fs::create_dir(folder.path("s/00112233aabbccdd")).unwrap();
    fs::rename(folder.path("s/payloads"), folder.path("s/00112233aabbccdd/payloads")).unwrap();
    assert_comes_back(&folder);
}

#[test]
fn it_tells_retention_from_loss() {
    let folder = folded(&lines(agent_run(1)), "payloads: {keep_percent: 0}");
    folder.run(RESTORE).exits(0).prints("Retention removed 1 payload").prints(&format!("{}  prompt", trace_id(1)));
    assert_eq!(find_span(&spans_in(&folder.read("back.jsonl")), "llm.call")["prompt.size"], 2000);

    let folder = folded(&lines(agent_run(1)), "");
    fs::remove_dir_all(folder.path("s/payloads")).unwrap();
    let report = folder.run(&format!("{RESTORE} --format json")).exits(1).json();
    assert_eq!(report["missing"], json!([{ "trace_id": trace_id(1), "span_id": "0000000000000002", "key": "prompt" }]));
}

#[test]
fn an_object_that_does_not_match_its_hash_is_refused() {
    let folder = folded(&lines(agent_run(1)), "");
    folder.write(&folder.files("s/payloads")[0], "changed");
    folder.run(RESTORE).exits(2).says("does not match its hash").says("prompt");
    assert!(!folder.path("back.jsonl").exists());
}

#[test]
fn nothing_outside_the_store_is_read() {
    let folder = folded(&lines(agent_run(1)), "");
    let (spans, object) = (folder.read("folded.jsonl"), folder.files("s/payloads").remove(0));
    fs::create_dir(folder.path("outside")).unwrap();
    fs::rename(folder.path("s/payloads"), folder.path("outside/payloads")).unwrap();
    fs::create_dir(folder.path("s/payloads")).unwrap();
    for way in ["/outside/payloads/", "/s/../outside/payloads/", "/s/%2e%2e/outside/payloads/"] {
        folder.write("folded.jsonl", spans.replace("/s/payloads/", way)).run(RESTORE).exits(1);
        assert!(!folder.read("back.jsonl").contains("------"));
    }
    folder.write("folded.jsonl", spans.replace(&object, "s/payloads/../../in.jsonl"));
    folder.run(RESTORE).exits(0).prints("Left 1 reference that runfold did not write");

    fs::remove_dir(folder.path("s/payloads")).unwrap();
    std::os::unix::fs::symlink("../outside/payloads", folder.path("s/payloads")).unwrap();
    folder.write("folded.jsonl", spans).run(RESTORE).exits(2).says("a link leads out of the store");
}
