use serde_json::json;

use crate::support::{Folder, Span, agent_run, lines, request, trace_id};

const RULES: &str = "
outcomes: [{outcome: escalated, when: '\"ask_human\" in run.tool_sequence'}]
anomalies: {max_turns: 1}
prices: {models: {gpt-4o: {in: 10, out: 100}}}";

fn merged_run() -> [Span; 6] {
    [
        Span::new(1, 1, "run").during(0, 9).with("tenant", "acme"),
        Span::model_call(1, 2).during(0, 3),
        Span::model_call(1, 3).under(2).during(1, 2),
        Span::tool_call(1, 4, "ask_human").during(3, 5).failed(),
        Span::new(1, 5, "POST /tickets").under(4).during(4, 5),
        Span::new(1, 6, "llm.call").under(1).during(5, 9).with("model", "unheard-of").with("tokens.in", 7),
    ]
}

#[test]
fn it_draws_the_tree_the_merged_spans_and_the_rules() {
    let folder = Folder::default();
    let ran = folder.write("a", request(merged_run())).write("r.yaml", RULES).run("show a -r r.yaml").exits(0);
    let tree = "
SPAN                 KIND   START  TIME     IN  CACHED  OUT      COST
run                  root     0ms  9.0s
├─ llm.call          model    0ms  3.0s                                merged into call 1
│  └─ llm.call       model   1.0s  1.0s  1,000       0  100   $0.0200  call 1: gpt-4o, priced by the rules
├─ tool.call         tool    3.0s  2.0s                                tool 1: ask_human; error; ◀ tool_error
│  └─ POST /tickets          4.0s  1.0s
└─ llm.call          model   5.0s  4.0s      7       0    0  no price  call 2: unheard-of
";
    ran.prints(tree)
        .prints("Labels  tenant acme")
        .prints("Cost    ≥$0.0200")
        .prints("Outcome  escalated   outcomes[0]")
        .prints("Anomaly  many_turns  anomalies.max_turns  2 turns, over 1");
    assert_eq!(folder.files(""), ["a", "r.yaml"]);
}

#[test]
fn json_has_the_record_and_the_spans_whatever_their_order() {
    let folder = Folder::default();
    let shown = folder.write("a", request(merged_run())).run("show a --format json").exits(0).json();
    let run = &shown["runs"][0];
    assert_eq!(run["calls"][0]["span_ids"], json!(["0000000000000003", "0000000000000002"]));
    let places: Vec<_> = run["spans"].as_array().unwrap().iter().map(|it| json!([it["depth"], it["call"]])).collect();
    assert_eq!(json!(places), json!([[0, null], [1, 0], [2, 0], [1, null], [2, null], [1, 1]]));

    let resent = lines(merged_run().into_iter().rev().chain(merged_run()));
    assert_eq!(folder.pipe("show - --format json", resent).exits(0).json()["runs"][0]["spans"], run["spans"]);
}

#[test]
fn a_run_is_chosen_by_the_start_of_its_id() {
    let with_id = |id: &str| lines(agent_run(1)).replace(&trace_id(1), &format!("{id:0<32}"));
    let folder = Folder::default();
    folder.write("a", with_id("abc1") + &with_id("abc2"));
    assert_eq!(folder.run("show a").exits(0).stdout.matches("Outcome").count(), 2);
    assert!(!folder.run("show a AB-C2").exits(0).prints("abc2").stdout.contains("abc1"));
    folder.run("show a abc").exits(2).says("2 runs").says("abc1000");
    folder.run("show a def").exits(2).says("no run has a trace id that starts with def");
    folder.run("show a b.jsonl").exits(2).says("hex digits");
    folder.pipe("show", request([Span::new(1, 1, "GET /")])).exits(2).says("no agent runs in 1 span");
}

#[test]
fn spans_that_were_processed_earlier_show_their_own_figures() {
    let folder = Folder::default();
    folder.write("a", lines(merged_run())).write("r.yaml", RULES).run("replay a -r r.yaml --out folded").exits(0);
    let fresh = folder.run("show a -r r.yaml --format json").json();
    assert_eq!(folder.run("show folded --format json").exits(0).json()["runs"][0]["run"], fresh["runs"][0]["run"]);
    folder
        .run("show folded")
        .prints("$0.0200  call 1: gpt-4o")
        .prints("Outcome  escalated")
        .prints("processed earlier");
}

#[test]
fn every_span_of_a_broken_or_very_deep_tree_is_drawn_once() {
    let circle = [Span::tool_call(1, 2, "a").under(3), Span::tool_call(1, 3, "b").under(2), Span::model_call(1, 4)];
    let chain = (1..=5000).map(|id| Span::new(2, id, "agent.turn").under(id - 1));
    let ran = Folder::default().pipe("show", request(circle) + &request(chain)).exits(0).prints("(4999 deep)");
    let rows = |text: &str| ran.stdout.lines().filter(|line| line.contains(text) && line.contains("0ms  1.0s")).count();
    assert_eq!([rows("tool.call"), rows("llm.call"), rows("agent.turn")], [2, 1, 5000]);
    assert!(ran.stdout.lines().all(|line| line.chars().count() < 200));
}

#[test]
fn a_trace_with_a_short_id_has_its_spans() {
    let spans = request(agent_run(1)).replace(&trace_id(1), "00f067aa0ba902b7");
    for trace in ["", "000000000000000000f067", "00f067aa0ba902b7"] {
        Folder::default().pipe(&format!("show - {trace}"), spans.clone()).exits(0).prints("call 1: gpt-4o");
    }
}

#[test]
fn a_spans_text_stays_text() {
    let text = "\x1b]0;title\x07\u{9b}2J\u{202e}\r\nOutcome";
    let mut root = Span::new(1, 1, text).with("tenant", text);
    root.0["status"] = json!({ "code": 2, "message": text });
    let spans = request([root, Span::tool_call(1, 2, text).failed(), Span::model_call(1, 3).with("model", text)]);
    for format in ["table", "json"] {
        let ran = Folder::default().pipe(&format!("show --format {format}"), spans.clone()).exits(0).prints("title");
        assert!(!ran.stdout.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}', '\r']), "{:?}", ran.stdout);
        assert!(ran.stdout.matches("\nOutcome").count() <= 1);
    }
}
