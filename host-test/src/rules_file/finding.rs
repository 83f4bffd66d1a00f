//! A fault at a place in a file, and how it is shown.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serialize;

use super::lookalikes;
use crate::text::{self, Diagnostic};

/// A fault in some bytes of a text.
pub struct Fault {
    range: Range<usize>,
    message: String,
    suggestion: Option<String>,
}

impl Fault {
    pub fn new(range: Range<usize>, message: impl Into<String>) -> Self {
        Self { range, message: message.into(), suggestion: None }
    }

    pub fn help(self, suggestion: impl Into<String>) -> Self {
        Self { suggestion: Some(suggestion.into()), ..self }
    }
}

/// A fault, ready to show. It displays with its line and the marked text, and serialises as its parts.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// From 1, and none when the file could not be read.
    line: Option<u32>,
    column: Option<u32>,
    /// The keys and indexes that lead to it, where the plugin found it.
    pub(super) path: Vec<String>,
    message: String,
    suggestion: Option<String>,
    #[serde(skip)]
    rendered: String,
}

impl Finding {
    pub(super) fn new(file: &Path, source: &str, Fault { range, message, suggestion }: Fault) -> Self {
        let range = source.floor_char_boundary(range.start)..source.ceil_char_boundary(range.end.max(range.start));
        let before = &source[..range.start];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        let suggestion = lookalikes::note(&source[range.clone()]).filter(|_| !message.contains("(U+")).or(suggestion);

        let name = file.to_string_lossy();
        let snippet = Snippet::source(source).path(text::safe(&name)).annotation(AnnotationKind::Primary.span(range));
        let help = suggestion.as_deref().map(|suggestion| Level::HELP.message(text::safe_within(suggestion, 1000)));
        let report = Level::ERROR.primary_title(text::safe_within(&message, 1000)).element(snippet).elements(help);
        let rendered = text::safe_lines(&Renderer::plain().render(&[report]));
        Self {
            line: line.try_into().ok(),
            column: column.try_into().ok(),
            path: Vec::new(),
            message,
            suggestion,
            rendered,
        }
    }

    pub(super) fn unreadable(file: &Path, error: &io::Error) -> Self {
        let message = format!("cannot read {}: {error}", file.display());
        let rendered = format!("error: {}", text::safe(&message));
        Self { line: None, column: None, path: Vec::new(), message, suggestion: None, rendered }
    }

    pub(super) fn position(&self) -> (Option<u32>, Option<u32>) {
        (self.line, self.column)
    }

    /// An error that the command prints as it is.
    pub fn into_error(self) -> anyhow::Error {
        Diagnostic(self.rendered).into()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.rendered)
    }
}

/// Reads UTF-8, or what a byte-order mark announces. Other bytes are replaced.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    let file = DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?);
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is over the limit of {} MiB", limit >> 20)));
    }
    if bytes.contains(&0) {
        return Err(io::Error::other("it is not text, or is UTF-16 without a byte-order mark; save it as UTF-8"));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
