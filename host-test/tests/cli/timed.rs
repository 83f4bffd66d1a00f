//! `replay --timed`: settle, idle and grace act as they would live.

use serde_json::Value;

use crate::support::{Folder, Span, agent_run, find_span, lines, spans_in, totals, trace_id};

fn replay(folder: &Folder, flags: &str, spans: impl IntoIterator<Item = Span>) -> Vec<Value> {
    spans_in(&folder.pipe(&format!("replay --store s --out - {flags}"), lines(spans)).exits(0).stdout)
}

fn with_straggler(ends: u64) -> impl Iterator<Item = Span> {
    agent_run(1).into_iter().chain([Span::model_call(1, 4).during(ends - 1, ends)])
}

#[test]
fn a_straggler_within_settle_counts_on_the_root() {
    let spans = replay(&Folder::default(), "--timed", with_straggler(12));
    assert_eq!((spans.len(), &find_span(&spans, "run")["agent.run.turns"]), (4, &2.into()));
}

#[test]
fn a_straggler_after_settle_gets_a_summary_only_when_timed() {
    let folder = Folder::default();
    let spans = replay(&folder, "--timed", with_straggler(15));
    assert_eq!(find_span(&spans, "run")["agent.run.turns"], 1);
    assert_eq!(find_span(&spans, "agent.run.summary")["agent.run.turns"], 2);
    assert_eq!(replay(&folder, "", with_straggler(15)).len(), 4);

    let report = folder.pipe("replay --timed --format json", lines(with_straggler(15))).json();
    assert_eq!((&report["summary"]["runs"], &report["runs"][0]["run"]["turns"]), (&1.into(), &2.into()));
}

#[test]
fn a_run_that_falls_silent_is_incomplete_until_its_root_comes() {
    let spans = replay(&Folder::default(), "--timed", [Span::model_call(1, 2), Span::new(1, 1, "run").during(0, 1000)]);
    assert_eq!(find_span(&spans, "agent.run.summary")["agent.run.outcome"], "incomplete");
    assert_eq!(totals(&spans, &trace_id(1))["agent.run.outcome"], "completed");
}

#[test]
fn grace_runs_during_a_silence() {
    for (fails_at, payloads) in [(800, 1), (1000, 0)] {
        let folder = Folder::default();
        folder.write("r.yaml", "payloads: {keep_percent: 0}");
        let failure = Span::tool_call(1, 4, "pay").during(fails_at - 1, fails_at).failed();
        let spans = replay(&folder, "--timed --rules r.yaml", agent_run(1).into_iter().chain([failure]));
        assert_eq!(folder.files("s/payloads").len(), payloads);
        assert_eq!(find_span(&spans, "agent.run.summary")["agent.run.late_anomaly"] == true, payloads == 0);
    }
}

#[test]
fn input_out_of_order_is_pointed_out() {
    let input = lines([Span::new(9, 1, "GET /").during(5000, 5001)]) + &lines(agent_run(1));
    Folder::default()
        .pipe("replay --timed", input)
        .exits(0)
        .prints("completed")
        .says("3 requests came over a minute late");
}
