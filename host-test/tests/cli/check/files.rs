//! A rules file means the same however it was saved.

use runfold::rules_file::{Document, RulesFile};
use serde::Deserialize;
use serde_json::{Value, json};

use super::check;
use crate::support::Folder;

const CLEAN: &str = "\
version: café
anomalies:
  max_turns: 9 # 9–10
  custom:
    - name: long
      when: |
        run.turns > 3
        && run.tool_calls > 1
";

fn json_of(yaml: &str) -> Value {
    let folder = Folder::default();
    serde_json::from_str(RulesFile::load(&folder.write("r", yaml).path("r")).unwrap().json()).unwrap()
}

#[test]
fn encodings_and_layouts_give_the_same_rules() {
    let expected = check(CLEAN).exits(0).prints("rules.yaml: ok, version café, hash ").stdout;
    let windows = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    for saved in [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.replace(": 9 ", ":\t9\t").into(),
        format!("# Ours\n---\n{CLEAN}---\n").into(),
        [b"# caf\xe9, in Latin-1\n", CLEAN.as_bytes()].concat(),
        format!("{:#}", json_of(CLEAN)).replace("  ", "\t").into(),
    ] {
        assert_eq!(check(saved).exits(0).stdout, expected);
    }
}

#[test]
fn a_file_with_nothing_in_it_is_the_defaults() {
    let expected = check("{}").exits(0).stdout;
    for empty in ["", "\u{feff}", "# Nothing yet.\n", "---\n", "payloads:\n  # min_bytes: 0\n"] {
        assert_eq!(check(empty).exits(0).stdout, expected);
    }
}

#[test]
fn names_stay_as_typed_and_numbers_are_numbers() {
    for typed in ["1.10", "2026-01-05", "7", "007", "1e3", "no", "off", "true"] {
        check(format!("version: {typed}")).exits(0).prints(&format!("version {typed},"));
    }
    assert_eq!(
        json_of("a: [1.10, .5, -3, 1e-3, True, ~, no, off, 007, nan, '1', !!str 2, 123456789012345678901234]\n4.0: x"),
        json!({"a": [1.1, 0.5, -3, 0.001, true, null, "no", "off", "007", "nan", "1", "2", "123456789012345678901234"], "4.0": "x"})
    );
}

#[test]
fn own_keys_win_over_merged_ones_and_earlier_maps_over_later() {
    let rules = json_of("a: &a {in: 1, out: 2}\nb: &b {out: 3, cached: 4}\nc: {in: 5, <<: [*a, *b]}\nd: *b");
    assert_eq!((&rules["c"], &rules["d"]), (&json!({"in": 5, "out": 2, "cached": 4}), &rules["b"]));
}

#[test]
fn a_price_table_is_read_from_beside_the_rules() {
    let folder = Folder::default();
    folder.write("team/rules.yaml", "prices: {table: data/p.json}").write("team/data/p.json", "\u{feff}[1.10]\r\n");
    let rules = RulesFile::load(&folder.path("team/rules.yaml")).unwrap();
    assert_eq!(rules.json(), r#"{"prices":{"table":[1.10]}}"#);
    assert_eq!(rules.files(), ["team/rules.yaml", "team/data/p.json"].map(|name| folder.path(name)));

    folder.run("check team/rules.yaml").exits(2).says("team/rules.yaml:1:17");
    folder.write("team/data/p.json", "[1,").run("check team/rules.yaml").exits(2).says("team/data/p.json is not JSON");
    check("prices: {table: gone.json}").exits(2).says("cannot read the price table gone.json");
}

#[test]
fn endless_files_are_refused() {
    let levels = (1..30).map(|level| format!("k{level}: &k{level} [{}]\n", format!("*k{},", level - 1).repeat(9)));
    check(format!("k0: &k0 x\n{}", levels.collect::<String>())).exits(2).says("with its aliases written out");
    let chain = (1..99).map(|level| format!("k{level}: &k{level} [*k{}]\n", level - 1));
    check(format!("k0: &k0 x\n{}", chain.collect::<String>())).exits(2).says("the limit of 64 levels");
    check("a: &a [*a]").exits(2).says("the alias lies in its anchor");
    check("[".repeat(100_000)).exits(2).says("rules.yaml:1:");
    check("#".repeat(9 << 20)).exits(2).says("rules.yaml: it is over the limit of 8 MiB");
}

#[test]
fn a_part_of_another_file_is_read_the_same_way() {
    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Case {
        name: String,
    }
    let folder = Folder::default();
    let document = Document::load(&folder.write("t", "- name: 1.10\n- rules: {version: 2.0}\n").path("t")).unwrap();
    assert_eq!(document.at(&["0"]).unwrap().deserialize::<Case>().unwrap().name, "1.10");
    assert_eq!(RulesFile::from_document(document.at(&["1", "rules"]).unwrap()).unwrap().json(), r#"{"version":"2.0"}"#);
    let message = document.deserialize::<Vec<Case>>().unwrap_err().to_string();
    assert!(message.starts_with("error: unknown field `rules`, expected `name`\n"), "{message}");
    assert!(message.ends_with("2 | - rules: {version: 2.0}\n  |   ^^^^^"), "{message}");
}
