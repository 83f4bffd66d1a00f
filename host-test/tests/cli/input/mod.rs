//! Trace files as users have them, and bad ones.

mod faults;
mod folders;
mod forms;
mod limits;

use crate::support::{Folder, Ran, agent_run, gzip, lines};

/// Two runs, one span a line.
fn clean() -> String {
    lines(agent_run(1).into_iter().chain(agent_run(2)))
}

fn protobuf(line: &str) -> Vec<u8> {
    runfold_otlp_json::to_protobuf(line.as_bytes()).unwrap()
}

fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}

/// As the Collector's file exporter frames a request.
fn prefixed(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&u32::try_from(bytes.as_ref().len()).unwrap().to_be_bytes(), bytes.as_ref()].concat()
}

/// Replays these bytes from a file named `in`.
fn replay(bytes: impl AsRef<[u8]>) -> Ran {
    Folder::default().write("in", bytes).run("replay in")
}
