//! Builds the tree of a YAML file from the parser's events.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, Tag};

use super::finding::Fault;
use super::lookalikes;
use super::node::{Content, Entry, Node};

const MAX_DEPTH: usize = 64;

/// The most that a file may come to with its aliases written out, each value counting as its text
/// and [`NODE_BYTES`].
const MAX_EXPANDED_BYTES: usize = 32 << 20;
const NODE_BYTES: usize = 16;

/// These name things, so `1.10` under one is that text and not a number.
const NAMING_KEYS: [&str; 6] = ["version", "name", "agent", "tenant", "prompt_version", "rules_version"];

const QUOTE_IT: &str = "put the whole value in single quotes";

pub fn parse(text: &str) -> Result<Node, Fault> {
    let mut builder =
        Builder { text, parser: Parser::new_from_str(text), anchors: HashMap::new(), expanded: 0, deepest: 0 };
    let mut root = Node { content: Content::Null, range: 0..0 };
    loop {
        match builder.event()? {
            (Event::StreamEnd { .. }, _) => return Ok(root),
            (event, range) if event.is_node() => {
                let node = builder.node(event, range, 0, false)?;
                match (&root.content, &node.content) {
                    (_, Content::Null) => {}
                    (Content::Null, _) => root = node,
                    _ => {
                        let fault = Fault::new(node.range, "a second YAML document starts here");
                        return Err(fault.help("remove the `---` above it"));
                    }
                }
            }
            _ => {}
        }
    }
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchored>,
    expanded: usize,
    /// The greatest depth reached within the value being built.
    deepest: usize,
}

struct Anchored {
    node: Node,
    bytes: usize,
    height: usize,
}

impl<'a> Builder<'a> {
    fn event(&mut self) -> Result<(Event<'a>, Range<usize>), Fault> {
        loop {
            let end = self.text.len();
            let next = self.parser.next_event().ok_or_else(|| Fault::new(end..end, "the YAML is cut short"))?;
            let (event, span) = next.map_err(|error| syntax(&error, self.text))?;
            if !matches!(event, Event::Comment { .. }) {
                return Ok((event, span.byte_range().unwrap_or_default()));
            }
        }
    }

    fn node(&mut self, event: Event<'a>, range: Range<usize>, depth: usize, is_name: bool) -> Result<Node, Fault> {
        if let Some(id) = event.alias_id() {
            let anchored =
                self.anchors.get(&id).ok_or_else(|| Fault::new(range.clone(), "the alias lies in its anchor"))?;
            let (node, bytes, height) = (anchored.node.clone(), anchored.bytes, anchored.height);
            return self.spend(bytes, depth + height, &range).map(|()| node);
        }
        if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
            let start = self.text[..range.start].rfind(&tag.original()).unwrap_or(range.start);
            return Err(Fault::new(start..start + 1, "a value that starts with `!` is a tag to YAML").help(QUOTE_IT));
        }
        let (anchor, expanded_before, deepest_before) = (event.anchor_id(), self.expanded, self.deepest);
        self.deepest = depth;
        self.spend(NODE_BYTES + event.scalar().map_or(0, |(text, _)| text.len()), depth, &range)?;
        let node = match event {
            Event::Scalar { value, style, tag, .. } => scalar(&value, style, tag.as_deref(), range, is_name)?,
            Event::SequenceStart { .. } => self.list(range, depth + 1, is_name)?,
            _ => self.map(range, depth + 1)?,
        };
        if let Some(id) = anchor {
            let (bytes, height) = (self.expanded - expanded_before, self.deepest - depth);
            self.anchors.insert(id, Anchored { node: node.clone(), bytes, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn spend(&mut self, bytes: usize, depth: usize, range: &Range<usize>) -> Result<(), Fault> {
        self.expanded += bytes;
        self.deepest = self.deepest.max(depth);
        let message = match (depth > MAX_DEPTH, self.expanded > MAX_EXPANDED_BYTES) {
            (true, _) => format!("nested deeper than the limit of {MAX_DEPTH} levels"),
            (_, true) => format!("with its aliases written out, the file is over {} MiB", MAX_EXPANDED_BYTES >> 20),
            _ => return Ok(()),
        };
        Err(Fault::new(range.clone(), message))
    }

    fn list(&mut self, start: Range<usize>, depth: usize, is_name: bool) -> Result<Node, Fault> {
        let mut items = Vec::new();
        loop {
            match self.event()? {
                (Event::SequenceEnd { .. }, end) => {
                    return Ok(Node {
                        content: Content::List(items.into()),
                        range: self.first_line(start.start..end.end),
                    });
                }
                (event, range) => items.push(self.node(event, range, depth, is_name)?),
            }
        }
    }

    fn map(&mut self, start: Range<usize>, depth: usize) -> Result<Node, Fault> {
        let (mut entries, mut merged, mut keys) = (Vec::<Entry>::new(), Vec::new(), HashSet::new());
        let end = loop {
            let (event, key_range) = self.event()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break key_range.end;
            }
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.key(event, key_range.clone(), depth)?;
            let (event, range) = self.event()?;
            let value = self.node(event, range, depth, NAMING_KEYS.contains(&&*key))?;
            if is_merge {
                merge(&value, &mut merged)?;
            } else if keys.insert(key.clone()) {
                entries.push(Entry { key, key_range, value });
            } else {
                let first = entries.iter().find(|entry| entry.key == key).map_or(0, |entry| entry.key_range.start);
                let line = self.text[..first].matches('\n').count() + 1;
                let fault = Fault::new(key_range, format!("the key `{key}` is given twice"));
                return Err(fault.help(format!("join it with the one on line {line}, or remove one")));
            }
        };
        entries.extend(merged.into_iter().filter(|entry| keys.insert(entry.key.clone())));
        Ok(Node { content: Content::Map(entries.into()), range: self.first_line(start.start..end) })
    }

    fn key(&mut self, event: Event<'a>, range: Range<usize>, depth: usize) -> Result<Arc<str>, Fault> {
        let typed = event.scalar().map(|(text, _)| Arc::from(text));
        let node = self.node(event, range, depth, true)?;
        match (typed, node.content) {
            (Some(key), _) | (None, Content::Text(key)) => Ok(key),
            _ => Err(Fault::new(node.range, "a key must be text").help("if this is a value, put it in single quotes")),
        }
    }

    /// A list or a map is marked by its first line.
    fn first_line(&self, range: Range<usize>) -> Range<usize> {
        // A bound on the search, for a long file on one line.
        let end = self.text.floor_char_boundary(range.end.min(range.start + 120));
        let text = self.text.get(range.start..end).unwrap_or_default();
        range.start..range.start + text.lines().next().unwrap_or_default().trim_end().len()
    }
}

fn scalar(
    text: &str,
    style: ScalarStyle,
    tag: Option<&Tag>,
    range: Range<usize>,
    is_name: bool,
) -> Result<Node, Fault> {
    let is_plain = matches!(style, ScalarStyle::Plain { .. });
    if let Some(fault) = lookalikes::in_value(text, is_plain, &range) {
        return Err(fault);
    }
    let is_text = !is_plain || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
    let content = match (!is_text).then(|| Content::plain(text)) {
        Some(Content::Bool(_) | Content::Number(_)) if is_name => Content::Text(text.into()),
        Some(content) => content,
        None => Content::Text(text.into()),
    };
    Ok(Node { content, range })
}

fn merge(value: &Node, merged: &mut Vec<Entry>) -> Result<(), Fault> {
    match &value.content {
        Content::Map(entries) => merged.extend_from_slice(entries),
        Content::List(maps) => maps.iter().try_for_each(|map| merge(map, merged))?,
        _ => return Err(Fault::new(value.range.clone(), "`<<` takes a map, or a list of maps")),
    }
    Ok(())
}

fn syntax(error: &ScanError, text: &str) -> Fault {
    let start = text.floor_char_boundary(error.marker().byte_offset().unwrap_or(0));
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();
    let indentation = &line[..line.len() - line.trim_start().len()];
    if let Some(tab) = indentation.find('\t') {
        let fault = Fault::new(line_start + tab..line_start + tab + 1, "the line is indented with a tab");
        return fault.help("YAML indents with spaces only");
    }
    let fault = Fault::new(start..text.ceil_char_boundary(start + 1), format!("not valid YAML: {}", error.info()));
    let value = line.split_once(": ").map_or("", |(_, value)| value.trim_start());
    match error.kind() {
        ErrorKind::UnknownAnchor | ErrorKind::MissingAnchorOrAliasName => {
            fault.help("a pattern that starts with `*` needs quotes")
        }
        ErrorKind::UnclosedQuotedScalar | ErrorKind::UnclosedFlowCollection { .. } => {
            fault.help("close what opens here")
        }
        _ if value.starts_with(['"', '!']) || value.contains(": ") && !value.starts_with(['{', '[']) => {
            fault.help(QUOTE_IT)
        }
        _ => fault.help("check the indentation, and that each key has a colon and a space after it"),
    }
}
