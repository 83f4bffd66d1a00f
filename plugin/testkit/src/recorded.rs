//! The traces in `testdata/`, with the values expected of each.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{Span, spans_of};

pub struct Recorded {
    pub path: PathBuf,
    /// An entry of the folder's `expected.json`, which `testdata/README.md` describes.
    pub expected: Value,
}

/// A path in `testdata/`.
pub fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(path)
}

/// Every entry of a folder. A trace file that none names is an error.
pub fn all(folder: &str) -> Vec<Recorded> {
    let folder = testdata(folder);
    let index = fs::read(folder.join("expected.json")).expect("the folder has an index");
    let entries: Vec<Value> = serde_json::from_slice(&index).expect("the index is a list");
    let locate = |expected: Value| Recorded { path: folder.join(expected["file"].as_str().unwrap_or("")), expected };
    let recorded: Vec<_> = entries.into_iter().map(locate).collect();
    for path in fs::read_dir(&folder).expect("the folder exists").flatten().map(|entry| entry.path()) {
        let is_trace = path.extension().is_some_and(|extension| extension == "jsonl");
        assert!(!is_trace || recorded.iter().any(|entry| entry.path == path), "nothing tests {}", path.display());
    }
    recorded
}

impl Recorded {
    /// The file's requests, in protobuf.
    pub fn batches(&self) -> Vec<Vec<u8>> {
        let text = fs::read_to_string(&self.path).expect("the trace exists");
        text.lines().map(|line| runfold_otlp_json::to_protobuf(line.as_bytes()).expect("a request")).collect()
    }

    pub fn spans(&self) -> Vec<Span> {
        self.batches().iter().flat_map(|batch| spans_of(batch)).collect()
    }

    /// Checks the latest totals among `spans`, and returns the span that has them.
    pub fn assert_totals<'a>(&self, spans: &'a [Span]) -> &'a Span {
        let carriers = spans.iter().filter(|span| span.trace_id() == self.expected["trace_id"]);
        let totals = carriers.max_by_key(|span| span.run("revision").as_u64()).expect("the trace came out");
        assert_run(totals, &self.expected["run"], &self.path.display().to_string());
        for name in self.expected["flagged"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            assert_eq!(totals.run(&format!("anomaly.{name}")), true, "{name} in {}", self.path.display());
        }
        totals
    }
}

/// Compares `agent.run.*` with an object of expected values: anomalies as a set, dollars to 1e-9.
#[track_caller]
pub fn assert_run(totals: &Span, expected: &Value, context: &str) {
    for (key, expected) in expected.as_object().into_iter().flatten() {
        let (mut expected, actual) = (expected.clone(), totals.run(key));
        if let ("anomalies", Some(names)) = (key.as_str(), expected.as_array_mut()) {
            names.sort_by_key(Value::to_string);
        }
        let is_near =
            actual.is_f64() && expected.as_f64().zip(actual.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-9);
        assert!(is_near || expected == actual, "{context}: agent.run.{key} is {actual}, expected {expected}");
    }
}
