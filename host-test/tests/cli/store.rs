//! `--store`: references that resolve, and stores that fail.

use std::fs;
use std::net::TcpListener;

use url::Url;

use crate::support::{Folder, Ran, agent_run, find_span, lines, spans_in};

#[test]
fn references_are_urls_whatever_the_folder_is_called() {
    let folder = Folder::default();
    folder.write("in.jsonl", lines(agent_run(1)));
    let as_url = Url::from_file_path(folder.path("by url")).unwrap();
    for store in ["a b#c?d%41é/", as_url.as_str()] {
        let ran = folder.run_with(&["replay", "in.jsonl", "--out", "-", "--store", store]).exits(0);
        let reference = Url::parse(find_span(&spans_in(&ran.stdout), "llm.call")["prompt.ref"].as_str().unwrap());
        assert_eq!(fs::read(reference.unwrap().to_file_path().unwrap()).unwrap().len(), 2000);
    }
}

#[test]
fn a_store_that_cannot_be_opened_is_bad_input() {
    let folder = Folder::default();
    folder.write("in.jsonl", lines(agent_run(1)));
    folder.run("replay in.jsonl --store in.jsonl").exits(2).says("cannot make the store in.jsonl");
    folder.run("replay in.jsonl --store ftp://localhost/a").exits(2).says("s3://");
    let ran = folder.run("replay in.jsonl --store ftp://me:secret@localhost/a").exits(2).says("no password");
    assert!(!ran.stderr.contains("secret"));
}

#[test]
fn a_failing_store_is_reported_and_the_rules_say_what_happens() {
    let folder = Folder::default();
    folder.write("in.jsonl", lines(agent_run(1))).write("s/payloads", "a file in the way");
    let replay = |mode: &str| {
        folder.write("r.yaml", format!("payloads: {{on_store_error: {mode}}}"));
        folder.run(&format!("replay in.jsonl --store s --rules r.yaml --out {mode}.jsonl"))
    };
    for (mode, keys) in [("inline", [true, false, false]), ("hash_only", [false, false, true])] {
        replay(mode).exits(0).says("failed 1 time").says("Not a directory");
        let call = find_span(&spans_in(&folder.read(&format!("{mode}.jsonl"))), "llm.call");
        assert_eq!(["prompt", "prompt.ref", "prompt.hash"].map(|key| call.get(key).is_some()), keys);
    }
    replay("retry").exits(2).says("Not a directory");
    assert!(!folder.path("retry.jsonl").exists());
}

fn with_s3(folder: &Folder, endpoint: &str, subcommand: &str, input: String) -> Ran {
    let mut command = folder.command(&[subcommand, "--store", "s3://traces/agents", "--out", "-"]);
    command.envs([("AWS_ACCESS_KEY_ID", "dummy"), ("AWS_SECRET_ACCESS_KEY", "dummy"), ("AWS_ENDPOINT_URL", endpoint)]);
    command.env_remove("AWS_ENDPOINT_URL_S3").env_remove("AWS_ENDPOINT").env("NO_PROXY", "*");
    Ran::of(&mut command, input.into())
}

#[test]
fn a_bucket_that_does_not_exist_is_not_taken_for_an_empty_one() {
    const ANSWER: &str = "<Error><Code>NoSuchBucket</Code><Message>It does not exist</Message></Error>";
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let server = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let endpoint = format!("http://{}", server.local_addr().unwrap());
    let refuse = async |_: axum::body::Bytes| (axum::http::StatusCode::NOT_FOUND, ANSWER);
    runtime.spawn(axum::serve(server, axum::Router::new().fallback(refuse)).into_future());

    let folder = Folder::default();
    with_s3(&folder, &endpoint, "replay", lines(agent_run(1)))
        .exits(0)
        .says("failure: NoSuchBucket: It does not exist");
    let folded = folder.pipe("replay --out -", lines(agent_run(1))).stdout;
    with_s3(&folder, &endpoint, "restore", folded).exits(2).says("NoSuchBucket");
}

#[test]
fn a_bucket_that_is_down_is_not_tried_for_every_request() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", server.local_addr().unwrap());
    let (connected, connections) = std::sync::mpsc::channel();
    std::thread::spawn(move || server.incoming().try_for_each(|_hung_up| connected.send(())));

    let folder = Folder::default();
    let input: String = (0..100).map(|trace| lines(agent_run(trace))).collect();
    let ran = with_s3(&folder, &endpoint, "replay", input).exits(0).says("the store s3://traces/agents failed");
    assert!(!ran.stdout.contains("prompt.ref"));
    assert!((1..200).contains(&connections.try_iter().count()));
}
