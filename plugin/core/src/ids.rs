//! Trace and span ids, and the short digests that stand in for text.

use std::fmt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TraceId(pub [u8; 16]);

impl TraceId {
    #[inline]
    pub fn from_wire(bytes: &[u8]) -> Self {
        Self(bytes.try_into().unwrap_or_else(|_| odd_sized(bytes).to_be_bytes()))
    }
}

impl fmt::Display for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// All zero for no span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SpanId(pub [u8; 8]);

impl SpanId {
    #[inline]
    pub fn from_wire(bytes: &[u8]) -> Self {
        Self(bytes.try_into().unwrap_or_else(|_| (odd_sized(bytes) as u64).to_be_bytes()))
    }

    pub fn is_none(self) -> bool {
        self.0 == [0; 8]
    }
}

impl fmt::Display for SpanId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", u64::from_be_bytes(self.0))
    }
}

/// A short id is padded on the left, as Jaeger and Zipkin do; an overlong one is hashed.
fn odd_sized(bytes: &[u8]) -> u128 {
    if bytes.len() > 16 {
        return xxh3_128(bytes);
    }
    bytes.iter().fold(0, |id, &byte| id << 8 | u128::from(byte))
}

/// Stands in for text that is only ever compared, such as a response id or a tool's arguments.
/// Snapshots hold these, so the function must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(std::num::NonZeroU64);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(xxh3_64(bytes).try_into().unwrap_or(std::num::NonZeroU64::MIN))
    }

    pub fn get(self) -> u64 {
        self.0.get()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// A digest of a response's id. Its lowest bit says that a gateway put it in place of the provider's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResponseId(std::num::NonZeroU64);

impl ResponseId {
    pub fn new(id: &str, is_gateways: bool) -> Self {
        let digest = xxh3_64(id.as_bytes()) << 1 | u64::from(is_gateways);
        Self(digest.try_into().unwrap_or(std::num::NonZeroU64::MIN))
    }

    pub fn is_gateways(self) -> bool {
        self.0.get() & 1 == 1
    }
}
