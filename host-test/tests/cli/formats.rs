//! What each release stored still opens whole. The core's tests open the snapshots.

use std::fs;

use serde_json::Value;

use crate::support::{Folder, attributes, repository, spans_in};

/// Runs `test` with a function from a file's name to its path, for each saved format.
fn for_each_format(test: impl Fn(&dyn Fn(&str) -> String)) {
    let folders: Vec<_> = fs::read_dir(repository("testdata/formats")).unwrap().flatten().collect();
    assert!(!folders.is_empty());
    folders.iter().for_each(|folder| test(&|name| folder.path().join(name).display().to_string()));
}

#[test]
fn saved_rules_pass_their_saved_tests() {
    for_each_format(|saved| _ = Folder::default().run_with(&["test", &saved("rules.test.yaml")]).exits(0));
}

#[test]
fn saved_payloads_restore_the_spans_that_were_sent() {
    for_each_format(|saved| {
        let arguments = ["restore", &saved("spans.jsonl"), "--store", &saved("store"), "--out", "-"];
        let restored = Folder::default().run_with(&arguments).exits(0).stdout;
        let comparable = |lines: &str| {
            let parts = |span: &Value| [attributes(span), span["status"].clone(), span["events"][0]["name"].clone()];
            spans_in(lines).iter().map(parts).collect::<Vec<_>>()
        };
        assert_eq!(comparable(&restored), comparable(&fs::read_to_string(saved("sent.jsonl")).unwrap()));
    });
}

#[test]
fn the_same_trace_still_gives_every_saved_object_attribute_and_field() {
    for_each_format(|saved| {
        let folder = Folder::default();
        let (sent, rules) = (saved("sent.jsonl"), saved("rules.yaml"));
        folder.run_with(&["replay", &sent, "--rules", &rules, "--store", "store", "--out", "spans.jsonl"]).exits(0);
        let read = |root: &dyn Fn(&str) -> String| {
            let spans = spans_in(&fs::read_to_string(root("spans.jsonl")).unwrap());
            let segment = attributes(spans.last().unwrap())["agent.run.segment"].as_str().unwrap().to_owned();
            let mut found = serde_json::json!({ "spans": spans.iter().map(attributes).collect::<Value>() });
            let files = walkdir::WalkDir::new(root("store")).into_iter().flatten().filter(|file| file.path().is_file());
            for file in files {
                let key = file.path().strip_prefix(root("store")).unwrap().display().to_string();
                let body = fs::read_to_string(file.path()).unwrap();
                found[&key] = if key.starts_with("runs/") { serde_json::from_str(&body).unwrap() } else { body.into() };
            }
            serde_json::from_str::<Value>(&found.to_string().replace(&segment, "SEGMENT")).unwrap()
        };
        assert_within(&read(saved), &read(&|name| folder.path(name).display().to_string()), "");
    });
}

/// Keys may be added, and the stamps that name a build may change.
fn assert_within(saved: &Value, now: &Value, key: &str) {
    match saved {
        _ if ["rules_hash", "prices_version", "plugin_version"].iter().any(|stamp| key.ends_with(stamp)) => {
            assert!(now.is_string(), "{key}");
        }
        Value::Object(fields) => fields.iter().for_each(|(key, value)| assert_within(value, &now[key], key)),
        Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| assert_within(item, &now[at], key)),
        _ => assert_eq!(saved, now, "{key}"),
    }
}
