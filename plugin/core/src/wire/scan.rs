//! The one pass that every span of every batch takes.

use super::{Attribute, Field, Fields, Malformed, tag};
use crate::ids::{SpanId, TraceId};

/// Where a span sits in its batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place<'a> {
    /// The encoded `Resource`.
    pub resource: &'a [u8],
    /// The encoded `InstrumentationScope`.
    pub scope: &'a [u8],
    /// The encoded `Span`.
    pub span: &'a [u8],
}

/// A span's own fields, without its attributes and events.
#[derive(Clone, Copy, Debug, Default)]
pub struct Header<'a> {
    pub trace: TraceId,
    pub id: SpanId,
    pub parent: SpanId,
    pub name: &'a [u8],
    pub start: u64,
    pub end: u64,
    pub flags: u32,
    pub attribute_count: u32,
    /// Its events and their attributes.
    pub event_parts: u32,
    /// It has an event or an error status, so it may have ended badly.
    pub may_have_failed: bool,
}

impl<'a> Header<'a> {
    /// Reads an encoded span, and shows each attribute's key to `on_key`.
    #[inline(always)]
    pub fn parse(span: &'a [u8], mut on_key: impl FnMut(&'a [u8])) -> Result<Self, Malformed> {
        let mut header = Self::default();
        let mut fields = Fields::new(span);
        while let Some(field) = fields.read()? {
            match field {
                (tag::ATTRIBUTES, Field::Bytes(attribute)) => {
                    header.attribute_count += 1;
                    on_key(Attribute::key_of(attribute));
                }
                (tag::TRACE_ID, Field::Bytes(id)) => header.trace = TraceId::from_wire(id),
                (tag::SPAN_ID, Field::Bytes(id)) => header.id = SpanId::from_wire(id),
                (tag::PARENT_SPAN_ID, Field::Bytes(id)) => header.parent = SpanId::from_wire(id),
                (tag::NAME, Field::Bytes(name)) => header.name = name,
                (tag::START, Field::Fixed64(time)) => header.start = time,
                (tag::END, Field::Fixed64(time)) => header.end = time,
                (tag::FLAGS, Field::Fixed32(flags)) => header.flags = flags,
                (tag::EVENTS, Field::Bytes(event)) => {
                    header.may_have_failed = true;
                    header.event_parts += 1 + count_event_attributes(event);
                }
                // Anything but a bare code of UNSET or OK.
                (tag::STATUS, Field::Bytes(status)) => header.may_have_failed |= !matches!(status, [] | [0x18, 0 | 1]),
                _ => {}
            }
        }
        Ok(header)
    }

    /// No parent, an all-zero parent, or its own parent.
    pub fn is_parentless(&self) -> bool {
        self.parent.is_none() || self.parent == self.id
    }

    pub fn has_remote_parent(&self) -> bool {
        const KNOWN_AND_REMOTE: u32 = 0x300;
        self.flags & KNOWN_AND_REMOTE == KNOWN_AND_REMOTE
    }
}

#[inline(never)]
fn count_event_attributes(event: &[u8]) -> u32 {
    Fields::new(event).repeated(tag::EVENT_ATTRIBUTES).count() as u32
}

/// Shows every span of a batch to `visit`, in order.
#[inline(always)]
pub fn scan<'a>(batch: &'a [u8], mut visit: impl FnMut(Place<'a>) -> Result<(), Malformed>) -> Result<(), Malformed> {
    each(batch, tag::RESOURCE_SPANS, |resource_spans| {
        let resource = Fields::new(resource_spans).first(tag::RESOURCE);
        each(resource_spans, tag::SCOPE_SPANS, |scope_spans| {
            let scope = Fields::new(scope_spans).first(tag::SCOPE);
            each(scope_spans, tag::SPANS, |span| visit(Place { resource, scope, span }))
        })
    })
}

#[inline(always)]
fn each<'a>(
    message: &'a [u8],
    wanted: u32,
    mut visit: impl FnMut(&'a [u8]) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    let mut fields = Fields::new(message);
    while let Some((number, field)) = fields.read()? {
        match field {
            Field::Bytes(bytes) if number == wanted => visit(bytes)?,
            _ if number == wanted => return Err(Malformed),
            _ => {}
        }
    }
    Ok(())
}
