//! A store in a local folder. Unlike `object_store`'s, it follows no link out of itself when it reads or deletes.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use prost::bytes::Bytes;
use url::Url;

use super::{Operation, check_key};
use crate::interrupt;
use crate::plugin::JobResult;

/// Fewer operations than this cost less than a thread.
const LEAST_PER_THREAD: usize = 16;

pub struct Folder {
    /// Canonical.
    root: PathBuf,
    threads: usize,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let root = fs::canonicalize(path)?;
        ensure!(root.is_dir(), "it is not a folder");
        Ok(Self { root, threads: thread::available_parallelism().map_or(1, NonZero::get) })
    }

    pub fn url(&self) -> Result<Url> {
        Url::from_directory_path(&self.root).map_err(|()| anyhow!("{} has no URL", self.root.display()))
    }

    pub fn run_all(&self, operations: &[Operation]) -> Vec<Result<JobResult>> {
        let run_share = |share: &[Operation]| -> Vec<_> {
            share.iter().map(|each| self.run(each).with_context(|| each.key().to_owned())).collect()
        };
        let mut shares = operations.chunks(operations.len().div_ceil(self.threads).max(LEAST_PER_THREAD));
        let own_share = shares.next().unwrap_or_default();
        thread::scope(|scope| {
            let others: Vec<_> = shares.map(|share| scope.spawn(|| run_share(share))).collect();
            let mut results = run_share(own_share);
            results.extend(others.into_iter().flat_map(|other| other.join().expect("file operations do not panic")));
            results
        })
    }

    fn run(&self, operation: &Operation) -> Result<JobResult> {
        let key = check_key(operation.key())?;
        match operation {
            Operation::PutPayload(_, body) | Operation::Put(_, body) => put(&self.root.join(key), body)?,
            Operation::LookUp(_) if !fs::exists(self.root.join(key))? => return Ok(JobResult::Absent),
            Operation::LookUp(_) => {}
            Operation::DeleteFolder(_) => self.delete(key)?,
        }
        Ok(JobResult::Done)
    }

    fn delete(&self, key: &str) -> Result<()> {
        let Some(folder) = self.find(key)? else { return Ok(()) };
        fs::remove_dir_all(&folder)?;
        // A bucket has no empty folders. This fails, as it should, while the parent holds anything.
        if let Some(parent) = folder.parent().filter(|parent| *parent != self.root) {
            let _ = fs::remove_dir(parent);
        }
        Ok(())
    }

    pub fn read(&self, key: &str) -> Result<Option<Bytes>> {
        let read = || -> Result<_> {
            let Some(path) = self.find(check_key(key)?)? else { return Ok(None) };
            ensure!(path.is_file(), "it is not a file");
            Ok(Some(fs::read(path)?.into()))
        };
        read().with_context(|| format!("cannot read {}", self.root.join(key).display()))
    }

    fn find(&self, key: &str) -> Result<Option<PathBuf>> {
        let path = match fs::canonicalize(self.root.join(key)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            path => path?,
        };
        ensure!(path.starts_with(&self.root) && path != self.root, "a link leads out of the store");
        Ok(Some(path))
    }
}

fn put(path: &Path, body: &[u8]) -> Result<()> {
    let folder = path.parent().context("the key is empty")?;
    let _postponed = interrupt::postpone();
    let stage = || tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
    let mut staged = stage().or_else(|_| fs::create_dir_all(folder).and_then(|()| stage()))?;
    staged.write_all(body)?;
    staged.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}
