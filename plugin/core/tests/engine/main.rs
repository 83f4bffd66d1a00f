//! The core through its interface, on a simulated host.

mod anomalies;
mod bounds;
mod counting;
mod outcomes;
mod payloads;
mod properties;
mod recorded;
mod retention;
mod rules;
mod snapshots;
mod tags;
mod waiting;

use runfold_testkit::recorded::assert_run;
use runfold_testkit::{SimulatedHost, Span};
use serde_json::{Value, json};

/// A host that has had these spans in one batch, and all the time it needs.
fn replayed(rules: Value, spans: &[Span]) -> SimulatedHost {
    let mut host = SimulatedHost::new(rules);
    host.send(spans).finish();
    host
}

/// Under the default rules, the run has these values, whichever end its spans come from.
#[track_caller]
fn expect(spans: &[Span], expected: Value) {
    expect_under(json!({}), spans, expected);
}

#[track_caller]
fn expect_under(rules: Value, spans: &[Span], expected: Value) {
    assert_run(&replayed(rules.clone(), spans).totals(), &expected, "in one batch");
    let mut host = SimulatedHost::new(rules);
    spans.iter().rev().for_each(|span| _ = host.send([span]));
    assert_run(&host.finish().totals(), &expected, "backwards");
}
