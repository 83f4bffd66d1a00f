//! `--out` appears whole or not at all, and never harms an input.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;

use crate::support::{Folder, Ran, agent_run, interrupt, lines, spans_in, wait_until};

fn folder_with_a_run() -> Folder {
    let folder = Folder::default();
    folder.write("in.jsonl", lines(agent_run(1)));
    folder
}

#[test]
fn a_binpb_file_is_one_protobuf_request() {
    let folder = folder_with_a_run();
    folder.run("replay in.jsonl --out out.binpb").exits(0);
    let request = ExportTraceServiceRequest::decode(&*fs::read(folder.path("out.binpb")).unwrap()).unwrap();
    let spans = request.resource_spans.iter().flat_map(|resource| &resource.scope_spans).flat_map(|scope| &scope.spans);
    assert_eq!(spans.map(|span| span.name.as_str()).collect::<Vec<_>>(), ["llm.call", "tool.call", "run"]);
}

#[test]
fn with_spans_on_standard_output_the_table_goes_to_standard_error() {
    let ran = folder_with_a_run().run("replay in.jsonl --out -").exits(0).says("OUTCOME");
    assert_eq!(spans_in(&ran.stdout).len(), 3);
}

#[test]
fn an_input_is_never_replaced_under_any_name() {
    let folder = folder_with_a_run();
    folder.write("r.yaml", "version: a");
    symlink("in.jsonl", folder.path("soft.jsonl")).unwrap();
    fs::hard_link(folder.path("in.jsonl"), folder.path("hard.jsonl")).unwrap();
    for out in ["in.jsonl", "./in.jsonl", "soft.jsonl", "hard.jsonl", "r.yaml"] {
        folder.run(&format!("replay in.jsonl --rules r.yaml --out {out}")).exits(2).says("also an input");
    }
    folder.run("replay . --out in.jsonl").exits(2).says("also an input");
    let mut from_stdin = folder.command(&["replay", "--out", "in.jsonl"]);
    Ran::of(from_stdin.stdin(File::open(folder.path("in.jsonl")).unwrap()), Vec::new()).exits(2).says("also an input");
    assert_eq!(folder.read("in.jsonl"), lines(agent_run(1)));
}

#[test]
fn a_folder_does_not_swallow_the_store_or_the_output() {
    let folder = folder_with_a_run();
    folder.run("replay .").exits(0);
    assert_eq!(folder.run("replay . --out out.jsonl --format json").exits(0).json()["summary"]["input"]["spans"], 3);
}

#[test]
fn a_failed_replay_leaves_the_earlier_output_and_nothing_else() {
    let folder = Folder::default();
    folder.write("in.jsonl", lines(agent_run(1)) + "{\"resourceSpans\": [").write("out/spans.jsonl", "earlier");
    folder.run("replay in.jsonl --out out/spans.jsonl").exits(2).says("in.jsonl");
    assert_eq!(
        (folder.files("out"), folder.read("out/spans.jsonl")),
        (vec!["out/spans.jsonl".into()], "earlier".into())
    );
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_its_links() {
    let folder = folder_with_a_run();
    folder.write("real.jsonl", "");
    fs::set_permissions(folder.path("real.jsonl"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.jsonl", folder.path("link.jsonl")).unwrap();
    folder.run("replay in.jsonl --out link.jsonl").exits(0);
    assert_eq!(spans_in(&folder.read("real.jsonl")).len(), 3);
    assert_eq!(fs::metadata(folder.path("real.jsonl")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_place_that_cannot_be_written_is_named() {
    let folder = folder_with_a_run();
    folder.run("replay in.jsonl --out nowhere/out.jsonl").exits(2).says("there is no folder");
    folder.run("replay in.jsonl --out .").exits(2).says("it is a folder");
    folder.run("replay in.jsonl --out out.jsonl.gz").exits(2).says("does not compress");
    assert_eq!(folder.files(""), ["in.jsonl"]);
}

#[test]
fn a_reader_that_leaves_causes_no_message() {
    let folder = Folder::default();
    for (arguments, code) in [(&["replay"][..], 0), (&["replay", "--out", "-"], 141)] {
        let mut child = folder.command(arguments).spawn().unwrap();
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(lines(agent_run(1)).as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stderr)), (Some(code), "".into()));
    }
}

#[test]
fn ctrl_c_leaves_no_file() {
    let folder = Folder::default();
    fs::create_dir(folder.path("out")).unwrap();
    let mut child = folder.command(&["replay", "--out", "out/spans.jsonl"]).spawn().unwrap();
    let _open_pipe = child.stdin.take();
    wait_until(|| !folder.files("out").is_empty());
    interrupt(&child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(folder.files("out"), [""; 0]);
}

#[test]
fn a_replay_that_fails_before_it_stores_anything_leaves_no_store() {
    let folder = Folder::default();
    folder.pipe("replay", "{").exits(2);
    assert!(!folder.path("runfold-store").exists());
}

#[test]
fn standard_output_that_leads_into_an_input_is_refused() {
    let (folder, input) = (Folder::default(), lines(agent_run(1)));
    folder.write("in.jsonl", &input);
    let appended = std::fs::File::options().append(true).open(folder.path("in.jsonl")).unwrap();
    let mut command = folder.command(&["replay", "in.jsonl", "--out", "-"]);
    crate::support::Ran::of(command.stdout(appended), Vec::new()).exits(2).says("also an input");
    assert_eq!(folder.read("in.jsonl"), input);
}
