//! Cuts a stream of JSON into its objects, whether they stand alone, one a line, or in lists.

use std::io::{self, BufRead};

use anyhow::{Context, Result, bail, ensure};
use memchr::{memchr_iter, memchr3, memrchr};
use runfold_otlp_json::MAX_JSON_DEPTH;

use super::MAX_JSON_BYTES;
use super::layers::Plain;

/// The most blank space between two objects.
const MAX_GAP_BYTES: usize = 64 << 20;

/// The text of an object. One that is damaged ends where that shows, for the parser to explain.
pub struct Object {
    pub text: Vec<u8>,
    pub line: u64,
    pub column: u64,
}

pub struct Objects {
    stream: Plain,
    line: u64,
    column: u64,
    list: List,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum List {
    Outside,
    BeforeItem,
    AfterItem,
}

impl Objects {
    pub fn new(stream: Plain) -> Self {
        Self { stream, line: 1, column: 1, list: List::Outside }
    }

    pub fn read(&mut self) -> Result<Option<Object>> {
        if !self.find_object().with_context(|| format!("line {}, column {}", self.line, self.column))? {
            return Ok(None);
        }
        let (line, column) = (self.line, self.column);
        let text = self.take_object().with_context(|| format!("line {line}, column {column}"))?;
        Ok(Some(Object { text, line, column }))
    }

    fn find_object(&mut self) -> Result<bool> {
        let mut gap = 0;
        loop {
            let buffer = self.stream.fill_buf()?;
            // Files that were joined may each bring a byte-order mark.
            let blank = buffer.iter().take_while(|byte| byte.is_ascii_whitespace() || b"\xef\xbb\xbf".contains(byte));
            let blank = blank.count();
            match (buffer.first(), self.list) {
                _ if blank > 0 => {}
                (None, List::Outside) => return Ok(false),
                (None, _) => bail!("the JSON is cut short: the list is not closed"),
                (Some(b'{'), List::Outside) => return Ok(true),
                (Some(b'{'), List::BeforeItem) => {
                    self.list = List::AfterItem;
                    return Ok(true);
                }
                (Some(b'['), List::Outside) | (Some(b','), List::AfterItem) => self.list = List::BeforeItem,
                (Some(b']'), List::BeforeItem | List::AfterItem) => self.list = List::Outside,
                (Some(_), list) => {
                    let line = buffer.split(|&byte| byte == b'\n').next().unwrap_or_default();
                    let expected = if list == List::AfterItem { "`,` or `]`" } else { "a request, starting with `{`" };
                    bail!("expected {expected}, found `{}`", line[..line.len().min(24)].escape_ascii());
                }
            }
            self.advance(blank.max(1))?;
            // Brackets count for more, because each takes a turn of this loop.
            gap += blank.max(64);
            ensure!(gap <= MAX_GAP_BYTES, "no request within the limit of {} MiB of blank space", MAX_GAP_BYTES >> 20);
        }
    }

    fn take_object(&mut self) -> Result<Vec<u8>> {
        let (mut text, mut nesting) = (Vec::new(), Nesting::default());
        loop {
            let buffer = self.stream.fill_buf()?;
            let end = nesting.find_end(buffer);
            let length = end.unwrap_or(buffer.len());
            let limit = MAX_JSON_BYTES >> 20;
            ensure!(text.len() + length <= MAX_JSON_BYTES, "the request is over the limit of {limit} MiB of JSON");
            text.extend_from_slice(&buffer[..length]);
            self.advance(length)?;
            if end.is_some() || length == 0 {
                return Ok(text);
            }
        }
    }

    fn advance(&mut self, length: usize) -> io::Result<()> {
        let mut passed = &self.stream.fill_buf()?[..length];
        if let Some(last_break) = memrchr(b'\n', passed) {
            self.line += memchr_iter(b'\n', passed).count() as u64;
            self.column = 1;
            passed = &passed[last_break + 1..];
        }
        self.column += passed.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() as u64;
        self.stream.consume(length);
        Ok(())
    }
}

/// Follows brackets and strings, and checks nothing else.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    /// The length of the part of `text` that ends the object, if it does.
    fn find_end(&mut self, text: &[u8]) -> Option<usize> {
        let mut offset = 0;
        while offset < text.len() {
            if self.in_string && !self.escaped {
                offset += memchr3(b'"', b'\\', b'\n', &text[offset..])?;
            }
            let byte = text[offset];
            offset += 1;
            match byte {
                b'\n' if self.in_string => return Some(offset),
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.escaped = self.in_string,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
            if self.depth == 0 || self.depth > MAX_JSON_DEPTH {
                return Some(offset);
            }
        }
        None
    }
}
