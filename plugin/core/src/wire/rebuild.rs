//! Copies a batch with some of its spans changed.

use std::ops::Range;

use super::{Field, Fields, Malformed, range_within, tag, write};

/// What becomes of one span.
#[derive(Clone, Debug)]
pub struct Change {
    /// Where the span lies in the batch.
    pub span: Range<usize>,
    pub fate: Fate,
}

/// A group that is left with no spans goes too.
#[derive(Clone, Debug)]
pub enum Fate {
    Replaced(Vec<u8>),
    /// It is replaced, and goes to a batch of its own with its resource and scope.
    SplitOff(Vec<u8>),
    Removed,
}

#[derive(Debug, Default)]
pub struct Rebuilt {
    pub batch: Vec<u8>,
    pub split_off: Vec<Vec<u8>>,
}

/// `changes` are in the batch's order.
pub fn rebuild(batch: &[u8], changes: &[Change]) -> Result<Rebuilt, Malformed> {
    let mut rebuilder = Rebuilder { batch, changes, split_off: Vec::new() };
    let mut out = Vec::new();
    if !rebuilder.copy(batch, &[tag::RESOURCE_SPANS, tag::SCOPE_SPANS, tag::SPANS], &mut out)? {
        out.clear();
    }
    Ok(Rebuilt { batch: out, split_off: rebuilder.split_off })
}

struct Rebuilder<'a> {
    batch: &'a [u8],
    changes: &'a [Change],
    split_off: Vec<Vec<u8>>,
}

impl Rebuilder<'_> {
    /// Copies a message whose children are the fields numbered `path[0]`. Says whether any is left.
    fn copy(&mut self, message: &[u8], path: &[u32], out: &mut Vec<u8>) -> Result<bool, Malformed> {
        let first_split = self.split_off.len();
        let mut has_children = false;
        let (mut own_fields, mut group) = (Vec::new(), Vec::new());
        let mut fields = Fields::new(message);
        while let Some((number, field, raw)) = fields.read_raw()? {
            let child = match field {
                Field::Bytes(child) if number == path[0] => child,
                _ => {
                    out.extend_from_slice(raw);
                    own_fields.push(raw);
                    continue;
                }
            };
            let end = range_within(self.batch, child).end;
            let before = out.len();
            match self.changes.split_first().filter(|(next, _)| next.span.end <= end) {
                None => out.extend_from_slice(raw),
                Some((change, rest)) if path.len() == 1 => {
                    self.changes = rest;
                    match &change.fate {
                        Fate::Replaced(span) => write::bytes(out, number, span),
                        Fate::SplitOff(span) => self.split_off.push(span.clone()),
                        Fate::Removed => {}
                    }
                }
                Some(_) => {
                    group.clear();
                    if self.copy(child, &path[1..], &mut group)? {
                        write::bytes(out, number, &group);
                    }
                }
            }
            has_children |= out.len() > before;
        }
        for split in &mut self.split_off[first_split..] {
            let child = std::mem::replace(split, own_fields.concat());
            write::bytes(split, path[0], &child);
        }
        Ok(has_children)
    }
}
