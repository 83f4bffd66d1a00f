//! Which files of a folder are read.

use runfold::input::Inputs;

use super::{clean, gzip, protobuf};
use crate::support::{Folder, agent_run, request, trace_id};

#[test]
fn traces_are_read_in_order_and_the_rest_is_named() {
    let folder = Folder::default();
    let payload = format!("traces/store/payloads/2026-03/{}/0a1b/{}.json", trace_id(9), "ab".repeat(32));
    folder
        .write("traces/b/second", gzip(request(agent_run(2))))
        .write("traces/a.yaml", protobuf(&request(agent_run(1))))
        .write("traces/payloads/third.json", request(agent_run(3)))
        .write("traces/.git/hidden.json", clean())
        .write("traces/README.md", format!("[Docs](docs) show:\n\n{}", clean()))
        .write("traces/expected.json", r#"[{"file": "a.yaml", "run": {"turns": 1}}]"#)
        .write("traces/rules.yaml", "\nversion: 1\n")
        .write(&payload, clean());

    let inputs = Inputs::open(&[folder.path("traces")]).unwrap();
    assert_eq!(
        inputs.files(),
        ["traces/a.yaml", "traces/b/second", "traces/payloads/third.json"].map(|name| folder.path(name))
    );
    folder.write("traces/written-later.json", clean());
    assert_eq!(inputs.map(Result::unwrap).count(), 3);

    folder.run("replay traces").exits(0).says(
        "note: traces: passed over what is not traces: .git, README.md, expected.json, rules.yaml, store/payloads\n",
    );
}

#[test]
fn a_broken_trace_file_is_an_error() {
    let whole = clean();
    let request = protobuf(whole.lines().next().unwrap());
    let [cut, barely_begun, start_lost] = [&whole[..500], &whole[..7], &whole[500..]].map(str::as_bytes);
    for broken in [cut, barely_begun, start_lost, &request[..500], &gzip(&whole)[..100]] {
        let folder = Folder::default();
        folder.write("traces/good", &whole).write("traces/torn", broken);
        folder.run("replay traces").exits(2).says("error: traces/torn: ");
    }
}

#[test]
fn an_empty_file_is_a_note_but_a_folder_without_spans_is_an_error() {
    let folder = Folder::default();
    folder.write("some/new.jsonl", "").write("some/old.jsonl", clean());
    folder.write("none/new.jsonl", "").write("other/notes.txt", "hello");
    folder.run("replay some").exits(0).says("note: some/new.jsonl: no spans: it is empty");
    folder.run("replay some none").exits(2).says("error: none: no spans in any of its files");
    folder.run("replay other").exits(2).says("error: other: no trace files in this folder");
}
