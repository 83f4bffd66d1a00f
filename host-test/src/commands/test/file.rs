//! Finds test files, and reads their tests.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use walkdir::{DirEntry, WalkDir};

use super::expect::{Expect, WrittenExpect};
use super::inline::{self, Spans};
use super::observe::{Input, Setting};
use crate::input::Inputs;
use crate::plugin::Problem;
use crate::replay::Timing;
use crate::rules_file::{Document, RulesFile};

/// A file itself, or the test files under a folder, in order of name.
pub fn find(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.metadata().with_context(|| format!("cannot read {}", path.display()))?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let path = entry.with_context(|| format!("cannot list {}", path.display()))?.into_path();
        if holds_tests(&path) {
            files.push(path.strip_prefix(".").unwrap_or(&path).to_owned());
        }
    }
    Ok(files)
}

/// Tests in a YAML file of any other name are found too, sound or not, so that none is skipped in silence.
fn holds_tests(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if [".test.yaml", ".test.yml", ".test.json"].iter().any(|ending| name.ends_with(ending)) {
        return !path.is_dir();
    }
    let looks_like_tests = || match Document::load(path) {
        Ok(file) => ["expect", "spans", "trace"].iter().any(|key| file.at(&["tests", "0", key]).is_some()),
        Err(_) => std::fs::read_to_string(path).is_ok_and(|text| text.lines().any(|line| line.starts_with("tests:"))),
    };
    (name.ends_with(".yaml") || name.ends_with(".yml")) && path.is_file() && looks_like_tests()
}

/// An error that marks the value at `path`.
pub fn fault(document: &Document, path: &[&str], message: impl Into<String>, help: impl Into<String>) -> anyhow::Error {
    document.error(&problem(path, message.into(), help.into()))
}

/// An error that marks the last key of `path`.
pub fn key_fault(document: &Document, path: &[&str], message: String, help: String) -> anyhow::Error {
    document.error(&Problem { in_key: true, ..problem(path, message, help) })
}

fn problem(path: &[&str], message: String, help: String) -> Problem {
    let path = path.iter().map(|&step| step.to_owned()).collect();
    Problem { path, in_key: false, within: None, message, suggestion: Some(help) }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `tests`")]
struct WrittenFile {
    #[serde(rename = "rules")]
    _rules: Option<IgnoredAny>,
    tests: Option<Vec<Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `name`, `trace` or `spans`, and `expect`")]
struct WrittenTest {
    #[serde(rename = "name")]
    _name: Option<String>,
    #[serde(rename = "rules")]
    _rules: Option<IgnoredAny>,
    trace: Option<Paths>,
    spans: Option<Vec<inline::Span>>,
    resource: Option<Map<String, Value>>,
    date: Option<inline::Date>,
    copies: Option<u32>,
    #[serde(default)]
    timed: bool,
    #[serde(default)]
    store: StoreState,
    expect: Option<WrittenExpect>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected the path of a trace file or a folder, or a list of them")]
enum Paths {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum StoreState {
    #[default]
    Up,
    Down,
}

pub struct TestFile {
    document: Document,
    pub names: Vec<String>,
}

pub struct Test {
    pub input: Input,
    pub setting: Setting,
    pub expect: Expect,
}

impl TestFile {
    pub fn load(path: &Path) -> Result<Self> {
        let document = Document::load(path)?;
        let tests = document.deserialize::<Option<WrittenFile>>()?.and_then(|file| file.tests).unwrap_or_default();
        let name = |(index, test): (usize, &Value)| {
            test["name"].as_str().map_or_else(|| format!("test {}", index + 1), str::to_owned)
        };
        Ok(Self { names: tests.iter().enumerate().map(name).collect(), document })
    }

    pub fn test(&self, index: usize) -> Result<Test> {
        let document = self.document.at(&["tests", &index.to_string()]).context("there is no such test")?;
        let test: WrittenTest = document.deserialize()?;
        let input = match (test.trace, test.spans) {
            (Some(paths), None) => Input::Files(Box::new(self.open(paths, &document)?)),
            (None, Some(spans)) if !spans.is_empty() => {
                let spans = Spans::new(spans, test.resource, test.date, test.copies);
                Input::Inline(spans.map_err(|limit| fault(&document, &["spans"], limit, "use a trace file"))?)
            }
            _ => {
                let help = "give either `trace`, the path of a file, or `spans`, a list of them";
                return Err(fault(&document, &[], "a test takes exactly one input", help));
            }
        };
        let setting = Setting {
            timing: if test.timed { Timing::Timed } else { Timing::Untimed },
            store_is_down: test.store == StoreState::Down,
        };
        Ok(Test { input, setting, expect: Expect::new(test.expect.unwrap_or_default(), &document)? })
    }

    fn open(&self, paths: Paths, test: &Document) -> Result<Inputs> {
        if let Some(key) = ["resource", "date", "copies"].into_iter().find(|key| test.at(&[key]).is_some()) {
            return Err(key_fault(test, &[key], format!("`{key}` goes with `spans`"), "remove it".into()));
        }
        let paths = match paths {
            Paths::One(path) => vec![self.beside(&path)],
            Paths::Many(paths) => paths.iter().map(|path| self.beside(path)).collect(),
        };
        Inputs::open(&paths).map_err(|error| fault(test, &["trace"], format!("{error:#}"), PATHS_START))
    }

    /// The test's own rules, else the file's. `None` is the defaults.
    pub fn rules(&self, index: usize) -> Result<Option<RulesFile>> {
        let own = self.document.at(&["tests", &index.to_string(), "rules"]);
        let Some(rules) = own.or_else(|| self.document.at(&["rules"])) else { return Ok(None) };
        let Value::String(name) = rules.deserialize()? else { return RulesFile::from_document(rules).map(Some) };
        let path = self.beside(Path::new(&name));
        if let Err(error) = path.metadata() {
            return Err(fault(&rules, &[], format!("cannot read {}: {error}", path.display()), PATHS_START));
        }
        RulesFile::load(&path).map(Some)
    }

    fn beside(&self, path: &Path) -> PathBuf {
        let path = self.document.path().with_file_name("").join(path);
        // A test never reads standard input.
        if path == Path::new("-") { Path::new(".").join(path) } else { path }
    }
}

const PATHS_START: &str = "the path starts at this file's folder";
