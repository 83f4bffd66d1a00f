//! Fills `fuzz/corpus` from the repository's traces and rules.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use flate2::write::GzEncoder;
use runfold_fuzz::input::Inputs;
use runfold_fuzz::{Driver, SECOND, SNAPSHOT_CHECKSUM_BYTES, SNAPSHOT_HEADER_BYTES};
use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64;

const FUZZ: &str = env!("CARGO_MANIFEST_DIR");
/// A fuzzer learns little from large inputs.
const LARGEST_SEED: usize = 16 << 10;

const JAEGER: &str = r#"{"data": [{"traceID": "1", "processes": {"p": {"serviceName": "s", "tags": []}}, "spans": [{
  "traceID": "1", "spanID": "2", "operationName": "o", "processID": "p", "startTime": 1, "duration": 2,
  "references": [{"refType": "CHILD_OF", "traceID": "1", "spanID": "3"}],
  "tags": [{"key": "error", "type": "bool", "value": true}, {"key": "span.kind", "type": "string", "value": "client"}],
  "logs": [{"timestamp": 1, "fields": [{"key": "event", "type": "binary", "value": "AA=="}]}]}]}]}"#;

fn main() -> Result<()> {
    save("reader", JAEGER.as_bytes())?;
    let folders = ["../testdata", "../examples"].map(|folder| WalkDir::new(Path::new(FUZZ).join(folder)));
    for file in folders.into_iter().flatten().flatten() {
        match file.path().extension().and_then(|extension| extension.to_str()) {
            Some("yaml") => save("rules", &fs::read(file.path())?)?,
            Some("jsonl") => save_traces(file.path())?,
            _ => {}
        }
    }
    Ok(())
}

fn save_traces(path: &Path) -> Result<()> {
    let requests: Vec<_> =
        Inputs::open(&[path.to_owned()])?.map(|request| Ok(request?.bytes)).collect::<Result<_>>()?;
    let framed = requests.iter().flat_map(|request| [&(request.len() as u32).to_be_bytes(), &request[..]].concat());
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&requests[0])?;
    for file in [fs::read(path)?, requests.concat(), framed.collect(), gzip.finish()?] {
        save("reader", &file)?;
    }

    for batch in requests.iter().chain([&requests.concat()]) {
        // The target's first byte chooses the rules and the store's health.
        save("wire", &[&[xxh3_64(batch) as u8], &batch[..]].concat())?;
    }

    let mut driver = Driver::default();
    driver.engine.configure(r#"{"payloads": {"min_bytes": 0, "keep_percent": 0}}"#).expect("the rules are sound");
    driver.process(&requests.concat())?;
    driver.store_works = false;
    for seconds in [0, 60, 3600] {
        driver.wait(seconds * SECOND);
        save("snapshot", &driver.engine.snapshot()[SNAPSHOT_HEADER_BYTES + SNAPSHOT_CHECKSUM_BYTES..])?;
    }
    Ok(())
}

fn save(target: &str, seed: &[u8]) -> Result<()> {
    let folder = Path::new(FUZZ).join("corpus").join(target);
    fs::create_dir_all(&folder)?;
    if seed.len() <= LARGEST_SEED {
        fs::write(folder.join(format!("{:016x}", xxh3_64(seed))), seed)?;
    }
    Ok(())
}
