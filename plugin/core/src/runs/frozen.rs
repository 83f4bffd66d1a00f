//! A run as bytes: plain in a snapshot, and compressed while it rests in the table.

use serde::{Deserialize, Serialize};

use super::Run;
use crate::name::Blob;

/// A run as a snapshot holds it.
#[derive(Serialize, Deserialize)]
pub struct Frozen {
    bytes: Vec<u8>,
    resource: Blob,
}

/// Most of a run is names, parents and times that repeat, so it compresses well.
pub struct Packed {
    compressed: Box<[u8]>,
    resource: Blob,
}

impl Frozen {
    pub fn of(run: &Run) -> Self {
        let bytes = postcard::to_allocvec(run).expect("a run has no map or sequence of unknown length");
        Self { bytes, resource: run.resource.clone() }
    }

    pub fn thaw(self) -> Option<Box<Run>> {
        let mut run: Box<Run> = postcard::from_bytes(&self.bytes).ok()?;
        run.resource = self.resource;
        run.spans.ensure_index();
        Some(run)
    }

    pub fn pack(self) -> Packed {
        // A copy of the exact size, since a buffer shrunk in place leaves a hole behind each run.
        let compressed = lz4_flex::compress_prepend_size(&self.bytes).as_slice().into();
        Packed { compressed, resource: self.resource }
    }
}

impl Packed {
    pub fn unpack(&self) -> Frozen {
        let bytes = lz4_flex::decompress_size_prepended(&self.compressed).expect("only `pack` makes these bytes");
        Frozen { bytes, resource: self.resource.clone() }
    }

    pub fn bytes(&self) -> u64 {
        self.compressed.len() as u64
    }
}
