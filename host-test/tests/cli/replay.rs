//! What `replay` reports, and what it keeps.

use std::collections::HashSet;

use serde_json::json;

use crate::support::{Folder, Span, agent_run, lines, request, spans_in, totals, trace_id, without_segments};

#[test]
fn the_table_has_each_run_and_the_savings() {
    let folder = Folder::default();
    let [call, tool, root] = agent_run(2);
    folder.write("in.jsonl", lines(agent_run(1)) + &lines([call, tool, root.during(1, 3).failed()]));
    let ran = folder.run("replay in.jsonl").exits(0).prints("moved to runfold-store, all kept").prints("6 in, 6 out");

    let rows: Vec<Vec<_>> = ran.stdout.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(rows[1], [&trace_id(1)[..12], "completed", "1", "search", "1,000", "100", "$0.0035", "kept", "-"]);
    assert_eq!(rows[2], [&trace_id(2)[..12], "failed", "1", "search", "1,000", "100", "$0.0035", "kept", "failed"]);
    assert_eq!(folder.files("runfold-store/payloads").len(), 2);
    assert_eq!(ran.stderr, "");
}

#[test]
fn json_has_the_records_and_a_summary() {
    let folder = Folder::default();
    let unpriced = Span::new(2, 2, "llm.call").under(1).with("model", "nobody-knows").with("tokens.in", 5);
    let input = lines(agent_run(1)) + &lines([unpriced, Span::new(2, 1, "run").during(0, 9)]);
    let report = folder.pipe("replay --format json", input.clone()).exits(0).json();

    let first = report["runs"].as_array().unwrap().iter().find(|run| run["trace_id"] == trace_id(1)).unwrap();
    assert_eq!(first["run"]["tool_sequence"], json!(["search"]));
    let summary = &report["summary"];
    assert_eq!(summary["outcomes"], json!({ "completed": 2 }));
    assert_eq!(summary["runs_with_incomplete_cost"], 1);
    assert_eq!(summary["payloads"], json!({ "moved": 1, "bytes_moved": 2000, "kept": 1, "bytes_kept": 2000 }));
    folder.pipe("replay", input).prints("costing ≥$0.0035");
}

#[test]
fn a_tenth_of_normal_runs_and_all_anomalous_ones_keep_their_payloads() {
    let run = |trace| {
        let [call, tool, root] = agent_run(trace);
        request([call, if trace < 100 { tool.failed() } else { tool }, root])
    };
    let folder = Folder::default();
    folder.write("in.jsonl", (0..1100).map(run).collect::<String>()).write("r.yaml", "payloads: {keep_percent: 10}");
    let report = folder.run("replay in.jsonl --rules r.yaml --store s --out out.jsonl --format json").exits(0).json();

    let spans = spans_in(&folder.read("out.jsonl"));
    let distinct: HashSet<_> = spans.iter().map(|span| (span["traceId"].as_str(), span["spanId"].as_str())).collect();
    assert_eq!((spans.len(), distinct.len()), (3300, 3300));
    let stored: HashSet<_> =
        folder.files("s/payloads").iter().map(|key| key.split('/').nth(3).unwrap().into()).collect();
    assert!((0..100).all(|trace| stored.contains(&trace_id(trace))));
    assert!((70..=130).contains(&(stored.len() - 100)), "{} normal runs were kept", stored.len() - 100);
    let said_kept = report["runs"].as_array().unwrap().iter().filter(|run| run["run"]["payloads_kept"] == true);
    assert_eq!(said_kept.map(|run| run["trace_id"].as_str().unwrap().to_owned()).collect::<HashSet<_>>(), stored);
    assert_eq!(folder.files("s/runs").len(), 1100);
}

#[test]
fn output_repeats_and_the_order_of_input_does_not_matter() {
    let folder = Folder::default();
    let replay = |input: String| folder.pipe("replay --out -", input).exits(0).stdout;
    let forward = replay(lines(agent_run(1)));
    assert_eq!(forward, replay(lines(agent_run(1))));
    let backward = replay(lines(agent_run(1).into_iter().rev()));
    let [forward, mut backward] =
        [forward, backward].map(|out| totals(&spans_in(&without_segments(&out)), &trace_id(1)));
    // An ordinary root that comes first has left before its trace is known to be a run.
    assert_eq!(std::mem::replace(&mut backward["agent.kind"], "root".into()), "summary");
    assert_eq!(forward, backward);
}

#[test]
fn a_replay_with_other_rules_deletes_nothing_of_an_earlier_one() {
    let folder = Folder::default();
    folder.write("in.jsonl", lines(agent_run(1))).write("none.yaml", "payloads: {keep_percent: 0}");
    folder.run("replay in.jsonl --store s").exits(0);
    folder.run("replay in.jsonl --store s --rules none.yaml").exits(0).prints("deleted");
    assert_eq!(folder.files("s/payloads").len(), 1);
}

#[test]
fn input_without_runs_or_already_processed_says_so() {
    let folder = Folder::default();
    folder.pipe("replay", lines([Span::new(1, 1, "GET /")])).exits(0).says("no agent runs in 1 span");
    let folded = folder.pipe("replay --out -", lines(agent_run(1))).stdout;
    let again = folder.pipe("replay --out -", folded.clone()).exits(0).says("already processed 3 spans");
    assert_eq!(again.stdout, folded);
}

#[test]
fn a_spans_text_cannot_steer_the_terminal() {
    let hostile = "\x1b]0;x\x07\r\n\u{9b}2J\u{202e}";
    let input = lines([Span::tool_call(1, 2, hostile), Span::new(1, 1, hostile).with("tenant", hostile)]);
    let folder = Folder::default();
    for format in ["table", "json"] {
        // Without this, escapes would be stripped because the stream is no terminal.
        let mut command = folder.command(&["replay", "--format", format]);
        let ran = crate::support::Ran::of(command.env("CLICOLOR_FORCE", "1"), input.clone().into()).exits(0);
        assert!(ran.stdout.contains("]0;x"));
        assert!(!ran.stdout.contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}']), "{:?}", ran.stdout);
    }
    assert_eq!(folder.pipe("replay --format json", input).json()["runs"][0]["run"]["tool_sequence"][0], hostile);
}

#[test]
fn roots_that_outgrow_memory_all_come_back() {
    let root = |trace| Span::new(trace, 1, "run").with("prompt", format!("{trace:-<60000}"));
    let input: String = (0..100).map(|trace| request([Span::model_call(trace, 2), root(trace)])).collect();
    let folder = Folder::default();
    folder.write("r.yaml", "hooks: [derive_dimensions]");
    let spans = spans_in(&folder.pipe("replay --rules r.yaml --out -", input).exits(0).stdout);
    for trace in [0, 50, 99] {
        assert_eq!(totals(&spans, &trace_id(trace))["prompt"], format!("{trace:-<60000}"));
    }
}

/// The most memory, in KiB, that a replay of 200 runs had when last seen alive.
#[cfg(target_os = "linux")]
fn peak_memory(payload_bytes: usize) -> usize {
    let run = |trace| {
        let spans = [Span::model_call(trace, 2).with("prompt", "?"), Span::new(trace, 1, "run").with("prompt", "?")];
        request(spans).replace('?', &"x".repeat(payload_bytes))
    };
    let folder = Folder::default();
    // The roots keep their content, and all of them wait for the end.
    folder.write("in.jsonl", (0..200).map(run).collect::<String>()).write("r.yaml", "hooks: [derive_dimensions]");
    folder.run("check r.yaml").exits(0);
    let mut child = folder.command(&["replay", "in.jsonl", "--rules", "r.yaml", "--format", "json"]);
    let mut child = child.stdout(std::process::Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    crate::support::wait_until(|| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kibibytes = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
        peak = kibibytes.map_or(peak, |digits| digits.parse().unwrap());
        child.try_wait().unwrap().is_some()
    });
    assert!(child.wait().unwrap().success());
    peak
}

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_follow_payloads() {
    let (with_8_mb, with_160_mb) = (peak_memory(20_000), peak_memory(400_000));
    assert!(with_160_mb < with_8_mb + 40_000, "{with_8_mb} KiB became {with_160_mb} KiB");
}

#[test]
fn payloads_of_a_trace_that_is_no_run_are_counted() {
    let step = Span::new(1, 1, "chain").with("openinference.span.kind", "CHAIN").with("input.value", "x".repeat(2000));
    Folder::default().pipe("replay", lines([step])).exits(0).prints("Payloads  1 (2.00 kB) moved");
}

#[test]
fn short_and_missing_trace_ids_are_told_apart() {
    let with_id = |id| request(agent_run(1)).replace(&crate::support::trace_id(1), id);
    let folder = Folder::default();
    folder.pipe("replay", with_id("4bf92f3577b34da6")).exits(0).prints("4bf92f3577b3 ");
    folder.pipe("show - 4bf92f", with_id("4bf92f3577b34da6")).exits(0);
    folder.pipe("replay", with_id("")).exits(0).says("no trace id");
}

#[test]
fn a_replay_says_when_an_earlier_one_decided_what_is_kept() {
    let folder = Folder::default();
    folder.write("in.jsonl", request(agent_run(1))).write("none.yaml", "payloads: {keep_percent: 0}");
    folder.write("strict.yaml", "anomalies: {max_turns: 0}").run("replay in.jsonl --rules strict.yaml").exits(0);
    folder.run("replay in.jsonl --rules none.yaml").exits(0).says("keep/ folder");
}
