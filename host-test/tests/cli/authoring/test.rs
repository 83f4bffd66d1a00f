use serde_json::{Value, json};

use crate::support::{Folder, Ran, agent_run, lines, trace_id};

/// One turn that costs $0.0035, and two tool calls of which the first fails.
const SPANS: &str = "
    spans:
      - name: agent.run
        attributes: {user.id: 42}
        children:
          - {name: llm.call, attributes: {model: gpt-4o, tokens.in: 1000, tokens.out: 100, prompt: a secret}}
          - {name: tool.call, attributes: {tool.name: search}, error: true}
          - {name: tool.call, attributes: {tool.name: read}, duration: 250ms}";

fn file_of(expectations: &[&str]) -> String {
    let tests = expectations.iter().map(|expect| format!("  - expect: {expect}{SPANS}\n"));
    format!("tests:\n{}", tests.collect::<String>())
}

fn run(file: &str, arguments: &str) -> Ran {
    Folder::default().write("a.test.yaml", file).run(&format!("test {arguments}"))
}

fn statuses(ran: &Ran) -> Vec<Value> {
    ran.json()["tests"].as_array().unwrap().iter().map(|test| test["status"].clone()).collect()
}

#[test]
fn each_kind_of_expectation_passes_when_right_and_fails_when_wrong() {
    let pairs = [
        ("{outcome: completed}", "{outcome: failed}"),
        ("{agent.run.duration_ms: 2250}", "{agent.run.duration_ms: 2251}"),
        ("{run: {turns: '1', cost_complete: 'true'}}", "{run.turns: '2'}"),
        ("{turns: {max: '1'}}", "{turns: one}"),
        ("{cost_usd: 0.0035}", "{cost_usd: 0.00350001}"),
        ("{cost_usd: {min: 0.0035}}", "{cost_usd: {min: 0.0036}}"),
        ("{tokens: {in: {max: 1000}}}", "{tokens: {in: {max: 999}}}"),
        ("{tool_sequence: [search, read]}", "{tool_sequence: [read, search]}"),
        ("{anomalies: [many_turns, tool_error]}", "{anomalies: [tool_error]}"),
        ("{anomalies: [tool_error, many_turns]}", "{anomalies: [tool_error, many_turns, loop]}"),
        ("{tool_sequence: {contains: [read]}}", "{tool_sequence: {contains: [read, write]}}"),
        ("{tool_path: {excludes: write}}", "{tool_path: {excludes: [write, read]}}"),
        ("{tool_path: {starts_with: search}}", "{tool_path: {starts_with: read}}"),
        ("{user: 42, tenant: null}", "{user: null}"),
        ("{user: {present: true}}", "{tenant: {present: true}}"),
        ("{why.anomalies.many_turns: anomalies.max_turns}", "{why.anomalies.loop: builtin}"),
        ("{runs: 1}", "{runs: 0}"),
        ("{runs: [{turns: 1}]}", "{runs: [{turns: 2}]}"),
        ("{spans: [{name: tool.call, count: 2}]}", "{spans: [{name: other}]}"),
        (
            "{spans: [{name: tool.call, attributes: {agent.kind: tool}}]}",
            "{spans: [{name: tool.call, attributes: {agent.tool.ok: false}}]}",
        ),
        ("{absent: [a secret]}", "{absent: [gpt-4o]}"),
        ("{counters: {runs.completed: 1}}", "{counters: {runs.completed: 2}}"),
        ("{refused: false}", "{refused: true}"),
        ("{absent: [secret]}", "{absent: [text that never went in]}"),
    ];
    let expectations: Vec<_> = pairs.iter().flat_map(|&(right, wrong)| [right, wrong]).collect();
    let rules = "rules: {payloads: {min_bytes: 0}, anomalies: {max_turns: 0}}\n";
    let ran = run(&(file_of(&expectations) + rules), "--format json").exits(1);
    for (pair, found) in pairs.iter().zip(statuses(&ran).chunks(2)) {
        assert_eq!(found, ["passed", "failed"], "{pair:?}");
    }
    assert_eq!(ran.json()["failed"], pairs.len());
}

#[test]
fn a_failure_shows_expected_beside_actual() {
    let file = file_of(&["{outcome: escalated, turns: 1, cost_usd: {max: 0.001}}"]);
    let expected = r#"a.test.yaml
  FAIL   test 1
           VALUE     EXPECTED       ACTUAL
           cost_usd  at most 0.001  0.0035
           outcome   "escalated"    "completed"
           why outcome: builtin: nothing showed any other ending

0 passed, 1 failed
"#;
    assert_eq!(run(&file, "").exits(1).stdout, expected);
    let mismatch = &run(&file, "--format json").json()["tests"][0]["mismatches"][0];
    assert_eq!([&mismatch["expected"], &mismatch["actual"]], [&json!({ "max": 0.001 }), &json!(0.0035)]);
}

#[test]
fn a_test_that_expects_nothing_fails() {
    let file = file_of(&["", "{}", "{tokens: {}}", "{spans: [], absent: [], counters: {}}"]) + "  -" + SPANS;
    let ran = run(&file, "--format json").exits(1).prints("it expects nothing");
    assert_eq!(statuses(&ran), ["failed"; 5]);
}

#[test]
fn values_of_a_run_do_not_hold_when_there_is_no_run() {
    let file =
        "tests: [{spans: [{name: GET /}], expect: {anomalies: []}}, {spans: [{name: GET /}], expect: {runs: 0}}]";
    assert_eq!(statuses(&run(file, "--format json").exits(1)), ["failed", "passed"]);
}

#[test]
fn finding_no_tests_fails() {
    let folder = Folder::default();
    folder.write("good/a.test.yaml", file_of(&["{turns: 1}"])).write("none/rules.yaml", "version: 1");
    folder.run("test good none").exits(1).prints("no tests found").prints("1 passed");
    folder.run("test good mistyped").exits(2).says("cannot read mistyped");
    for content in ["", "tests: []", "tests:"] {
        run(content, "").exits(1).prints("no tests found");
    }
}

#[test]
fn tests_are_found_under_any_yaml_name_and_paths_start_at_their_file() {
    let folder = Folder::default();
    let (first, second) = (trace_id(1), trace_id(2));
    let expect = format!("{{rules_version: mine, runs: [{{trace_id: '{second}'}}, {{trace_id: '{first}'}}]}}");
    folder
        .write("x/tests/runs.yml", format!("rules: ../r.yaml\ntests: [{{trace: [../1, ../2], expect: {expect}}}]"))
        .write("x/r.yaml", "version: mine")
        .write("x/1", lines(agent_run(1).map(|span| span.during(5, 6))))
        .write("x/2", lines(agent_run(2)))
        .write("x/other.yaml", "tests: [of another tool]")
        .write(".hidden/b.test.yaml", "not: a test");
    folder.run("test").exits(0).prints("1 passed");
    assert_eq!(folder.files("").len(), 6, "nothing is stored");
    folder.write("new.yaml", "version: new").run("test --rules new.yaml").exits(1).prints("\"new\"");
}

#[test]
fn a_bad_test_is_marked_in_its_file_and_the_rest_still_run() {
    let spans = "spans: [{name: llm.call}]";
    let faults = [
        (format!("{spans}, expect: {{outcom: failed}}"), "did you mean `outcome`?"),
        (format!("{spans}, expect: {{turns: {{below: 3}}}}"), "min, max, contains"),
        (format!("{spans}, expect: {{anomalies: {{contains: []}}}}"), "a list of at least one"),
        (format!("{spans}, expects: {{turns: 1}}"), "unknown field `expects`"),
        (format!("{spans}, rules: gone.yaml, expect: {{turns: 1}}"), "cannot read gone.yaml"),
        (format!("{spans}, rules: {{payload: {{}}}}, expect: {{turns: 1}}"), "payloads"),
        (format!("{spans}, trace: a.jsonl"), "exactly one input"),
        (format!("{spans}, date: tomorrow"), "expected a date"),
        ("trace: gone.jsonl".to_owned(), "cannot read gone.jsonl"),
        ("spans: [{name: a, duration: 5}]".to_owned(), "a number and a unit"),
        (
            "spans: [{name: a, repeat: 4000000000, children: [{name: b, repeat: 4000000000}]}]".to_owned(),
            "200000 spans",
        ),
    ];
    let tests: String = faults.iter().map(|(test, _)| format!("  - {{{test}}}\n")).collect();
    let ran = run(&format!("tests:\n{tests}  - expect: {{turns: 1}}{SPANS}"), "--format json").exits(2);
    let results = ran.json();
    for (index, (_, told)) in faults.iter().enumerate() {
        let message = results["tests"][index]["message"].as_str().unwrap();
        assert!(message.contains(told) && message.contains(&format!("a.test.yaml:{}:", index + 2)), "{message}");
        assert!(ran.stderr.contains(message));
    }
    assert_eq!(results["passed"], 1);
}

#[test]
fn junit_has_each_result_and_only_text() {
    let named = file_of(&["{turns: 1}", "{turns: 2}\n    name: \"<b>&\\e[2J\\uffff\"", "{turn: 1}"]);
    let folder = Folder::default();
    let ran = folder.write("a.test.yaml", &named).run("test --junit out.xml").exits(2);
    let xml = folder.read("out.xml");
    for part in [
        r#"<testsuite name="a.test.yaml" tests="3" disabled="0" errors="1" failures="1""#,
        r#"<failure message="turns: expected 2, actual 1">"#,
        "name=\"&lt;b&gt;&amp;\\u{1b}[2J\u{fffd}\"",
    ] {
        assert!(xml.contains(part), "no {part} in {xml}");
    }
    assert!(!ran.stdout.contains('\x1b'));

    folder.run("test --junit a.test.yaml").exits(2).says("it is also an input");
    assert_eq!(folder.read("a.test.yaml"), named);
}

#[test]
fn a_broken_test_file_of_another_name_is_not_passed_over() {
    for broken in [file_of(&["{turns: 1"]), file_of(&["{turns: 1}"]).replace("expect", "expects")] {
        let folder = Folder::default();
        folder
            .write("a.test.yaml", file_of(&["{turns: 1}"]))
            .write("b.yaml", broken)
            .run("test")
            .exits(2)
            .says("b.yaml");
    }
}

#[test]
fn an_anomalys_own_flag_and_a_counter_at_zero_can_be_expected() {
    run(&file_of(&["{agent.run.anomaly.tool_error: true}", "{counters: {anomalies.loop: 0}}"]), "").exits(0);
    run(&file_of(&["{anomaly.loop: true}"]), "").exits(1);
    run(&file_of(&["{counters: {anomalies.tool_error: 0}}"]), "").exits(1);
}
