//! What goes in and out of the [`Engine`](crate::Engine). `wit/plugin.wit` documents each type.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Nanoseconds since the Unix epoch.
pub type Instant = u64;

#[derive(Clone, Debug, Default)]
pub struct Host {
    pub seed: u64,
    pub store_url: String,
    pub hashes_payloads: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hooks {
    pub extract_payloads: bool,
    pub derive_dimensions: bool,
    pub tag_anomalies: bool,
}

#[derive(Clone, Debug)]
pub struct RulesInfo {
    pub version: String,
    pub hash: String,
    pub prices_version: String,
    pub plugin_version: String,
    pub hooks: Hooks,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem {
    pub path: Vec<String>,
    pub in_key: bool,
    pub within: Option<Range<usize>>,
    pub message: String,
    pub suggestion: Option<String>,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.join("."))?;
        }
        f.write_str(&self.message)?;
        self.suggestion.iter().try_for_each(|suggestion| write!(f, "; {suggestion}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub retryable: bool,
    pub message: String,
}

impl Error {
    pub(crate) fn retryable(message: impl Into<String>) -> Self {
        Self { retryable: true, message: message.into() }
    }

    pub(crate) fn permanent(message: impl Into<String>) -> Self {
        Self { retryable: false, message: message.into() }
    }
}

impl From<crate::wire::Malformed> for Error {
    fn from(_: crate::wire::Malformed) -> Self {
        Self::permanent("the batch is not an OTLP trace request in protobuf, or is cut short")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    InBatch(Range<usize>),
    Inline(Vec<u8>),
}

impl Body {
    /// The payload's bytes, given the batch that was prepared.
    pub fn bytes<'a>(&'a self, batch: &'a [u8]) -> &'a [u8] {
        match self {
            Self::InBatch(range) => &batch[range.clone()],
            Self::Inline(bytes) => bytes,
        }
    }
}

pub type Sha256 = [u8; 32];

#[derive(Clone, Debug)]
pub struct Payload {
    pub folder: String,
    pub body: Body,
    pub digest: Option<Sha256>,
}

/// The key of the payload with this digest.
pub fn payload_key(folder: &str, digest: &Sha256) -> String {
    let mut hex = [0; 64];
    hex::encode_to_slice(digest, &mut hex).expect("64 digits hold 32 bytes");
    [folder, "/", str::from_utf8(&hex).expect("hex is ASCII"), ".json"].concat()
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Stored {
    pub ok: bool,
    pub digest: Option<Sha256>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Put,
    LookUp,
    DeleteFolder,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub id: u64,
    pub action: Action,
    pub key: String,
    pub body: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobResult {
    Done,
    Absent,
    Failed,
}

#[derive(Clone, Debug, Default)]
pub struct Prepared {
    pub ticket: u64,
    pub payloads: Vec<Payload>,
    pub jobs: Vec<Job>,
}

#[derive(Clone, Debug)]
pub struct WaitingRoot {
    pub id: u64,
    pub batch: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Committed {
    /// `None` is the original batch, unchanged.
    pub batch: Option<Vec<u8>>,
    pub roots: Vec<WaitingRoot>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Spans {
    Root { id: u64, totals: Vec<u8> },
    Summary(Vec<u8>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub partition: Vec<u8>,
    pub spans: Spans,
}

#[derive(Clone, Debug, Default)]
pub struct Work {
    pub deliveries: Vec<Delivery>,
    pub jobs: Vec<Job>,
    pub records: Vec<String>,
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    pub name: &'static str,
    pub label: &'static str,
    pub label_value: String,
    pub value: u64,
    pub gauge: bool,
}
