//! `runfold diff`

use serde_json::json;

use crate::support::{Folder, Span, agent_run, lines, trace_id};

/// Run 1 has one turn, and run 2 has two.
fn folder_with(new_rules: &str) -> Folder {
    let folder = Folder::default();
    let input = lines(agent_run(1)) + &lines(agent_run(2)) + &lines([Span::model_call(2, 4).during(2, 3)]);
    folder.write("in.jsonl", input).write("old.yaml", "version: old").write("new.yaml", new_rules);
    folder
}

const DIFF: &str = "diff --old old.yaml --new new.yaml in.jsonl";

#[test]
fn version_stamps_and_rules_that_touch_no_run_are_no_difference() {
    let folder = folder_with("version: new\nanomalies: {max_turns: 50}");
    folder.run(DIFF).exits(0).prints("No difference in 2 runs");
    assert_eq!(folder.files(""), ["in.jsonl", "new.yaml", "old.yaml"]);
}

#[test]
fn it_lists_changes_of_anomalies_retention_and_bytes() {
    let folder = folder_with("anomalies: {max_turns: 1}\npayloads: {keep_percent: 0}");
    folder.run(DIFF).exits(1).prints("none → many_turns").prints("4.00 kB → 2.00 kB (-2.00 kB)");
    let report = folder.run(&format!("{DIFF} --format json")).exits(1).json();
    let changes = |trace| {
        report["changed_runs"].as_array().unwrap().iter().find(|run| run["trace_id"] == trace_id(trace)).unwrap()["changes"].clone()
    };
    assert_eq!(
        changes(1),
        json!({ "payloads_kept": { "old": true, "new": false }, "bytes_kept": { "old": 2000, "new": 0 } })
    );
    assert_eq!(changes(2), json!({ "anomalies": { "old": [], "new": ["many_turns"] } }));
    assert_eq!(report["bytes_kept_change"], -2000);
}

#[test]
fn it_lists_changes_of_cost_and_outcome() {
    let rules = "prices: {models: {gpt-4o: {in: 5, out: 20}}}\noutcomes: [{outcome: escalated, when: run.turns > 1}]";
    folder_with(rules).run(DIFF).exits(1).prints("$0.0105 → $0.0210 (+$0.0105)").prints("completed → escalated");
}

#[test]
fn a_change_that_shows_only_on_spans_is_a_difference() {
    for rules in ["payloads: {ref_style: underscore}", "payloads: {base_url: 'https://example.com/a'}"] {
        folder_with(rules).run(DIFF).exits(1).prints("0 of 2 runs").prints("prompt.ref");
    }
}

#[test]
fn a_side_takes_rules_a_plugin_or_both() {
    let folder = folder_with("anomalies: {max_turns: 1}");
    folder.run("plugin --out build").exits(0);
    folder.run("diff --old build --new build --rules new.yaml in.jsonl").exits(0);
    folder.run("diff --old build --old old.yaml --new new.yaml --new build in.jsonl").exits(1);
    folder.pipe("diff --new new.yaml", folder.read("in.jsonl")).exits(1).prints("1 of 2 runs");
    folder.run("diff --new old.yaml --new new.yaml in.jsonl").exits(2).says("at most one rules file");
}

#[test]
fn bad_rules_and_traces_without_runs_are_bad_input() {
    folder_with("anomalies: {max_turn: 1}").run(DIFF).exits(2).says("new.yaml").says("max_turns");
    folder_with("").pipe("diff --new new.yaml", lines([Span::new(1, 1, "GET /")])).exits(2).says("no agent runs");
}

#[test]
fn a_value_that_moves_on_one_side_only_is_named_once() {
    folder_with("payloads: {min_bytes: 5000}").run(DIFF).exits(1).prints("On spans    prompt\n").prints("→ 0 B");
}

#[test]
fn a_change_that_was_not_put_to_the_test_is_named() {
    let folder = Folder::default();
    folder.write("new.yaml", "{runs: {idle: 1s}, payloads: {on_store_error: retry}}");
    folder.pipe("diff --new new.yaml", lines(agent_run(1))).exits(0).says("--timed").says("store: down");
}
