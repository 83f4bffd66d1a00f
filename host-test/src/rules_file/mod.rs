//! Reads a rules file into the JSON that the plugin takes, and shows the plugin's problems in it.
//!
//! Nothing here validates a rule: the plugin does that.

mod document;
mod finding;
mod lookalikes;
mod node;
mod yaml;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::value::RawValue;

pub use self::document::Document;
pub use self::finding::Finding;
use self::finding::{Fault, read_text};
use self::node::{Content, Node};
use crate::plugin::Problem;

const MAX_PRICE_TABLE_BYTES: u64 = 16 << 20;
const PROBLEMS_SHOWN: usize = 20;

pub struct RulesFile {
    document: Document,
    json: String,
    files: Vec<PathBuf>,
}

impl RulesFile {
    pub fn load(path: &Path) -> Result<Self> {
        Self::from_document(Document::load(path)?)
    }

    /// Rules that are part of another file, found with [`Document::at`].
    pub fn from_document(document: Document) -> Result<Self> {
        Self::new(document).map_err(Finding::into_error)
    }

    /// As [`load`](Self::load), with the error in parts.
    pub fn read(path: &Path) -> Result<Self, Finding> {
        Self::new(Document::read(path)?)
    }

    fn new(document: Document) -> Result<Self, Finding> {
        let mut files = vec![document.path().to_owned()];
        let mut rules = document.root().clone();
        if let Some(table) = rules.get_mut("prices").and_then(|prices| prices.get_mut("table"))
            && let Content::Text(name) = &table.content
        {
            let path = document.path().with_file_name("").join(&**name);
            table.content = Content::Json(price_table(&path, table).map_err(|fault| document.finding(fault))?.into());
            files.push(path);
        }
        let json = match rules.content {
            Content::Null => "{}".to_owned(),
            _ => serde_json::to_string(&rules).expect("every key is text"),
        };
        Ok(Self { document, json, files })
    }

    pub fn json(&self) -> &str {
        &self.json
    }

    /// The rules file, and the price table that it names.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Each problem with its place, in the order of the file.
    pub fn findings(&self, problems: &[Problem]) -> Vec<Finding> {
        let mut findings: Vec<_> =
            problems.iter().take(PROBLEMS_SHOWN).map(|found| self.document.locate(found)).collect();
        findings.sort_by_key(Finding::position);
        findings
    }

    /// Each problem with its line, the marked text and its suggestion, safe for a terminal.
    pub fn explain(&self, problems: &[Problem]) -> String {
        let mut parts: Vec<_> = self.findings(problems).iter().map(Finding::to_string).collect();
        if problems.len() > PROBLEMS_SHOWN {
            parts.push(format!("and {} more", problems.len() - PROBLEMS_SHOWN));
        }
        parts.join("\n\n")
    }
}

fn price_table(path: &Path, named_by: &Node) -> Result<Box<RawValue>, Fault> {
    let fault = |message, help| Fault::new(named_by.range.clone(), message).help(help);
    let text = read_text(path, MAX_PRICE_TABLE_BYTES).map_err(|error| {
        fault(
            format!("cannot read the price table {}: {error}", path.display()),
            "the path starts at this file's folder",
        )
    })?;
    RawValue::from_string(text).map_err(|error| {
        fault(format!("the price table {} is not JSON: {error}", path.display()), "it takes the format of genai-prices")
    })
}
