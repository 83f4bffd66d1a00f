//! A fault is shown with its line, the marked text and a suggestion.

use serde_json::json;

use super::check;
use crate::support::Folder;

/// The first fault marks this text on this line, and its help holds these words.
#[track_caller]
fn assert_marks(rules: &str, line: usize, marked: &str, help: &str) {
    let ran = check(rules).exits(2).says(&format!("--> rules.yaml:{line}:"));
    let shown: Vec<_> = ran.stderr.lines().collect();
    let under = shown.iter().position(|row| row.trim_end().ends_with('^')).unwrap();
    let pairs = shown[under - 1].chars().zip(shown[under].chars());
    let above_marks: String = pairs.filter(|&(_, mark)| mark == '^').map(|(character, _)| character).collect();
    assert_eq!(above_marks, marked, "{}", ran.stderr);
    assert!(shown.iter().any(|row| row.contains("= help: ") && row.contains(help)), "{}", ran.stderr);
    assert_eq!(ran.stdout, "");
}

fn with_condition(when: &str) -> String {
    format!("anomalies:\n  custom:\n    - name: ours\n      when: {when}\n")
}

#[test]
fn a_misspelt_key() {
    let expected = "\
error: unknown key `keep_percnt`
 --> rules.yaml:2:3
  |
2 |   keep_percnt: 10
  |   ^^^^^^^^^^^
  |
  = help: did you mean `keep_percent`?
";
    assert_eq!(check("payloads:\n  keep_percnt: 10\n").exits(2).stderr, expected);
}

#[test]
fn a_bad_value() {
    assert_marks("payloads:\n  on_store_error: retyr", 2, "retyr", "`retry`");
    assert_marks("payloads:\n  keep_percent: 10%", 2, "10%", "no sign");
    assert_marks("# é\npayloads: {keep_percent: 101}", 2, "101", "a tenth");
    assert_marks("runs: {settle: 10}", 1, "10", "`10s`");
    assert_marks("hooks:\n  - extract_payloads\n  - tag_anomaly", 3, "tag_anomaly", "`tag_anomalies`");
}

#[test]
fn a_bad_condition_is_marked_within_its_quotes_and_lines() {
    assert_marks(&with_condition("run.turn > 3"), 4, "turn", "`turns`");
    assert_marks(&with_condition(r#"'"é''s" in run.tool_seqence'"#), 4, "tool_seqence", "`tool_sequence`");
    assert_marks(&with_condition(r#""run.outcome == \"faild\"""#), 4, "faild", "`failed`");
    assert_marks(&with_condition(">\n        run.turns > 3 &&\n        run.cost_us > 5.0"), 6, "cost_us", "`cost_usd`");
    check(with_condition("run.turns >")).exits(2).says("does not parse").says("rules.yaml:4:");
}

#[test]
fn yaml_as_people_type_it() {
    assert_marks(&with_condition(r#""ask" in run.tool_sequence"#), 4, "i", "single quotes");
    assert_marks(&with_condition("!run.cost_complete"), 4, "!", "single quotes");
    assert_marks("payloads:\n  always_move: [*.content]", 2, "*", "needs quotes");
    assert_marks("payloads:\n  min_bytes:0", 2, "min_bytes:0", "a space after the colon");
    assert_marks("payloads: {}\nruns: {}\npayloads: {}", 3, "payloads", "on line 1");
    assert_marks("version: “a”", 1, "“", "a straight one");
    assert_marks("version: a\n---\nversion: b", 3, "version: b", "remove the `---`");
    check("payloads:\n\tmin_bytes: 0").exits(2).says("indented with a tab").says("rules.yaml:2:1");
}

#[test]
fn text_from_the_file_cannot_steer_the_terminal() {
    let ran = check("\"\\e[2J\\u202e\": 1").exits(2).says("unknown key");
    assert!(!ran.stderr.contains(['\x1b', '\u{202e}']));
}

#[test]
fn json_lists_every_file_and_every_fault_in_order() {
    let folder = Folder::default();
    folder.write("good.yaml", "version: 7").write("bad.yaml", "runs: {setle: 1s}\npayloads: {min_byte: 1}");
    let report = folder.run("check good.yaml bad.yaml gone.yaml --format json").exits(2).says("`settle`").json();
    let [good, bad, gone] = &report["files"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!([&report["ok"], &good["ok"], &bad["ok"], &gone["ok"]], [false, true, false, false]);
    assert_eq!(good["rules_version"], "7");
    assert_eq!(
        bad["problems"][0],
        json!({
            "line": 1, "column": 8, "path": ["runs", "setle"],
            "message": "unknown key `setle`", "suggestion": "did you mean `settle`?",
        })
    );
    assert_eq!(bad["problems"][1]["line"], 2);
}
