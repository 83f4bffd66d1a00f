use std::path::Path;

use runfold_core::{Engine, Host, Problem, Rules};
use serde_json::{Value, json};

fn problems(rules: Value) -> Vec<Problem> {
    Engine::new(Host::default()).configure(&rules.to_string()).unwrap_err()
}

#[test]
fn a_fault_has_its_path_and_a_suggestion() {
    for (rules, path, says) in [
        (json!({"payloads": {"keep_precent": 10}}), "payloads.keep_precent", "`keep_percent`"),
        (json!({"payloads": {"keep_percent": 110}}), "payloads.keep_percent", "0 to 100"),
        (json!({"payloads": {"on_store_error": "hash-only"}}), "payloads.on_store_error", "`hash_only`"),
        (json!({"payloads": {"base_url": "https://me:pw@host"}}), "payloads.base_url", "credentials"),
        (json!({"keep_percent": 10}), "keep_percent", "under `payloads:`"),
        (json!({"payloads": {"anomalies": {}}}), "payloads.anomalies", "top level"),
        (json!({"outcomes": [{"outcome": "failed"}]}), "outcomes.0", "missing key `when`"),
        (json!({"runs": {"settle": 10}}), "runs.settle", "`10s`"),
        (json!({"hooks": "tag_anomalies"}), "hooks", "a list"),
        (json!({"anomalies": {"loop_repeats": 1}}), "anomalies.loop_repeats", "2 or more"),
        (json!({"anomalies": {"custom": [{"name": "loop", "when": "true"}]}}), "anomalies.custom.0.name", "built-in"),
    ] {
        let problem = &problems(rules)[0];
        assert_eq!(problem.path.join("."), path);
        assert!(problem.to_string().contains(says) && problem.suggestion.is_some(), "{problem}");
    }
}

#[test]
fn a_condition_is_checked_when_it_loads_even_in_a_branch_not_taken() {
    for (when, marked, says) in [
        ("false && run.trns > 3", Some("trns"), "`turns`"),
        ("run.tokens.input > 3", Some("input"), "`in`"),
        ("turns > 3", Some("turns"), "`run.turns`"),
        ("run.outcome == 'faild'", Some("faild"), "`failed`"),
        ("run.tenant.startWith('a')", Some("startWith"), "`startsWith`"),
        ("run.tool_sequence.contains('a')", Some("contains"), "in run.tool_sequence"),
        ("run.tool_path.matches('(')", Some("matches"), "bad pattern: unclosed group"),
        ("run.turns", None, "not true or false"),
        ("run.turns == '3'", None, "never equal"),
        ("run.turns = 3", None, "does not parse"),
        (&"(".repeat(2000), None, "does not parse"),
        (&format!("{}1 > 0", "1+".repeat(2000)), None, "limit"),
    ] {
        let problem = &problems(json!({"outcomes": [{"outcome": "failed", "when": when}]}))[0];
        assert_eq!(problem.path, ["outcomes", "0", "when"]);
        assert!(problem.to_string().contains(says), "{problem}");
        assert!(marked.is_none() || problem.within.clone().map(|range| &when[range]) == marked, "{problem:?}");
    }
}

#[test]
fn a_long_list_of_alternatives_is_not_too_deep() {
    let when = (0..150).map(|tenant| format!("run.tenant == 't{tenant}'")).collect::<Vec<_>>().join(" || ");
    let rules = json!({"outcomes": [{"outcome": "failed", "when": when}]});
    assert_eq!(Engine::new(Host::default()).configure(&rules.to_string()).err(), None);
}

#[test]
fn several_faults_are_reported_together() {
    assert_eq!(problems(json!({"payload": {}, "runs": {"setle": "1s"}, "limits": {"open_runs": 0}})).len(), 3);
}

#[test]
fn the_hash_follows_what_the_rules_mean() {
    let hash = |rules: &str| Engine::new(Host::default()).configure(rules).unwrap().hash;
    assert_eq!(hash("null"), hash(r#"{"runs": {"idle": "900s"}, "anomalies": null}"#));
    assert_ne!(hash("{}"), hash(r#"{"runs": {"idle": "901s"}}"#));
}

/// `UPDATE_SCHEMA=1 cargo test schema` writes it anew.
#[test]
fn the_schema_is_that_of_the_types() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("rules.schema.json");
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    let schema = format!("{}\n", serde_json::to_string_pretty(&generator.into_root_schema_for::<Rules>()).unwrap());
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(&path, &schema).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == schema, "run `UPDATE_SCHEMA=1 cargo test schema`");
}
