//! Totals depend on the set of spans alone.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use serde_json::json;

use crate::recorded::{self, assert_run};
use crate::{Plugin, SimulatedHost, Span, Store, batch, generate};

/// Any order, batching and resending of three runs, with aborts and snapshots at any point.
pub fn order_does_not_matter<P: Plugin>(seed: u64) {
    let rng = &mut SmallRng::seed_from_u64(seed);
    let runs: Vec<_> = (1..=3).map(|trace| generate::run(rng, trace, 0.1)).collect();
    let spans: Vec<_> = runs.iter().flat_map(|run| run.spans.clone()).collect();
    let mut host = SimulatedHost::<P>::on(Store::default(), &generate::rules());
    send_roughly(rng, &mut host, &spans);
    let revisions = host.finish().revisions();
    for run in &runs {
        let latest = revisions.iter().rfind(|span| span.trace_id() == run.spans[0].trace_id());
        assert_run(latest.expect("the run has totals"), &run.truth, &format!("seed {seed}"));
    }
}

/// The same for the recorded traces that need no rules.
pub fn recorded_order_does_not_matter<P: Plugin>(seed: u64) {
    let rng = &mut SmallRng::seed_from_u64(seed);
    let all = ["cases", "captures"].into_iter().flat_map(recorded::all);
    for entry in all.filter(|entry| entry.expected["rules"].is_null()) {
        let mut host = SimulatedHost::<P>::on(Store::default(), &json!({}));
        send_roughly(rng, &mut host, &entry.spans());
        entry.assert_totals(&host.finish().spans());
    }
}

fn send_roughly<P: Plugin>(rng: &mut SmallRng, host: &mut SimulatedHost<P>, spans: &[Span]) {
    for spans in generate::scramble(rng, spans) {
        if rng.random_bool(0.2) {
            let open = host.prepare(batch(&spans)).expect("the batch is sound");
            // Otherwise the ticket is still open in the snapshot, or for good.
            match rng.random() {
                true => host.abort(open),
                false => _ = host.swap(),
            }
        }
        host.send(&spans);
        if rng.random_bool(0.1) {
            host.swap();
        }
    }
}

/// Spans come at any time: while the root settles, after it left, after idle and after grace.
pub fn cost_deltas_add_up<P: Plugin>(seed: u64) {
    let rng = &mut SmallRng::seed_from_u64(seed);
    let run = generate::run(rng, 1, 0.05);
    let mut rules = generate::rules();
    rules["runs"] = json!({"settle": "2s", "idle": "5s", "grace": "5s"});
    rules["payloads"] = json!({"keep_percent": 0});
    let mut host = SimulatedHost::<P>::on(Store::default(), &rules);
    for spans in generate::scramble(rng, &run.spans) {
        host.send(&spans).wait([0, 1, 3, 6, 20][rng.random_range(0..5)]);
        if rng.random_bool(0.1) {
            host.drain().swap();
        }
    }
    let revisions = host.finish().revisions();
    let context = format!("seed {seed}");
    let mut sum = 0.0;
    for (revision, span) in revisions.iter().enumerate() {
        sum += span.run("cost_delta_usd").as_f64().expect("each revision has a delta");
        assert_run(span, &json!({"revision": revision, "cost_usd": sum}), &context);
    }
    assert_run(&host.totals(), &run.truth, &context);
}
