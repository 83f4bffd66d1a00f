//! Byte strings that wait in memory while they are few, and in a temporary file beyond that.

use std::io::{Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result};
use tempfile::SpooledTempFile;

const IN_MEMORY: usize = 4 << 20;

pub struct Spool(SpooledTempFile);

#[derive(Clone, Copy)]
pub struct Place {
    offset: u64,
    length: usize,
}

impl Default for Spool {
    fn default() -> Self {
        Self(SpooledTempFile::new(IN_MEMORY))
    }
}

impl Spool {
    pub fn push(&mut self, bytes: &[u8]) -> Result<Place> {
        let offset = self.0.seek(SeekFrom::End(0))?;
        self.0.write_all(bytes).context("cannot write a temporary file; TMPDIR says where they go")?;
        Ok(Place { offset, length: bytes.len() })
    }

    pub fn read(&mut self, place: Place) -> Result<Vec<u8>> {
        let mut bytes = vec![0; place.length];
        self.0.seek(SeekFrom::Start(place.offset))?;
        self.0.read_exact(&mut bytes).context("cannot read a temporary file")?;
        Ok(bytes)
    }
}
