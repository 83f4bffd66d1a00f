//! Any file is read or refused, and what is read survives a trip through JSON.

#![no_main]

use std::io::Cursor;

use runfold_fuzz::input::Reader;
use runfold_otlp_json::{count_spans, to_json, to_protobuf};

fn json_of(request: &[u8]) -> Vec<u8> {
    let mut json = Vec::new();
    to_json(request, &mut json).unwrap();
    json
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(mut reader) = Reader::new(Cursor::new(file.to_vec())) else { return };
    while let Ok(Some((request, _))) = reader.read() {
        let json = json_of(&request);
        serde_json::from_slice::<serde::de::IgnoredAny>(&json).unwrap();

        // The first trip drops fields that hold their default. After it, nothing changes.
        let again = to_protobuf(&json).unwrap();
        assert_eq!(count_spans(&again), count_spans(&request));
        assert_eq!(to_protobuf(&json_of(&again)).unwrap(), again);
    }
});
