//! Any snapshot is refused, or else gives an engine that can take a batch, save itself again and finish.

#![no_main]

use std::sync::LazyLock;

use runfold_fuzz::{Driver, SECOND, SNAPSHOT_HEADER_BYTES, sample_batch};
use xxhash_rust::xxh3::xxh3_64;

static BATCH: LazyLock<Vec<u8>> = LazyLock::new(sample_batch);

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let mut driver = Driver::default();
    // No fuzzer gets past the checksum on its own.
    let header = &driver.engine.snapshot()[..SNAPSHOT_HEADER_BYTES];
    if driver.engine.restore(&[header, &xxh3_64(body).to_le_bytes(), body].concat()).is_err() {
        return;
    }
    driver.engine.configure(r#"{"payloads": {"keep_percent": 0}}"#).unwrap();
    driver.process(&BATCH).unwrap();
    driver.wait(60 * SECOND);
    Driver::default().engine.restore(&driver.engine.snapshot()).unwrap();
    driver.finish();
    driver.engine.counters();
});
