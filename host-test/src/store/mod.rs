//! The object store: a folder, a bucket, or one that discards what it is given.

mod bucket;
mod folder;

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::{StreamExt, stream};
use prost::bytes::Bytes;
use url::Url;

use self::bucket::Bucket;
use self::folder::Folder;
use crate::plugin::JobResult;
use crate::runtime::RUNTIME;

/// How many operations run at once.
const PARALLEL: usize = 32;

/// Where a store is, as given on the command line.
#[derive(Clone, Debug)]
pub enum Location {
    Folder(PathBuf),
    Bucket(Url),
}

impl Location {
    pub fn parse(location: &Path) -> Result<Self> {
        let Some(text) = location.to_str().filter(|text| text.contains("://")) else {
            return Ok(Self::Folder(location.to_owned()));
        };
        let url = Url::parse(text).context("the store's URL is not valid")?;
        ensure!(
            url.password().is_none() && url.query().is_none() && url.fragment().is_none(),
            "the store's URL goes into every reference, so it takes no password or query; use environment variables"
        );
        if url.scheme() != "file" {
            return Ok(Self::Bucket(url));
        }
        url.to_file_path().map(Self::Folder).map_err(|()| anyhow!("{text} is no folder here; write file:///path"))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(formatter),
            Self::Bucket(url) => url.fmt(formatter),
        }
    }
}

pub enum Operation {
    /// Content, which nothing looks up later.
    PutPayload(String, Bytes),
    Put(String, Bytes),
    LookUp(String),
    DeleteFolder(String),
}

impl Operation {
    fn key(&self) -> &str {
        let (Self::PutPayload(key, _) | Self::Put(key, _) | Self::LookUp(key) | Self::DeleteFolder(key)) = self;
        key
    }
}

/// What went wrong so far.
#[derive(Clone, Debug, Default)]
pub struct Failures {
    pub count: u64,
    pub latest: Option<String>,
}

pub struct Store {
    url: String,
    backend: Backend,
    failures: Failures,
}

enum Backend {
    Folder(Folder),
    Bucket(Bucket),
    /// Holds only the keys that may be looked up.
    Discarding(HashSet<String>),
    Down,
}

impl Store {
    /// Opens a store, making its folder if need be.
    pub fn create(location: &Location) -> Result<Self> {
        if let Location::Folder(path) = location {
            std::fs::create_dir_all(path).with_context(|| format!("cannot make the store {}", path.display()))?;
        }
        Self::open(location)
    }

    pub fn open(location: &Location) -> Result<Self> {
        let (url, backend) = match location {
            Location::Folder(path) => {
                let folder = Folder::open(path).with_context(|| format!("cannot open the store {}", path.display()))?;
                (folder.url()?, Backend::Folder(folder))
            }
            Location::Bucket(url) => {
                let bucket = Bucket::open(url).with_context(|| format!("cannot open the store {url}"))?;
                (url.clone(), Backend::Bucket(bucket))
            }
        };
        Ok(Self { url: url.as_str().trim_end_matches('/').to_owned(), backend, failures: Failures::default() })
    }

    /// A store in which everything succeeds and no content is kept.
    pub fn discarding() -> Self {
        let backend = Backend::Discarding(HashSet::new());
        Self { url: "memory://discarded".to_owned(), backend, failures: Failures::default() }
    }

    /// A store in which everything fails.
    pub fn down() -> Self {
        Self { backend: Backend::Down, ..Self::discarding() }
    }

    /// What references start with. It has no slash at its end.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn failures(&self) -> &Failures {
        &self.failures
    }

    /// Runs the operations in parallel, and returns their results in order.
    pub fn run(&mut self, operations: Vec<Operation>) -> Vec<JobResult> {
        let results: Vec<Result<JobResult>> = match &mut self.backend {
            _ if operations.is_empty() => return Vec::new(),
            Backend::Discarding(keys) => return operations.into_iter().map(|each| discard(keys, each)).collect(),
            Backend::Down => operations.iter().map(|_| Err(anyhow!("it is down"))).collect(),
            Backend::Folder(folder) => folder.run_all(&operations),
            Backend::Bucket(bucket) => in_parallel(operations.into_iter().map(|operation| bucket.run(operation))),
        };
        let note_failure = |result: Result<JobResult>| {
            result.unwrap_or_else(|error| {
                self.failures = Failures { count: self.failures.count + 1, latest: Some(format!("{error:#}")) };
                JobResult::Failed
            })
        };
        results.into_iter().map(note_failure).collect()
    }

    /// Reads objects in parallel; `None` for one that is not there. Nothing outside the store is ever read.
    pub fn read(&self, keys: &[&str]) -> Result<Vec<Option<Bytes>>> {
        match &self.backend {
            Backend::Folder(folder) => keys.iter().map(|key| folder.read(key)).collect(),
            Backend::Bucket(bucket) => in_parallel(keys.iter().map(|key| bucket.read(key))).into_iter().collect(),
            Backend::Discarding(_) | Backend::Down => Ok(vec![None; keys.len()]),
        }
    }
}

fn in_parallel<T>(tasks: impl Iterator<Item = impl Future<Output = T>>) -> Vec<T> {
    RUNTIME.block_on(stream::iter(tasks).buffered(PARALLEL).collect())
}

fn discard(keys: &mut HashSet<String>, operation: Operation) -> JobResult {
    match operation {
        Operation::LookUp(key) if !keys.contains(&key) => return JobResult::Absent,
        Operation::Put(key, _) => drop(keys.insert(key)),
        _ => {}
    }
    JobResult::Done
}

/// The plugin is any file that the user names, so its keys are held to what the interface promises.
fn check_key(key: &str) -> Result<&str> {
    let is_plain = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
    };
    let key = key.strip_suffix('/').unwrap_or(key);
    if !key.split('/').all(is_plain) {
        bail!("{key:?} is not an object's key");
    }
    Ok(key)
}

#[cfg(test)]
mod tests {
    use super::check_key;

    #[test]
    fn only_keys_inside_the_store_pass() {
        assert_eq!(check_key("payloads/2026-03/ab/").unwrap(), "payloads/2026-03/ab");
        for key in ["", "/", "/a", "a//b", "../a", "a/../..", "a/%2e%2e", "a\\b", "."] {
            assert!(check_key(key).is_err(), "{key}");
        }
    }
}
