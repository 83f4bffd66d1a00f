//! `runfold listen`, fed by the OpenTelemetry SDK's own exporters.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Child;

use flate2::write::ZlibEncoder;
use opentelemetry::KeyValue;
use opentelemetry::trace::{Span as _, TraceContextExt, Tracer, TracerProvider};
use opentelemetry_otlp::{Compression, Protocol, SpanExporter, WithExportConfig, WithTonicConfig};
use opentelemetry_sdk::trace::SdkTracerProvider;
use serde_json::Value;

use crate::support::{Folder, agent_run, gzip, interrupt, request, spans_in, trace_id, wait_until};

struct Listening {
    folder: Folder,
    child: Child,
    http: String,
    grpc: String,
}

impl Listening {
    fn start(rules: &str, flags: &[&str]) -> Self {
        let folder = Folder::default();
        folder.write("r.yaml", rules);
        let mut command = folder.command(&["listen", "--http-port", "0", "--grpc-port", "0", "--rules", "r.yaml"]);
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| File::create(folder.path(name)).unwrap());
        let child = command.args(flags).stdout(stdout).stderr(stderr).spawn().unwrap();
        let mut listening = Self { folder, child, http: String::new(), grpc: String::new() };
        listening.wait_for("stderr", "Ctrl-C stops");
        let banner = listening.folder.read("stderr").replace("http://", "");
        let mut addresses = banner.split(' ').filter(|word| word.starts_with("127.0.0.1:")).map(str::to_owned);
        (listening.http, listening.grpc) = (addresses.next().unwrap(), addresses.next().unwrap());
        listening
    }

    #[track_caller]
    fn wait_for(&self, stream: &str, text: &str) {
        wait_until(|| self.folder.read(stream).contains(text));
    }

    /// Returns the status and the rest of the response.
    fn post(&self, headers: &str, body: &[u8]) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.http).unwrap();
        let fixed = format!("Host: localhost\r\nConnection: close\r\nContent-Length: {}", body.len());
        stream
            .write_all(&[format!("POST /v1/traces HTTP/1.1\r\n{fixed}\r\n{headers}\r\n\r\n").as_bytes(), body].concat())
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response)
    }

    fn send(&self, trace: u64) -> u16 {
        self.post("Content-Type: application/json", request(agent_run(trace)).as_bytes()).0
    }

    fn stop(&mut self) -> String {
        interrupt(&self.child);
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
        self.folder.read("stdout")
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn export_a_run(exporter: SpanExporter, tool: &'static str) {
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter).build();
    let tracer = provider.tracer("test");
    tracer.in_span("run", |_| {
        tracer.in_span("llm.call", |context| {
            let usage =
                [KeyValue::new("model", "gpt-4o"), KeyValue::new("tokens.in", 1000), KeyValue::new("tokens.out", 100)];
            context.span().set_attributes(usage);
        });
        tracer.start("tool.call").set_attribute(KeyValue::new("tool.name", tool));
    });
    provider.shutdown().unwrap();
}

#[test]
fn runs_from_the_sdk_are_shown_as_they_end_and_recorded() {
    let mut listening = Listening::start("runs: {settle: 1s}", &["--record", "fixture.jsonl"]);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _within = runtime.enter();
    for (protocol, tool) in [(Protocol::HttpBinary, "by_protobuf"), (Protocol::HttpJson, "by_json")] {
        let endpoint = format!("http://{}/v1/traces", listening.http);
        export_a_run(
            SpanExporter::builder().with_http().with_protocol(protocol).with_endpoint(endpoint).build().unwrap(),
            tool,
        );
    }
    let grpc = SpanExporter::builder().with_tonic().with_endpoint(format!("http://{}", listening.grpc));
    export_a_run(grpc.with_compression(Compression::Gzip).build().unwrap(), "by_grpc");

    ["by_protobuf", "by_json", "by_grpc"].iter().for_each(|tool| listening.wait_for("stdout", tool));
    assert_eq!(listening.stop().matches("$0.0035").count(), 3);
    assert_eq!(spans_in(&listening.folder.read("fixture.jsonl")).len(), 9);
    listening.folder.run("replay fixture.jsonl").exits(0).prints("costing $0.0105");
}

#[test]
fn saved_rules_take_over_and_a_bad_save_changes_nothing() {
    let mut listening = Listening::start("{version: first, runs: {settle: 5m}}", &["--format", "json"]);
    assert_eq!(listening.send(1), 200);
    listening.folder.write("r.yaml", "{version: second, runs: {settle: 5m}}");
    listening.wait_for("stderr", "version second");
    listening.folder.write("r.yaml", "{version: third, rnus: {}}");
    listening.wait_for("stderr", "The earlier rules stay in force");

    let record: Value = serde_json::from_str(&listening.stop()).unwrap();
    assert_eq!((&record["trace_id"], &record["run"]["rules_version"]), (&trace_id(1).into(), &"second".into()));
}

#[test]
fn bad_requests_are_answered_and_not_recorded() {
    let mut listening = Listening::start("", &["--record", "fixture.jsonl"]);
    let zipped_json = "Content-Type: application/json; charset=utf-8\r\nContent-Encoding: gzip";
    assert_eq!(listening.post("Content-Type: application/x-protobuf", b"\x0a\x7f").0, 400);
    assert_eq!(listening.post("Content-Type: text/plain", b"").0, 415);
    assert_eq!(listening.post(zipped_json, &gzip(vec![b' '; 65 << 20])).0, 413);
    let (status, response) = listening.post("Content-Type: application/json", b"{\"resourceSpans\": [");
    assert!(status == 400 && response.contains("\"message\""), "{response}");

    assert_eq!(listening.post(zipped_json, &gzip(request(agent_run(1)))).0, 200);
    assert!(listening.stop().contains("completed"));
    assert_eq!(spans_in(&listening.folder.read("fixture.jsonl")).len(), 3);
}

#[test]
fn it_takes_deflate_which_pythons_exporter_can_send() {
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(request(agent_run(1)).as_bytes()).unwrap();
    let mut listening = Listening::start("", &[]);
    assert_eq!(
        listening.post("Content-Type: application/json\r\nContent-Encoding: deflate", &encoder.finish().unwrap()).0,
        200
    );
    assert!(listening.stop().contains("completed"));
}

#[test]
fn it_goes_on_after_a_trap() {
    let mut listening = Listening::start("", &["--plugin-memory", "32"]);
    let large = request([agent_run(1)[0].clone().with("completion", "x".repeat(33 << 20))]);
    assert_eq!(listening.post("Content-Type: application/json", large.as_bytes()).0, 503);
    assert_eq!(listening.send(2), 200);
    assert!(listening.stop().contains(&trace_id(2)[..12]));
}

#[test]
fn a_port_in_use_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    Folder::default().run(&format!("listen --http-port {port} --grpc-port 0")).exits(2).says(&format!("port {port}"));
}

#[test]
fn a_recording_is_never_added_to_a_file_that_it_would_spoil() {
    let line = request(agent_run(1)).into_bytes();
    for (name, content) in [("a.jsonl", gzip(&line)), ("a.binpb", line), ("a.yaml", b"version: 1".to_vec())] {
        let folder = Folder::default();
        let ran = folder.write(name, &content).run(&format!("listen --http-port 0 --grpc-port 0 --record {name}"));
        ran.exits(2).says("name a new file");
        assert_eq!(std::fs::read(folder.path(name)).unwrap(), content);
    }
}
