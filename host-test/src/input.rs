//! Placeholder for `input/`.

use std::path::PathBuf;

pub struct Request {
    pub bytes: Vec<u8>,
    pub origin: String,
}

pub struct Inputs;

impl Inputs {
    pub fn open(_paths: &[PathBuf]) -> anyhow::Result<Self> {
        anyhow::bail!("reading traces is not written yet")
    }

    pub fn files(&self) -> &[PathBuf] {
        &[]
    }

    pub fn total_bytes(&self) -> Option<u64> {
        None
    }

    pub fn bytes_read(&self) -> u64 {
        0
    }
}

impl Iterator for Inputs {
    type Item = anyhow::Result<Request>;

    fn next(&mut self) -> Option<Self::Item> {
        None
    }
}
