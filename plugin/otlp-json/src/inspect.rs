//! Checks protobuf requests without decoding them.

use crate::error::{Error, Result};
use crate::schema::{Field, Kind, Message, REQUEST, SPAN};
use crate::wire::{Fields, Value, deeper};

/// An item of a list may take two bytes on the wire and a hundred once read. 64 MiB of embeddings hold 6,100,000.
const MAX_ITEMS: usize = 8_000_000;

/// Checks that `request` is OTLP traces throughout, and counts its spans. Invalid UTF-8 is no fault.
pub fn count_spans(request: &[u8]) -> Result<usize> {
    let (mut spans, mut items) = (0, 0);
    walk(request, &REQUEST, 0, &mut |field, bytes| {
        spans += usize::from(matches!(field.kind, Kind::Message(message) if std::ptr::eq(message, &SPAN)));
        items += usize::from(field.repeated);
        match field.kind {
            _ if items > MAX_ITEMS => Err(Error::new(format!(
                "the request is over the limit of {MAX_ITEMS} spans, attributes, events and other items"
            ))),
            Kind::Id(size) if !bytes.is_empty() && bytes.len() != size => {
                Err(Error::new(format!("expected an id of {size} bytes, found {}", bytes.len())))
            }
            _ => Ok(()),
        }
    })?;
    Ok(spans)
}

/// Whether `request` is OTLP logs or metrics. They are framed as traces are, down to the record.
pub fn is_logs_or_metrics(request: &[u8]) -> bool {
    fn nested(message: &[u8], wanted: u32) -> impl Iterator<Item = &[u8]> {
        Fields::new(message).filter_map(move |field| match field {
            Ok((number, Value::Bytes(bytes))) if number == wanted => Some(bytes),
            _ => None,
        })
    }
    let mut records = nested(request, 1).flat_map(|resource| nested(resource, 2)).flat_map(|scope| nested(scope, 2));
    records.next().is_some_and(|record| {
        let has = |test: fn((u32, Value)) -> bool| Fields::new(record).flatten().any(test);
        let span_ids = has(|field| matches!(field, (1, Value::Bytes(id)) if id.len() == 16))
            && has(|field| matches!(field, (2, Value::Bytes(id)) if id.len() == 8));
        let span_times = has(|field| matches!(field, (7 | 8, Value::Fixed64(_))));
        let log_times = has(|field| matches!(field, (1 | 11, Value::Fixed64(_))));
        let metric_name =
            has(|field| matches!(field, (1, Value::Bytes(name)) if name.iter().all(u8::is_ascii_graphic)));
        let metric_data = has(|field| matches!(field, (5 | 7 | 9..=11, Value::Bytes([] | [0x0a | 0x10, ..]))));
        !span_ids && !span_times && (log_times || metric_name && metric_data)
    })
}

/// Shows `visit` every length-delimited field that OTLP defines, at any depth.
fn walk(
    bytes: &[u8],
    message: &Message,
    depth: usize,
    visit: &mut impl FnMut(&Field, &[u8]) -> Result<()>,
) -> Result<()> {
    for (position, found) in Fields::new(bytes).enumerate() {
        let (number, value) = found?;
        let Some(field) = message.numbered(number) else { continue };
        let checked = value.check(field).and_then(|()| {
            let Value::Bytes(content) = value else { return Ok(()) };
            visit(field, content)?;
            let Kind::Message(inner) = field.kind else { return Ok(()) };
            walk(content, inner, deeper(depth)?, visit)
        });
        checked.map_err(|error| {
            let index = Fields::new(bytes).take(position).flatten().filter(|&(earlier, _)| earlier == number).count();
            if field.repeated { error.in_item(index) } else { error }.in_key(field.name)
        })?;
    }
    Ok(())
}
