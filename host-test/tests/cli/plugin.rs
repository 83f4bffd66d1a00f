//! Loading the plugin, its caps, and the small commands.

use std::fs;

use runfold::plugin::{BUILT_IN, Plugin};
use runfold::replay::{Replay, Timing};
use runfold::session::{Hashing, Session};
use runfold::store::Store;

use crate::support::{Folder, Ran, Span, agent_run, lines, request};

const EMPTY_MODULE: &[u8] = b"\0asm\x01\0\0\0";
const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

#[test]
fn the_plugin_that_is_written_out_can_be_loaded() {
    let folder = Folder::default();
    folder.run("plugin --out p.wasm").exits(0);
    assert!(fs::read(folder.path("p.wasm")).unwrap() == BUILT_IN);
    folder.pipe("replay --plugin p.wasm", lines(agent_run(1))).exits(0).prints("completed");
}

#[test]
fn a_file_that_is_no_such_plugin_is_named_with_the_cause() {
    let mut newer = BUILT_IN.to_vec();
    for at in memchr::memmem::find_iter(BUILT_IN, b"processor@0.1.") {
        newer[at..][..14].copy_from_slice(b"processor@0.9.");
    }
    let folder = Folder::default();
    for (bytes, cause) in [
        (&b"version: 1"[..], "not a WebAssembly component"),
        (EMPTY_MODULE, "core WebAssembly module"),
        (EMPTY_COMPONENT, "no runfold plugin"),
        (&BUILT_IN[..BUILT_IN.len() / 2], "damaged"),
        (&newer, "version 0.9.0 of the interface"),
    ] {
        folder
            .write("p.wasm", bytes)
            .pipe("replay --plugin p.wasm", lines(agent_run(1)))
            .exits(2)
            .says("p.wasm")
            .says(cause);
    }
}

#[test]
fn the_caps_end_a_replay_with_a_message() {
    let folder = Folder::default();
    folder.write("large.jsonl", request([Span::model_call(1, 2).with("prompt", "x".repeat(33 << 20))]));
    folder.run("replay large.jsonl --plugin-memory 32 --out out.jsonl").exits(2).says("its 32 MiB of memory");
    folder.write("many.jsonl", request((0..40_000).map(|trace| Span::model_call(trace, 2))));
    folder.run("replay many.jsonl --plugin-timeout 1ms --out out.jsonl").exits(2).says("longer than its 1ms");
    assert!(!folder.path("out.jsonl").exists());
}

#[test]
fn a_cache_that_cannot_be_written_is_no_error() {
    let folder = Folder::default();
    folder.write("a-file", "");
    let mut command = folder.command(&["replay"]);
    command.env("XDG_CACHE_HOME", folder.path("a-file")).env("HOME", folder.path("a-file"));
    assert_eq!(Ran::of(&mut command, lines(agent_run(1)).into()).exits(0).prints("completed").stderr, "");
}

#[test]
fn the_plugin_hashes_as_the_host_does() {
    let [by_host, by_plugin] = [Hashing::Host, Hashing::Plugin].map(|hashing| {
        let session = Session::start(&Plugin::built_in().unwrap(), Store::discarding(), 7, hashing).unwrap();
        let mut replay = Replay::over(session, None, Timing::Untimed).unwrap();
        let mut batches = Vec::new();
        replay.feed(runfold_otlp_json::to_protobuf(request(agent_run(1)).as_bytes()).unwrap(), &mut batches).unwrap();
        replay.finish(&mut batches).unwrap();
        batches.concat()
    });
    assert!(memchr::memmem::find(&by_host, b"sha256:").is_some());
    assert_eq!(by_host, by_plugin);
}

#[test]
fn every_command_has_an_example_and_completions() {
    let folder = Folder::default();
    let completions = folder.run("completions bash").exits(0).stdout;
    for command in <runfold::cli::Cli as clap::CommandFactory>::command().get_subcommands() {
        let name = command.get_name();
        folder.run(&format!("{name} --help")).exits(0).prints("Example").prints(&format!("runfold {name}"));
        assert!(completions.contains(&format!("runfold,{name})")));
    }
    folder.run("replay --no-such-flag").exits(2);
}
