//! The recorded traces, and the main job, through the command and the built component.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{Folder, Span, agent_run, attributes, repository, request, spans_in, totals, trace_id};

#[test]
fn recorded_traces_give_their_expected_values() {
    for data in ["testdata/cases", "testdata/captures"].map(repository) {
        let entries: Vec<Value> = serde_json::from_slice(&fs::read(data.join("expected.json")).unwrap()).unwrap();
        for entry in entries {
            let path = |key: &str| Some(data.join(entry[key].as_str()?).display().to_string());
            let (folder, trace, rules) = (Folder::default(), path("file").unwrap(), path("rules"));
            let mut arguments = vec!["replay", &trace, "--store", "store", "--out", "out.jsonl"];
            arguments.extend(rules.iter().flat_map(|rules| ["--rules", rules]));
            folder.run_with(&arguments).exits(0);

            let totals = totals(&spans_in(&folder.read("out.jsonl")), entry["trace_id"].as_str().unwrap());
            for (key, expected) in entry["run"].as_object().into_iter().flatten() {
                let (mut expected, actual) = (expected.clone(), &totals[format!("agent.run.{key}")]);
                if let ("anomalies", Some(names)) = (key.as_str(), expected.as_array_mut()) {
                    names.sort_by_key(Value::to_string);
                }
                let is_near = expected.as_f64().zip(actual.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-9);
                assert!(is_near || expected == *actual, "{trace}: {key} is {actual}, expected {expected}");
            }
        }
    }
}

#[test]
fn a_tenth_of_normal_runs_and_every_anomalous_run_keep_their_payloads() {
    let run = |trace| {
        let failure = (trace >= 1000).then(|| Span::tool_call(trace, 4, "refund").failed());
        request(failure.into_iter().chain(agent_run(trace)))
    };
    let folder = Folder::default();
    folder
        .write("in.jsonl", (0..1100).map(run).collect::<String>())
        .write("rules.yaml", "payloads: {keep_percent: 10}");
    folder.run("replay in.jsonl --rules rules.yaml --store store --out out.jsonl").exits(0);

    let spans = spans_in(&folder.read("out.jsonl"));
    assert_eq!(spans.len(), 1100 * 3 + 100);
    let stored: BTreeSet<_> =
        folder.files("store/payloads").iter().map(|file| file.split('/').nth(3).unwrap().to_owned()).collect();
    let said_kept = spans.iter().filter(|span| attributes(span)["agent.run.payloads_kept"] == true);
    assert_eq!(said_kept.map(|span| span["traceId"].as_str().unwrap().to_owned()).collect::<BTreeSet<_>>(), stored);
    assert!((1000..1100).all(|trace| stored.contains(&trace_id(trace))));
    assert!((70..=130).contains(&(stored.len() - 100)), "{} normal runs were kept", stored.len() - 100);
}
