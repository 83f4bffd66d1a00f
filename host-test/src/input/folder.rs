//! Finds the trace files in a folder.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::{DirEntry, WalkDir};

use super::layers::{Meter, Plain};
use super::{form, name, notice};

const NAMES_SHOWN: usize = 5;

/// The files under `folder` that hold traces or may be meant to, in order of name. The rest are
/// named in a notice.
pub fn trace_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut others) = (Vec::new(), Vec::new());
    let mut walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            // An editor's lock file is a hidden link to nothing.
            Err(error) if error.loop_ancestor().is_some() || error.path().is_some_and(is_hidden) => continue,
            Err(error) if error.path().is_some_and(|path| path.is_symlink() && !path.exists()) => {
                others.extend(error.path().map(Path::to_owned));
                continue;
            }
            Err(error) => bail!("cannot list {}: {error}", name(folder)),
        };
        if is_hidden(entry.path()) || is_part_of_store(&entry) {
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
            others.push(entry.into_path());
        } else if entry.file_type().is_file() && may_hold_traces(entry.path())? {
            files.push(entry.into_path());
        } else if !entry.file_type().is_dir() {
            others.push(entry.into_path());
        }
    }
    if !others.is_empty() {
        notice(&format!("{}: passed over what is not traces: {}", name(folder), list(folder, &others)));
    }
    ensure!(!files.is_empty(), "{}: no trace files in this folder", name(folder));
    Ok(files)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// A store's payloads may hold anything, traces included, so they are told by their layout:
/// `payloads/<month>/<trace id>/<segment>/<sha256>.json`.
fn is_part_of_store(entry: &DirEntry) -> bool {
    let is_hash = |path: &Path| {
        path.file_stem().is_some_and(|stem| stem.len() == 64 && hex::decode(stem.as_encoded_bytes()).is_ok())
    };
    entry.file_type().is_dir() && entry.file_name() == "payloads" && {
        let mut entries = WalkDir::new(entry.path()).into_iter().flatten();
        let first = entries.find(|inner| inner.file_type().is_file() && !is_hidden(inner.path()));
        first.is_some_and(|object| object.depth() == 4 && is_hash(object.path()))
    }
}

fn may_hold_traces(path: &Path) -> Result<bool> {
    let plain = File::open(path).and_then(|file| Plain::new(file, &Meter::default()));
    Ok(form::may_be_traces(plain.with_context(|| name(path))?.head()))
}

fn list(folder: &Path, paths: &[PathBuf]) -> String {
    let shown = paths.iter().take(NAMES_SHOWN).map(|path| name(path.strip_prefix(folder).unwrap_or(path)));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match paths.len().saturating_sub(NAMES_SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
