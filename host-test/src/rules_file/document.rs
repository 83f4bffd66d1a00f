//! A YAML or JSON file, or a part of one, whose values can be traced back to their lines.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use super::finding::{Fault, Finding, read_text};
use super::node::{Content, Node};
use super::yaml;
use crate::plugin::Problem;

const MAX_FILE_BYTES: u64 = 8 << 20;

#[derive(Clone)]
pub struct Document {
    path: PathBuf,
    text: Arc<str>,
    root: Node,
}

impl Document {
    pub fn load(path: &Path) -> Result<Self> {
        Self::read(path).map_err(Finding::into_error)
    }

    pub(super) fn read(path: &Path) -> Result<Self, Finding> {
        let text = read_text(path, MAX_FILE_BYTES).map_err(|error| Finding::unreadable(path, &error))?;
        Self::parse(path, &text)
    }

    /// `path` is only its name in messages.
    pub fn parse(path: &Path, text: &str) -> Result<Self, Finding> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let root = yaml::parse(&text).map_err(|fault| Finding::new(path, &text, fault))?;
        Ok(Self { path: path.to_owned(), text: text.into(), root })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn root(&self) -> &Node {
        &self.root
    }

    /// The part under these keys and list indexes.
    pub fn at(&self, path: &[&str]) -> Option<Self> {
        let root = path.iter().try_fold(&self.root, |node, step| Some(node.child(step)?.0))?;
        Some(Self { path: self.path.clone(), text: self.text.clone(), root: root.clone() })
    }

    /// Reads it as `T`, with the maps' order kept. An error shows the line and marks the text.
    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        let json = serde_json::to_string(&self.root)?;
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&json)).map_err(|error| {
            let steps = error.path().iter().map_while(|segment| match segment {
                Segment::Seq { index } => Some(index.to_string()),
                Segment::Map { key } | Segment::Enum { variant: key } => Some(key.clone()),
                Segment::Unknown => None,
            });
            // The position that serde_json adds is in the JSON, which nobody sees.
            let said = error.inner().to_string();
            let message = said.rsplit_once(" at line ").map_or(&*said, |(message, _)| message).to_owned();
            let in_key = message.starts_with("unknown field");
            self.error(&Problem { path: steps.collect(), in_key, within: None, message, suggestion: None })
        })
    }

    /// An error that shows the problem's line, the marked text and its suggestion.
    pub fn error(&self, problem: &Problem) -> anyhow::Error {
        self.locate(problem).into_error()
    }

    pub(super) fn finding(&self, fault: Fault) -> Finding {
        Finding::new(&self.path, &self.text, fault)
    }

    pub(super) fn locate(&self, problem: &Problem) -> Finding {
        let (mut node, mut key, mut rest) = (&self.root, None, &problem.path[..]);
        while let Some((child, child_key)) = rest.first().and_then(|step| node.child(step)) {
            (node, key, rest) = (child, child_key, &rest[1..]);
        }
        let range = match (&node.content, problem.within, key) {
            (Content::Text(_), ..) if !rest.is_empty() => node.range.clone(),
            (_, _, Some(key)) if problem.in_key || !rest.is_empty() || node.range.is_empty() => key,
            (Content::Text(value), Some(within), _) => {
                let within = within.offset as usize..within.offset as usize + within.length as usize;
                self.part_of(node, value, within).unwrap_or_else(|| node.range.clone())
            }
            _ => node.range.clone(),
        };
        // What the file does not spell out, such as a place in a price table, is named instead.
        let place = if rest.is_empty() { String::new() } else { format!("at `{}`: ", rest.join(".")) };
        let fault = Fault::new(range, place + &problem.message);
        let lacks_space = matches!(&node.content, Content::Text(text) if text.contains(':'));
        let suggestion = match &problem.suggestion {
            _ if lacks_space && problem.message.contains("expected a map") => Some("put a space after the colon"),
            given => given.as_deref(),
        };
        let mut finding = self.finding(suggestion.into_iter().fold(fault, Fault::help));
        finding.path.clone_from(&problem.path);
        finding
    }

    /// Where some bytes of a value were typed. Quotes, escapes and indentation add characters to the
    /// file, so the value's are found in it one after another.
    fn part_of(&self, node: &Node, value: &str, within: Range<usize>) -> Option<Range<usize>> {
        let source = self.text.get(node.range.clone())?;
        let quote = usize::from(source != value && source.starts_with(['"', '\'']));
        let mut typed = source.char_indices().skip(quote);
        let mut part: Option<Range<usize>> = None;
        for (offset, character) in value.char_indices().take_while(|&(offset, _)| offset < within.end) {
            if character.is_ascii_whitespace() {
                continue;
            }
            let start = node.range.start + typed.find(|&(_, found)| found == character)?.0;
            if offset >= within.start {
                part = Some(part.map_or(start, |part| part.start)..start + character.len_utf8());
            }
        }
        part
    }
}
