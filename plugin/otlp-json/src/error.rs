//! What went wrong, and where.

use std::fmt;

use crate::MAX_REQUEST_BYTES;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in a request. It shows as `line 3, column 9, at resourceSpans[0].resource: cause`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Fault>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Fault {
    cause: String,
    /// Innermost first.
    path: Vec<Step>,
    /// The line and column in JSON, from 1.
    position: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Key(&'static str),
    Index(usize),
}

const STEPS_SHOWN: usize = 16;

impl Error {
    #[cold]
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self(Box::new(Fault { cause: cause.into(), path: Vec::new(), position: None }))
    }

    pub(crate) fn too_deep() -> Self {
        Self::new("nested too deeply: the limit is 100 lists or maps within one another")
    }

    pub(crate) fn too_large() -> Self {
        Self::new(format!("the request is over the limit of {} MiB as protobuf", MAX_REQUEST_BYTES >> 20))
    }

    pub(crate) fn in_key(mut self, key: &'static str) -> Self {
        self.0.path.push(Step::Key(key));
        self
    }

    pub(crate) fn in_item(mut self, index: usize) -> Self {
        self.0.path.push(Step::Index(index));
        self
    }

    /// Places the fault just after the text `before`, unless it has a place.
    pub(crate) fn after(mut self, before: &[u8]) -> Self {
        self.0.position.get_or_insert_with(|| {
            let last_line = memchr::memrchr(b'\n', before).map_or(before, |newline| &before[newline + 1..]);
            let characters = last_line.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
            (memchr::memchr_iter(b'\n', before).count() as u64 + 1, characters as u64 + 1)
        });
        self
    }

    /// Moves the position, for JSON that began at this line and column of a longer file.
    #[must_use]
    pub fn starting_at(mut self, line: u64, column: u64) -> Self {
        self.0.position = self.0.position.map(|position| match position {
            (1, own_column) => (line, column + own_column - 1),
            (own_line, own_column) => (line + own_line - 1, own_column),
        });
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Fault { cause, path, position } = &*self.0;
        if let Some((line, column)) = position {
            write!(f, "line {line}, column {column}{}", if path.is_empty() { ": " } else { ", " })?;
        }
        for (depth, step) in path.iter().rev().take(STEPS_SHOWN).enumerate() {
            match step {
                Step::Key(key) if depth == 0 => write!(f, "at {key}")?,
                Step::Key(key) => write!(f, ".{key}")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        match path.len() {
            0 => write!(f, "{cause}"),
            1..=STEPS_SHOWN => write!(f, ": {cause}"),
            _ => write!(f, "...: {cause}"),
        }
    }
}

impl std::error::Error for Error {}

/// The start of a sender's text, quoted and safe to print.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
