//! Files that appear whole or not at all, and reports on standard output.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempPath;

use crate::{interrupt, text};

const BUFFER: usize = 256 << 10;

/// Written under another name and renamed by [`OutputFile::finish`]. Dropped before that, it leaves nothing.
pub struct OutputFile {
    writer: BufWriter<Box<dyn Write>>,
    name: String,
    /// The temporary file and its destination. Standard output, pipes and devices have none.
    rename: Option<(TempPath, PathBuf)>,
}

impl OutputFile {
    /// `-` is standard output. Refuses to replace any of `inputs`, under whatever name.
    pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let name = if is_stdout(path) { "standard output".to_owned() } else { path.display().to_string() };
        let (writer, rename) = open(path, inputs).with_context(|| format!("cannot write {name}"))?;
        Ok(Self { writer: BufWriter::with_capacity(BUFFER, writer), name, rename })
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        drop(self.writer);
        if let Some((temporary, destination)) = self.rename {
            temporary.persist(destination).with_context(|| format!("cannot write {}", self.name))?;
        }
        Ok(())
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|error| self.named(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| self.named(error))
    }
}

type Opened = (Box<dyn Write>, Option<(TempPath, PathBuf)>);

fn open(path: &Path, inputs: &[PathBuf]) -> Result<Opened> {
    if is_stdout(path) {
        // The shell may have pointed it at an input, which would then never end.
        let redirected = same_file::Handle::stdout().ok();
        let file = redirected.filter(|handle| handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file()));
        file.map_or(Ok(()), |file| refuse_same(&file, inputs))?;
        return Ok((Box::new(io::stdout()), None));
    }
    let existing = fs::metadata(path).ok();
    ensure!(!path.is_dir() && !path.to_string_lossy().ends_with('/'), "it is a folder; name a file");
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return Ok((Box::new(File::options().write(true).open(path)?), None));
    }
    refuse_inputs(path, inputs)?;
    // Through a link, so that the link stays.
    let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = destination.parent().context("it names no file")?;
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());

    interrupt::exit_on_signal();
    let _postponed = interrupt::postpone();
    let (file, temporary) =
        tempfile::Builder::new().prefix(".runfold-").make_in(folder, |path| File::create_new(path))?.into_parts();
    interrupt::remove_on_exit(&temporary);
    if let Some(metadata) = existing {
        file.set_permissions(metadata.permissions())?;
    }
    Ok((Box::new(file), Some((temporary, destination))))
}

/// Fails if `path` is one of `inputs`, or the file that standard input reads.
pub fn refuse_inputs(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    same_file::Handle::from_path(path).map_or(Ok(()), |output| refuse_same(&output, inputs))
}

fn refuse_same(output: &same_file::Handle, inputs: &[PathBuf]) -> Result<()> {
    // Opening a named pipe would wait for its writer.
    let files = inputs.iter().filter(|input| input.is_file()).map(same_file::Handle::from_path);
    if files.chain([same_file::Handle::stdin()]).flatten().any(|input| input == *output) {
        bail!("it is also an input; choose another name, outside any folder that is read");
    }
    Ok(())
}

pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdout")
}

pub fn names_protobuf(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["binpb", "pb"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// Writes requests as OTLP JSON Lines, or as protobuf, where requests end to end are one request.
pub struct TraceWriter<W> {
    writer: W,
    protobuf: bool,
    line: Vec<u8>,
}

impl<W: Write> TraceWriter<W> {
    /// The name of `path` chooses the form.
    pub fn open(path: &Path, open: impl FnOnce(&Path) -> Result<W>) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if matches!(extension.as_str(), "gz" | "zst") {
            bail!("cannot write {}: runfold does not compress; write to - and pipe that on", path.display());
        }
        Ok(Self { writer: open(path)?, protobuf: names_protobuf(path), line: Vec::new() })
    }

    pub fn write(&mut self, request: &[u8]) -> Result<()> {
        if self.protobuf {
            return Ok(self.writer.write_all(request)?);
        }
        self.line.clear();
        runfold_otlp_json::to_json(request, &mut self.line).context("cannot put a request as OTLP JSON")?;
        if !self.line.ends_with(b"\n") {
            self.line.push(b'\n');
        }
        Ok(self.writer.write_all(&self.line)?)
    }

    pub fn into_inner(self) -> W {
        self.writer
    }
}

/// Writes a report to standard output. A reader that leaves early, such as `head`, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    print_beside(None, write)
}

/// As [`print`], but to standard error when `out` takes standard output.
pub fn print_beside(out: Option<&Path>, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let stream: Box<dyn Write> =
        if out.is_some_and(is_stdout) { Box::new(anstream::stderr()) } else { Box::new(anstream::stdout()) };
    let mut writer = BufWriter::new(stream);
    match write(&mut writer).and_then(|()| Ok(writer.flush()?)) {
        Err(error) if is_broken_pipe(&error) => Ok(()),
        result => result,
    }
}

pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Writes indented JSON and a line end.
pub fn write_json(out: &mut dyn Write, value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(out, "{}", text::safe_json(&serde_json::to_string_pretty(value)?))?)
}
