//! Runs the command in a folder of its own, and builds and reads traces as OTLP JSON.

mod trace;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use flate2::write::GzEncoder;
use serde_json::Value;
use tempfile::TempDir;

pub use self::trace::{
    Span, agent_run, attributes, find_span, lines, request, spans_in, totals, trace_id, without_segments,
};

/// A path from the top of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A temporary folder, in which the command runs.
pub struct Folder(TempDir);

impl Default for Folder {
    fn default() -> Self {
        Self(TempDir::new().unwrap())
    }
}

impl Folder {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Makes any folders on the way.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file under a folder, relative to this one, in order of name.
    pub fn files(&self, under: &str) -> Vec<String> {
        let entries = walkdir::WalkDir::new(self.path(under)).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.map(|file| file.path().strip_prefix(self.0.path()).unwrap().to_string_lossy().into_owned()).collect()
    }

    /// The command with pipes for its three streams, not yet started.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_runfold"));
        command.args(arguments).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Takes the arguments with spaces between them.
    pub fn run(&self, arguments: &str) -> Ran {
        self.pipe(arguments, Vec::new())
    }

    pub fn pipe(&self, arguments: &str, input: impl Into<Vec<u8>>) -> Ran {
        Ran::of(&mut self.command(&arguments.split_whitespace().collect::<Vec<_>>()), input.into())
    }

    /// For arguments that may hold spaces, such as paths in the repository.
    pub fn run_with(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments), Vec::new())
    }
}

/// How the command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command, input: Vec<u8>) -> Self {
        // Otherwise each of the tests that start together would compile the plugin for itself.
        static CACHED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        CACHED.get_or_init(|| runfold::plugin::Plugin::built_in().is_ok());

        let mut child = command.spawn().unwrap();
        let stdin = child.stdin.take();
        // The command may rightly stop reading.
        std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Standard output holds this.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    /// Standard error holds this.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Sends Ctrl-C's signal.
pub fn interrupt(child: &Child) {
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(120), "the condition never held");
        std::thread::sleep(Duration::from_millis(20));
    }
}
