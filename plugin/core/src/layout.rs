//! The keys of stored objects. They are made of dates and hex, never of a span's text.

use std::fmt;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::ids::TraceId;

const DAY: u64 = 86_400_000_000_000;

/// Names a run, and so its objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RunKey {
    pub partition: PartitionHash,
    pub trace: TraceId,
}

/// The first eight bytes of a partition's SHA-256; zero for no partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PartitionHash(u64);

/// One instance's unbroken view of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment(pub u64);

/// `YYYY-MM`, in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Month([u8; 7]);

impl PartitionHash {
    pub fn of(partition: &[u8]) -> Self {
        if partition.is_empty() {
            return Self(0);
        }
        Self(Sha256::digest(partition)[..8].iter().fold(0, |hash, &byte| hash << 8 | u64::from(byte)))
    }

    pub fn get(self) -> u64 {
        self.0
    }

    pub fn folder(self) -> Option<String> {
        (self.0 != 0).then(|| format!("{:016x}", self.0))
    }
}

impl Month {
    pub fn of(unix_nanos: u64) -> Self {
        Self(timestamp(unix_nanos - unix_nanos % DAY).as_bytes().first_chunk().copied().unwrap_or(*b"1970-01"))
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl RunKey {
    pub fn payload_folder(&self, month: Month, segment: Segment) -> String {
        self.key(format_args!("payloads/{}/{}/{segment}", month.0.escape_ascii(), self.trace))
    }

    pub fn record_key(&self, started: u64, segment: Segment) -> String {
        self.key(format_args!("runs/{:.10}/{}-{segment}.json", timestamp(started), self.trace))
    }

    pub fn keep_key(&self) -> String {
        self.key(format_args!("keep/{}", self.trace))
    }

    fn key(&self, rest: fmt::Arguments<'_>) -> String {
        match self.partition.folder() {
            Some(folder) => format!("{folder}/{rest}"),
            None => rest.to_string(),
        }
    }
}

/// RFC 3339, in UTC, to the millisecond.
pub fn timestamp(unix_nanos: u64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_nanos(unix_nanos)).to_string()
}
