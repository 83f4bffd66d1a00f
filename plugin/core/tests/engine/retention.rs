use runfold_testkit::{SimulatedHost, Span, Store, batch};
use serde_json::{Value, json};

fn rules() -> Value {
    json!({"payloads": {"keep_percent": 0}, "runs": {"settle": "1s", "idle": "20s", "grace": "40s"}})
}

fn normal_run() -> [Span; 2] {
    [Span::model(2).with_prompt(), Span::root()]
}

fn failure() -> Span {
    Span::tool(3, "refund").with_prompt().failed()
}

fn payloads(host: &SimulatedHost) -> usize {
    host.store.keys("payloads/").len()
}

#[test]
fn a_normal_runs_payloads_go_after_grace_and_its_record_and_hashes_stay() {
    let mut host = SimulatedHost::new(rules());
    assert_eq!(payloads(host.send(&normal_run()).wait(40)), 1);
    assert_eq!(payloads(host.wait(10)), 0);
    assert_eq!(host.totals().run("payloads_kept"), false);
    assert_eq!(host.span(2).get("gen_ai.input.messages.size"), 2000);
    let key =
        format!("runs/2026-03-01/{}-{}.json", failure().trace_id(), host.totals().run("segment").as_str().unwrap());
    assert_eq!(serde_json::from_slice::<Value>(&host.store.get(&key).unwrap()).unwrap(), host.records[0]);
}

#[test]
fn instances_agree_on_the_share_and_a_larger_share_keeps_a_superset() {
    let kept = |percent: u32| {
        let mut host = SimulatedHost::new(json!({"payloads": {"keep_percent": percent}}));
        (1..=1000).for_each(|trace| _ = host.send(&normal_run().map(|span| span.in_trace(trace))));
        host.finish().store.keys("payloads/").iter().map(|key| key.split('/').nth(2).unwrap().to_owned()).collect()
    };
    let [ten, ten_again, fifty]: [Vec<_>; 3] = [10, 10, 50].map(kept);
    assert!((70..130).contains(&ten.len()) && (450..550).contains(&fifty.len()), "{} {}", ten.len(), fifty.len());
    assert!(ten == ten_again && ten.iter().all(|trace| fifty.contains(trace)));
}

#[test]
fn every_doubt_keeps() {
    let doubts: [fn(&mut SimulatedHost); 5] = [
        |host| _ = host.send(&[Span::model(4).under(77)]),
        |host| _ = host.wait(39).send(&[failure()]),
        |host| {
            let open = host.prepare(batch(&[failure()])).unwrap();
            host.abort(open);
        },
        |host| {
            host.store.set_down(true);
            host.send(&[Span::model(4).with_prompt()]).store.set_down(false);
        },
        |host| host.wait(5).configure(&json!({})),
    ];
    for (index, doubt) in doubts.into_iter().enumerate() {
        let mut host = SimulatedHost::new(rules());
        doubt(host.send(&normal_run()));
        assert!(host.wait(2000).deletions.is_empty(), "doubt {index}");
        assert_eq!(host.totals().run("payloads_kept"), true, "doubt {index}");
    }
}

#[test]
fn nothing_is_deleted_while_a_ticket_is_open() {
    let mut host = SimulatedHost::new(rules());
    let open = host.send(&normal_run()).prepare(batch(&[Span::model(4).with_prompt()])).unwrap();
    assert!(host.wait(2000).deletions.is_empty());
    host.commit(open).unwrap();
    assert_eq!(payloads(host.wait(39)), 2);
    assert_eq!(payloads(host.wait(20)), 0);
}

#[test]
fn a_lower_share_does_not_take_back_what_the_root_said() {
    let mut host = SimulatedHost::new(json!({}));
    host.send(&normal_run()).wait(10).configure(&rules());
    assert_eq!(payloads(host.send(&[Span::model(4)]).finish()), 1);
}

#[test]
fn an_anomaly_at_another_instance_keeps_this_half_too() {
    let store = Store::default();
    let [mut here, mut there]: [SimulatedHost; 2] = [(); 2].map(|()| SimulatedHost::on(store.clone(), &rules()));
    here.send(&normal_run());
    there.send(&[failure()]);
    assert_eq!(payloads(here.finish()), 2);
    assert_eq!(here.totals().run("payloads_kept"), true);
}

#[test]
fn another_instance_gets_time_to_write_its_mark_once_the_store_is_back() {
    let store = Store::default();
    let [mut here, mut there]: [SimulatedHost; 2] = [(); 2].map(|()| SimulatedHost::on(store.clone(), &rules()));
    here.send(&normal_run()).wait(40);
    store.set_down(true);
    there.send(&[failure()]);
    store.set_down(false);
    here.wait(2);
    there.wait(1);
    assert_eq!(payloads(here.finish()), 1);
}

#[test]
fn an_anomaly_after_grace_says_so_and_is_safe_from_a_slow_deletion() {
    let mut host = SimulatedHost::new(rules());
    host.deletes_slowly = true;
    let first = host.send(&normal_run()).wait(60).totals();
    let summary = host.send(&[failure()]).finish().totals();
    assert_eq!([summary.run("late_anomaly"), summary.run("payloads_kept")], [true, false]);
    assert_ne!(summary.run("segment"), first.run("segment"));
    assert_eq!(host.records[1]["first_segment"], first.run("segment"));
    assert!(host.store.get(&host.span(2).references()[0]).is_none());
    assert!(host.store.get(&host.span(3).references()[0]).is_some());
}

#[test]
fn store_work_that_failed_is_tried_again() {
    let mut host = SimulatedHost::new(rules());
    host.send(&normal_run()).store.set_down(true);
    host.send(&[failure().in_trace(2)]).wait(200).store.set_down(false);
    host.wait(100);
    assert_eq!(["payloads/", "keep/", "runs/"].map(|prefix| host.store.keys(prefix).len()), [0, 1, 2]);
}

#[test]
fn a_run_over_the_end_of_a_month_loses_both_folders() {
    let mut rules = rules();
    rules["anomalies"] = json!({"max_duration": "100d"});
    let mut host = SimulatedHost::new(rules);
    let april = 31 * 86_400;
    host.send(&[Span::model(4).during(april, april + 1).with_prompt()]).send(&normal_run());
    assert_eq!(host.store.keys("payloads/2026-04/").len(), 1);
    assert_eq!(payloads(host.finish()), 0);
}
