//! The file that `--record` adds to.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::input::{Form, may_be_traces};
use crate::output;

const HEAD_BYTES: u64 = 64 << 10;

/// Appends, so that an earlier recording is never lost. It is unbuffered, so a request is there once it is answered.
pub fn open(path: &Path, read: &[PathBuf]) -> Result<File> {
    let open = || -> Result<File> {
        ensure!(!output::is_stdout(path), "standard output shows the runs; name a file");
        output::refuse_inputs(path, read)?;
        let mut file = File::options().create(true).append(true).open(path)?;
        if file.metadata()?.len() > 0 && needs_line_end(path)? {
            file.write_all(b"\n")?;
        }
        Ok(file)
    };
    open().with_context(|| format!("cannot record to {}", path.display()))
}

/// Fails for a file that more requests would spoil.
fn needs_line_end(path: &Path) -> Result<bool> {
    let (form, name) = match output::names_protobuf(path) {
        true => (Form::Protobuf, "plain OTLP protobuf"),
        false => (Form::Json, "uncompressed OTLP JSON in UTF-8"),
    };
    let (mut file, mut head, mut last) = (File::open(path)?, Vec::new(), [0]);
    (&mut file).take(HEAD_BYTES).read_to_end(&mut head)?;
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head);
    let fits = Form::of(head).is_ok_and(|found| found == form) && may_be_traces(head);
    ensure!(fits, "it holds something other than {name}, which is what would be added; name a new file");
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(form == Form::Json && last != *b"\n")
}
