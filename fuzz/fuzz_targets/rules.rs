//! Any rules file is refused with a fault that can be shown, or else can fold a run.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use runfold_fuzz::rules_file::Document;
use runfold_fuzz::{Driver, sample_batch};

static BATCH: LazyLock<Vec<u8>> = LazyLock::new(sample_batch);

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Not a `RulesFile`, which would open whatever file the input names as its price table.
    let Ok(document) = Document::parse(Path::new("rules.yaml"), text) else { return };
    let mut driver = Driver::default();
    match driver.engine.configure(&document.deserialize::<serde_json::Value>().unwrap().to_string()) {
        Ok(_) => {
            driver.process(&BATCH).unwrap();
            driver.finish();
            assert!(driver.waiting_roots.is_empty());
        }
        Err(problems) => {
            assert!(!problems.is_empty());
            for problem in problems {
                assert!(document.error(&problem.into()).to_string().starts_with("error: "));
            }
        }
    }
});
