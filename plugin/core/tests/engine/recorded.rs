//! Real frameworks against their provider's own log, and the mistakes of other products.

use runfold_testkit::{SimulatedHost, recorded};
use serde_json::json;

/// Entries with a rules file are replayed by the command's tests, since only a host reads YAML.
#[test]
fn recorded_traces_give_their_expected_values() {
    let all = ["cases", "captures"].into_iter().flat_map(recorded::all);
    for entry in all.filter(|entry| entry.expected["rules"].is_null()) {
        let mut host = SimulatedHost::new(json!({}));
        entry.batches().into_iter().for_each(|batch| host.send_batch(batch).unwrap());
        let spans = host.finish().spans();
        let landed = if entry.assert_totals(&spans).is_summary() { "summary" } else { "root" };
        assert!([landed, "any"].contains(&entry.expected["on"].as_str().unwrap_or("any")), "{:?}", entry.path);

        let holders: Vec<_> = spans.iter().flat_map(|span| span.holders()).collect();
        for key in entry.expected["moved"].as_array().into_iter().flatten() {
            let key = format!("{}.ref", key.as_str().unwrap());
            assert!(holders.iter().any(|holder| holder.contains_key(&key)), "no {key} in {:?}", entry.path);
        }
    }
}

#[test]
fn no_content_stays_in_a_capture_at_min_bytes_zero_even_with_the_store_down() {
    for entry in recorded::all("captures") {
        let canary = entry.expected["canary"].as_str().unwrap().as_bytes();
        let mut host = SimulatedHost::new(json!({"payloads": {"min_bytes": 0, "on_store_error": "hash_only"}}));
        host.store.set_down(true);
        entry.batches().into_iter().for_each(|batch| host.send_batch(batch).unwrap());
        entry.assert_totals(&host.finish().spans());
        let leaks = host.sent_on.iter().any(|(_, batch)| memchr::memmem::find(batch, canary).is_some());
        assert!(!leaks, "{:?}", entry.path);
    }
}
