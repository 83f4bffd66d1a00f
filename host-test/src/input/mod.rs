//! Reads trace files as users have them, one request at a time. `docs/input.md` lists the forms and
//! the limits.
//!
//! The fuzzer compiles this module on its own, so it uses no other module of the host.

mod folder;
mod form;
mod json;
mod layers;
mod protobuf;
mod reader;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use form::{Form, may_be_traces};
use layers::look_ahead;
pub use reader::Reader;

/// The most JSON that one request may take: eight times the largest protobuf that OTLP allows.
const MAX_JSON_BYTES: usize = 512 << 20;

/// One request, with at least one span.
pub struct Request {
    /// An OTLP `ExportTraceServiceRequest` in protobuf. Its strings may hold invalid UTF-8.
    pub bytes: Vec<u8>,
    /// The file and the place in it, for messages.
    pub origin: String,
}

/// The requests in some files, in order. It ends after an error.
pub struct Inputs {
    files: Vec<PathBuf>,
    /// For each file, the folder that it was found in; none for a file that was itself named.
    folders: Vec<Option<PathBuf>>,
    total_bytes: Option<u64>,
    /// The index of the file being read.
    index: usize,
    reader: Option<Reader>,
    bytes_of_earlier_files: u64,
    /// Whether the file or folder that the user named has given a span yet.
    found_spans: bool,
}

impl Inputs {
    /// Takes files, folders, and `-` for standard input. Folders are listed now, so that nothing
    /// written later is read.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        ensure!(!paths.is_empty(), "no input: name a trace file, a folder, or `-` for a pipe");
        ensure!(paths.iter().filter(|path| is_stdin(path)).count() < 2, "standard input (`-`) can be read only once");
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for path in paths {
            if !is_stdin(path) && path.metadata().with_context(|| format!("cannot read {}", name(path)))?.is_dir() {
                files.extend(folder::trace_files(path)?);
                folders.resize(files.len(), Some(path.clone()));
            } else {
                files.push(path.clone());
                folders.push(None);
            }
        }
        let size = |path: &PathBuf| path.metadata().ok().filter(|found| found.is_file() && !is_stdin(path));
        let total_bytes = files.iter().map(|path| Some(size(path)?.len())).sum();
        Ok(Self { files, folders, total_bytes, index: 0, reader: None, bytes_of_earlier_files: 0, found_spans: false })
    }

    /// The files to be read, with `-` for standard input.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The size of the files as stored, unless one is a pipe.
    pub fn total_bytes(&self) -> Option<u64> {
        self.total_bytes
    }

    /// How much of [`total_bytes`](Self::total_bytes) has been read.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_of_earlier_files + self.reader.as_ref().map_or(0, Reader::bytes_read)
    }

    fn read(&mut self) -> Result<Option<Request>> {
        while let Some(path) = self.files.get(self.index) {
            let reader = match &mut self.reader {
                Some(reader) => reader,
                empty => empty.insert(open(path).with_context(|| name(path))?),
            };
            if let Some((bytes, place)) = reader.read().with_context(|| name(path))? {
                self.found_spans = true;
                return Ok(Some(Request { bytes, origin: format!("{}, {place}", name(path)) }));
            }
            self.close_file()?;
        }
        Ok(None)
    }

    fn close_file(&mut self) -> Result<()> {
        let Some(reader) = self.reader.take() else { return Ok(()) };
        let (file, folder) = (name(&self.files[self.index]), &self.folders[self.index]);
        self.bytes_of_earlier_files += reader.bytes_read();
        self.index += 1;
        match (reader.why_no_spans(), folder) {
            (Some(cause), None) => bail!("{file}: no spans: {cause}"),
            (Some(cause), Some(_)) => notice(&format!("{file}: no spans: {cause}")),
            (None, _) if reader.other_signals() > 0 => {
                notice(&format!("{file}: passed over requests of logs or metrics: {}", reader.other_signals()));
            }
            (None, _) => {}
        }
        if self.folders.get(self.index) != Some(folder) {
            let found_spans = std::mem::take(&mut self.found_spans);
            ensure!(found_spans, "{}: no spans in any of its files", folder.as_deref().map_or(file, name));
        }
        Ok(())
    }
}

impl Iterator for Inputs {
    type Item = Result<Request>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| self.index = self.files.len()).transpose()
    }
}

fn open(path: &Path) -> Result<Reader> {
    const TERMINAL: &str = "it is a terminal: pipe traces in, or name a file";
    if is_stdin(path) {
        ensure!(!io::stdin().is_terminal(), TERMINAL);
        return Reader::new(look_ahead(io::stdin())?);
    }
    let file = File::open(path)?;
    ensure!(!file.is_terminal(), TERMINAL);
    Reader::new(look_ahead(file)?)
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// A path for a message. A file's name may hold control characters.
fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.to_string_lossy().replace(char::is_control, "\u{fffd}") }
}

fn notice(message: &str) {
    eprintln!("note: {message}");
}
