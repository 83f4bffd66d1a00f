//! The results of tests, as text, JSON and JUnit XML.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use comfy_table::CellAlignment::Left;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use super::check;
use super::expect::Mismatch;
use crate::{cli, table, text};

const MISMATCHES_SHOWN: usize = 20;
/// Longer values go one above the other.
const MAX_CELL: usize = 48;
const MAX_VALUE: usize = 2000;

#[derive(Default, Serialize)]
pub struct Results {
    passed: u64,
    failed: u64,
    errors: u64,
    tests: Vec<Entry>,
    /// Bad rules would otherwise be explained once for each test that uses them.
    #[serde(skip)]
    errors_told: HashSet<String>,
}

#[derive(Serialize)]
struct Entry {
    file: String,
    /// `None` when the result is of the whole file.
    name: Option<String>,
    status: Status,
    #[serde(flatten)]
    verdict: Verdict,
    #[serde(skip)]
    time: Duration,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Passed,
    Failed,
    /// The test, its rules or its trace could not be used.
    Error,
}

/// What was wrong, if anything.
#[derive(Serialize)]
pub struct Verdict {
    message: Option<String>,
    mismatches: Vec<Mismatch>,
}

impl Verdict {
    pub fn of(mismatches: Vec<Mismatch>) -> Self {
        Self { message: None, mismatches }
    }

    pub fn because(message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), mismatches: Vec::new() }
    }

    /// Expected beside actual. It is safe for a terminal.
    fn describe(&self) -> String {
        if let Some(message) = &self.message {
            return text::safe_lines(message);
        }
        let shown = || self.mismatches.iter().take(MISMATCHES_SHOWN);
        let cells = |mismatch: &Mismatch| {
            let key = mismatch.of.as_ref().map_or(mismatch.key.clone(), |of| format!("{of}: {}", mismatch.key));
            [key, mismatch.expected.to_string(), check::describe(&mismatch.actual)]
                .map(|cell| text::safe_within(&cell, MAX_VALUE))
        };
        let rows: Vec<_> = shown().map(cells).collect();
        let mut lines = if rows.iter().flat_map(|row| &row[1..]).all(|cell| cell.chars().count() <= MAX_CELL) {
            let heading = ["VALUE", "EXPECTED", "ACTUAL"].map(String::from);
            vec![table::columns([heading].into_iter().chain(rows), [Left; 3]).trim_fmt()]
        } else {
            let stacked =
                |[key, expected, actual]: [String; 3]| format!("{key}\n  expected  {expected}\n  actual    {actual}");
            rows.into_iter().map(stacked).collect()
        };
        let mut reasons: Vec<_> =
            shown().filter_map(|it| Some(format!("{}: {}", it.key, it.because.as_ref()?))).collect();
        reasons.dedup();
        lines.extend(reasons.iter().map(|reason| format!("why {}", text::safe_within(reason, MAX_VALUE))));
        if self.mismatches.len() > MISMATCHES_SHOWN {
            lines.push(format!("and {} more", self.mismatches.len() - MISMATCHES_SHOWN));
        }
        lines.join("\n")
    }
}

impl Results {
    /// An error is explained on standard error at once.
    pub fn add(&mut self, file: &Path, name: Option<&str>, started: Instant, verdict: Result<Verdict>) {
        let (status, counter, verdict) = match verdict {
            Ok(verdict) if verdict.message.is_none() && verdict.mismatches.is_empty() => {
                (Status::Passed, &mut self.passed, verdict)
            }
            Ok(verdict) => (Status::Failed, &mut self.failed, verdict),
            Err(error) => {
                let message = format!("{error:#}");
                if self.errors_told.insert(message.clone()) {
                    cli::print_error(&error);
                    cli::note("");
                }
                (Status::Error, &mut self.errors, Verdict::because(message.trim_start_matches("error: ")))
            }
        };
        *counter += 1;
        let (file, name) = (file.display().to_string(), name.map(str::to_owned));
        self.tests.push(Entry { file, name, status, verdict, time: started.elapsed() });
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.errors > 0 { 2 } else { u8::from(self.failed > 0) })
    }

    pub fn write_text(&self, out: &mut dyn Write) -> Result<()> {
        for entries in self.by_file() {
            writeln!(out, "{}", text::safe(&entries[0].file))?;
            for entry in entries {
                let (mark, colour, detail) = match entry.status {
                    Status::Passed => ("ok", AnsiColor::Green, String::new()),
                    Status::Failed => ("FAIL", AnsiColor::Red, entry.verdict.describe()),
                    Status::Error => ("ERROR", AnsiColor::Red, entry.headline()),
                };
                let style = Style::new().fg_color(Some(colour.into()));
                let mut lines = entry.name.iter().map(|name| text::safe(name)).chain(detail.lines().map(Into::into));
                writeln!(out, "  {style}{mark:5}{style:#}  {}", lines.next().unwrap_or_default())?;
                lines.try_for_each(|line| writeln!(out, "           {line}"))?;
            }
        }
        let errors = if self.errors > 0 { format!(", {} could not run", self.errors) } else { String::new() };
        Ok(writeln!(out, "\n{} passed, {} failed{errors}", self.passed, self.failed)?)
    }

    pub fn junit(&self) -> Result<String> {
        let mut report = Report::new("runfold");
        report.set_time(self.tests.iter().map(|entry| entry.time).sum());
        for entries in self.by_file() {
            let mut suite = TestSuite::new(for_xml(&entries[0].file));
            suite
                .set_time(entries.iter().map(|entry| entry.time).sum())
                .add_test_cases(entries.iter().map(Entry::case));
            report.add_test_suite(suite);
        }
        Ok(report.to_string()?)
    }

    fn by_file(&self) -> impl Iterator<Item = &[Entry]> {
        self.tests.chunk_by(|one, next| one.file == next.file)
    }
}

impl Entry {
    fn headline(&self) -> String {
        let line = match self.verdict.mismatches.first() {
            Some(it) => format!("{}: expected {}, actual {}", it.key, it.expected, check::describe(&it.actual)),
            None => self.verdict.message.iter().flat_map(|message| message.lines().next()).collect(),
        };
        text::safe_within(&line, 200)
    }

    fn case(&self) -> TestCase {
        let mut status = match self.status {
            Status::Passed => TestCaseStatus::success(),
            Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Status::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        status.set_message(for_xml(&self.headline())).set_description(for_xml(&self.verdict.describe()));
        let mut case = TestCase::new(for_xml(self.name.as_ref().unwrap_or(&self.file)), status);
        case.set_classname(for_xml(&self.file)).set_time(self.time);
        case
    }
}

/// XML has no way to write control characters, nor these two.
fn for_xml(text: &str) -> String {
    text::safe_lines(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
