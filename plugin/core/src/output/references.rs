//! Replaces moved values by their references.

use super::Additions;
use super::splice::splice;
use crate::api::Sha256;
use crate::extract::{Encoding, Move};
use crate::rules::RefStyle;
use crate::wire::{Attribute, Fields, Malformed, tag, write};

/// The keys that the GenAI conventions give a `<key>_ref`.
const CONVENTIONAL: [&[u8]; 4] =
    [b"gen_ai.input.messages", b"gen_ai.output.messages", b"gen_ai.system_instructions", b"gen_ai.tool.definitions"];

/// Stands where a status message or an event's name was.
const MOVED: &[u8] = b"(moved)";

pub struct Reference<'a> {
    pub moved: &'a Move,
    /// `None` when the value is dropped and only its hash stays.
    pub url: Option<String>,
    pub digest: Sha256,
    pub size: usize,
}

/// The span with `tags` added and each reference, in the order of their holders, for its value.
pub fn rewrite_span(
    span: &[u8],
    tags: Vec<u8>,
    references: &[Reference<'_>],
    style: RefStyle,
) -> Result<Vec<u8>, Malformed> {
    let mut out = Vec::with_capacity(span.len().min(2048) + tags.len());
    let mut rest = references;
    let own = take_holder(&mut rest, None);
    let mut event_index = 0;
    let holder = Holder { message: span, references: own, style };
    holder.write(
        Additions { field: tag::ATTRIBUTES, encoded: tags },
        &mut out,
        |number, content, out| match number {
            tag::EVENTS => {
                let references = take_holder(&mut rest, Some(event_index));
                event_index += 1;
                if !references.is_empty() {
                    write::bytes(out, number, &Holder { message: content, references, style }.event()?);
                }
                Ok(!references.is_empty())
            }
            tag::STATUS if holder.moves(Encoding::StatusMessage) => {
                write::bytes(out, number, &without_message(content)?);
                Ok(true)
            }
            _ => Ok(false),
        },
    )?;
    Ok(out)
}

fn take_holder<'a, 'b>(rest: &mut &'a [Reference<'b>], event: Option<usize>) -> &'a [Reference<'b>] {
    let count = rest.iter().take_while(|reference| reference.moved.event == event).count();
    rest.split_off(..count).unwrap_or_default()
}

fn without_message(status: &[u8]) -> Result<Vec<u8>, Malformed> {
    let mut out = Vec::new();
    let mut fields = Fields::new(status);
    while let Some((number, _, raw)) = fields.read_raw()? {
        match number {
            tag::STATUS_MESSAGE => write::bytes(&mut out, number, MOVED),
            _ => out.extend_from_slice(raw),
        }
    }
    Ok(out)
}

/// A span or an event, and the references that go on it.
struct Holder<'a> {
    message: &'a [u8],
    references: &'a [Reference<'a>],
    style: RefStyle,
}

impl Holder<'_> {
    fn moves(&self, encoding: Encoding) -> bool {
        self.references.iter().any(|reference| reference.moved.encoding == encoding)
    }

    fn event(&self) -> Result<Vec<u8>, Malformed> {
        let mut out = Vec::new();
        self.write(Additions::new(tag::EVENT_ATTRIBUTES), &mut out, |number, _, out| {
            let replaces = number == tag::EVENT_NAME && self.moves(Encoding::EventName);
            if replaces {
                write::bytes(out, number, MOVED);
            }
            Ok(replaces)
        })?;
        Ok(out)
    }

    fn write(
        &self,
        mut added: Additions,
        out: &mut Vec<u8>,
        other: impl FnMut(u32, &[u8], &mut Vec<u8>) -> Result<bool, Malformed>,
    ) -> Result<(), Malformed> {
        self.references.iter().for_each(|reference| self.describe(reference, &mut added));
        let mut moved: Vec<_> = self.references.iter().flat_map(|reference| &reference.moved.members).collect();
        moved.sort_unstable();
        splice(self.message, &added, out, |place, _| moved.binary_search(&&place).is_ok(), other)
    }

    fn describe(&self, reference: &Reference<'_>, added: &mut Additions) {
        let key = &*reference.moved.key;
        let joint = if self.style == RefStyle::Dotted { b"." } else { b"_" };
        let named = |suffix: &str| [key, joint, suffix.as_bytes()].concat();
        if let Some(url) = &reference.url {
            added.text(named("ref"), url);
            if self.style == RefStyle::Dotted && CONVENTIONAL.contains(&key) {
                let conventional = [key, b"_ref"].concat();
                if !Fields::new(self.message).repeated(added.field).any(|sent| Attribute::key_of(sent) == conventional)
                {
                    added.text(conventional, url);
                }
            }
        }
        let mut hash = [0; 71];
        let (scheme, digits) = hash.split_at_mut(7);
        scheme.copy_from_slice(b"sha256:");
        hex::encode_to_slice(reference.digest, digits).expect("64 digits hold 32 bytes");
        added.value(named("hash"), crate::wire::Value::String(&hash));
        added.count(named("size"), reference.size as u64);
        reference.moved.encoding.label().iter().for_each(|label| added.text(named("encoding"), label));
    }
}
