//! Any batch is taken or refused. A sound one is taken, stays sound, and loses no span.

#![no_main]

use std::collections::HashSet;

use runfold_fuzz::wire::{self, number};
use runfold_fuzz::{Driver, SECOND};
use runfold_otlp_json::count_spans;

const RULES: [&str; 4] = [
    "{}",
    r#"{"payloads": {"min_bytes": 0, "keep_percent": 0}}"#,
    r#"{"payloads": {"always_move": ["*"], "ref_style": "underscore", "on_store_error": "hash_only"}}"#,
    r#"{"runs": {"root": ["*agent*"]}, "limits": {"open_runs": 1, "spans_per_run": 3}}"#,
];

fn span_ids(batch: &[u8]) -> HashSet<(&[u8], &[u8])> {
    let mut ids = HashSet::new();
    wire::for_each_span(batch, |span| {
        ids.insert((wire::one(span, number::TRACE_ID)?, wire::one(span, number::SPAN_ID)?));
        Ok(())
    })
    .unwrap();
    ids
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choices, batch @ ..] = input else { return };
    let mut driver = Driver { store_works: choices & 4 == 0, ..Driver::default() };
    driver.engine.configure(RULES[usize::from(choices & 3)]).unwrap();
    let taken = driver.process(batch);
    if choices & 8 != 0 {
        driver.wait(60 * SECOND);
        assert_eq!(driver.process(batch), taken);
    }
    Driver::default().engine.restore(&driver.engine.snapshot()).unwrap();
    driver.finish();
    assert!(driver.waiting_roots.is_empty());
    let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'/');
    assert!(driver.keys.iter().all(|key| key.bytes().all(is_plain) && !key.contains("..")), "{:?}", driver.keys);

    if count_spans(batch).is_ok() {
        taken.unwrap();
        let output = driver.output.concat();
        count_spans(&output).unwrap();
        assert!(span_ids(batch).is_subset(&span_ids(&output)));
    }
});
