use runfold_core::Engine;
use runfold_testkit::properties;

#[test]
fn order_batching_resends_and_snapshots_do_not_change_totals() {
    (0..300).for_each(properties::order_does_not_matter::<Engine>);
    (0..5).for_each(properties::recorded_order_does_not_matter::<Engine>);
}

#[test]
fn cost_deltas_add_up_however_late_spans_come() {
    (0..300).for_each(properties::cost_deltas_add_up::<Engine>);
}

#[test]
fn every_span_comes_out() {
    (0..100).for_each(properties::every_span_comes_out::<Engine>);
}

#[test]
fn other_traffic_comes_out_byte_for_byte() {
    (0..100).for_each(properties::other_traffic_is_untouched::<Engine>);
}

#[test]
fn nothing_kept_is_lost_under_any_trouble() {
    let deleted: usize = (0..400).map(properties::nothing_kept_is_lost::<Engine>).sum();
    assert!(deleted > 200, "only {deleted} deletions were put to the test");
}
