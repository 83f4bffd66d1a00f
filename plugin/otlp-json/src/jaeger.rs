//! Turns Jaeger's JSON back into OTLP, by undoing OpenTelemetry's mapping to Jaeger.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::cursor::Cursor;
use crate::error::{Error, Result, excerpt};
use crate::schema::{ANY_VALUE, Message, SPAN, SPAN_KINDS, STATUS_CODES};
use crate::wire::{Value, Writer};
use crate::{from_json, scalar};

/// The most spans, or processes, in one trace. They are regrouped in memory.
const MAX_SPANS: usize = 1_000_000;

/// Reads the `data` of a download.
pub(crate) fn traces(json: &mut Cursor, out: &mut Writer) -> Result<()> {
    json.list(|json| {
        let mut trace = Trace::default();
        json.object(|json, key| trace.member(json, key))?;
        trace.write(out)
    })
}

/// Where the parts of a trace lie. The processes usually follow the spans that name them.
#[derive(Default)]
pub(crate) struct Trace<'a> {
    spans: Option<Cursor<'a>>,
    processes: Option<Cursor<'a>>,
}

/// A scope's name and version.
type Scope<'a> = [Cow<'a, str>; 2];

/// The spans of one process.
struct Resource<'a> {
    process: Option<Cursor<'a>>,
    scopes: BTreeMap<Scope<'a>, Vec<Cursor<'a>>>,
}

impl<'a> Trace<'a> {
    pub fn member(&mut self, json: &mut Cursor<'a>, key: &str) -> Result<()> {
        let value = Some(json.skip()?);
        match key {
            "spans" => self.spans = value,
            "processes" => self.processes = value,
            _ => {}
        }
        Ok(())
    }

    pub fn has_processes(&self) -> bool {
        self.processes.is_some()
    }

    pub fn write(self, out: &mut Writer) -> Result<()> {
        self.resources()?.into_values().try_for_each(|Resource { process, scopes }| {
            out.nested(1, |out| {
                out.nested(1, |out| process.map_or(Ok(()), |process| write_process(process, out)))?;
                scopes.into_iter().try_for_each(|([name, version], spans)| {
                    out.nested(2, |out| {
                        out.nested(1, |out| {
                            out.unless_default(1, Value::Bytes(name.as_bytes()));
                            out.unless_default(2, Value::Bytes(version.as_bytes()));
                            Ok(())
                        })?;
                        spans.into_iter().try_for_each(|span| {
                            out.nested(2, |out| write_span(span, out)).map_err(|error| span.place(error))
                        })
                    })
                })
            })
        })
    }

    /// The spans, grouped by where their process lies in the text.
    fn resources(self) -> Result<BTreeMap<Option<usize>, Resource<'a>>> {
        let too_many = |json: &Cursor| json.place(Error::new(format!("a Jaeger trace may have {MAX_SPANS} spans")));
        let mut processes = BTreeMap::new();
        if let Some(mut json) = self.processes {
            json.object(|json, id| {
                processes.insert(id.to_owned(), json.skip()?);
                if processes.len() > MAX_SPANS { Err(too_many(json)) } else { Ok(()) }
            })?;
        }
        let (mut resources, mut count) = (BTreeMap::new(), 0);
        each(self.spans, |json| {
            count += 1;
            if count > MAX_SPANS {
                return Err(too_many(json));
            }
            let span = *json;
            let [id, own_process, tags] = members(json, ["processID", "process", "tags"])?;
            let process = own_process.or(processes.get(&*text(id)?).copied());
            let mut scope = Scope::default();
            each_tag(tags, |tag| {
                if let Some(part) = tag.scope_part() {
                    scope[part] = text(tag.value)?;
                }
                Ok(())
            })?;
            let resource = resources.entry(process.map(|process| process.offset()));
            let resource = resource.or_insert_with(|| Resource { process, scopes: BTreeMap::new() });
            resource.scopes.entry(scope).or_default().push(span);
            Ok(())
        })?;
        Ok(resources)
    }
}

fn write_process(mut json: Cursor, out: &mut Writer) -> Result<()> {
    let [name, tags] = members(&mut json, ["serviceName", "tags"])?;
    if name.is_some() {
        Tag { key: "service.name".into(), kind: "string".into(), value: name }.write(1, out)?;
    }
    each_tag(tags, |tag| tag.write(1, out))
}

fn write_span(mut json: Cursor, out: &mut Writer) -> Result<()> {
    let keys =
        ["traceID", "spanID", "parentSpanID", "operationName", "startTime", "duration", "references", "tags", "logs"];
    let [trace, span, parent, name, start, duration, references, tags, logs] = members(&mut json, keys)?;
    let (trace, span, mut parent) = (id(trace, 16)?, id(span, 8)?, id(parent, 8)?);
    if trace.is_empty() || span.is_empty() {
        return Err(Error::new("a span in Jaeger's JSON needs a `traceID` and a `spanID`"));
    }
    let (start, duration) = (nanoseconds(start)?, nanoseconds(duration)?);
    // A duration from no start is no moment in 1970.
    let end = if start == 0 { 0 } else { start.saturating_add(duration) };
    out.field(1, Value::Bytes(&trace));
    out.field(2, Value::Bytes(&span));
    out.unless_default(5, Value::Bytes(text(name)?.as_bytes()));
    out.unless_default(7, Value::Fixed64(start));
    out.unless_default(8, Value::Fixed64(end));

    parent = if parent == [0; 8] { Vec::new() } else { parent };
    each(references, |json| {
        let [kind, other_trace, other_span] = members(json, ["refType", "traceID", "spanID"])?;
        let (other_trace, other_span) = (id(other_trace, 16)?, id(other_span, 8)?);
        if text(kind)? == "CHILD_OF" && other_trace == trace && (parent.is_empty() || parent == other_span) {
            parent = other_span;
            return Ok(());
        }
        out.nested(13, |out| {
            out.field(1, Value::Bytes(&other_trace));
            out.field(2, Value::Bytes(&other_span));
            Ok(())
        })
    })?;
    out.unless_default(4, Value::Bytes(&parent));
    write_tags(tags, out)?;
    each(logs, |json| out.nested(11, |out| write_log(json, out)))
}

/// Writes a span's attributes, and the fields that Jaeger keeps among them.
fn write_tags(tags: Option<Cursor>, out: &mut Writer) -> Result<()> {
    const ERROR: i32 = 2;
    let (mut code, mut failed, mut message) = (0, false, Cow::default());
    each_tag(tags, |tag| {
        let named = |names| Ok::<_, Error>(scalar::enumerator(&text(tag.value)?, names));
        match &*tag.key {
            _ if tag.scope_part().is_some() => {}
            "span.kind" => out.unless_default(6, Value::Varint(named(SPAN_KINDS)?.unwrap_or(0) as u64)),
            "otel.status_code" => code = named(STATUS_CODES)?.unwrap_or(0),
            "otel.status_description" => message = text(tag.value)?,
            "error" if text(tag.value)? == "true" => failed = true,
            "w3c.tracestate" => copy(tag.value, &SPAN, "traceState", out)?,
            "otel.dropped_attributes_count" => copy(tag.value, &SPAN, "droppedAttributesCount", out)?,
            "otel.dropped_events_count" => copy(tag.value, &SPAN, "droppedEventsCount", out)?,
            "otel.dropped_links_count" => copy(tag.value, &SPAN, "droppedLinksCount", out)?,
            _ => tag.write(9, out)?,
        }
        Ok(())
    })?;
    out.nested(15, |out| {
        out.unless_default(2, Value::Bytes(message.as_bytes()));
        out.unless_default(3, Value::Varint(if failed { ERROR } else { code } as u64));
        Ok(())
    })
}

fn write_log(json: &mut Cursor, out: &mut Writer) -> Result<()> {
    let [time, fields] = members(json, ["timestamp", "fields"])?;
    out.unless_default(1, Value::Fixed64(nanoseconds(time)?));
    each_tag(fields, |tag| match &*tag.key {
        "event" => text(tag.value).map(|name| out.unless_default(2, Value::Bytes(name.as_bytes()))),
        _ => tag.write(3, out),
    })
}

struct Tag<'a> {
    key: Cow<'a, str>,
    kind: Cow<'a, str>,
    value: Option<Cursor<'a>>,
}

impl Tag<'_> {
    /// Which part of a [`Scope`] this tag holds.
    fn scope_part(&self) -> Option<usize> {
        match &*self.key {
            "otel.scope.name" | "otel.library.name" => Some(0),
            "otel.scope.version" | "otel.library.version" => Some(1),
            _ => None,
        }
    }

    fn write(&self, number: u32, out: &mut Writer) -> Result<()> {
        let field = match &*self.kind.to_ascii_lowercase() {
            "string" | "" => "stringValue",
            "bool" => "boolValue",
            "int64" => "intValue",
            "float64" => "doubleValue",
            "binary" => "bytesValue",
            other => return Err(Error::new(format!("Jaeger has no tags of type {}", excerpt(other)))),
        };
        out.nested(number, |out| {
            out.unless_default(1, Value::Bytes(self.key.as_bytes()));
            out.nested(2, |out| copy(self.value, &ANY_VALUE, field, out))
        })
    }
}

/// Writes a JSON scalar as the field `name` of `message`.
fn copy(value: Option<Cursor>, message: &Message, name: &str, out: &mut Writer) -> Result<()> {
    let found = value.zip(message.named(name));
    found.map_or(Ok(()), |(mut json, field)| from_json::scalar(&mut json, field, message.one_of, out))
}

/// Steps over an object, and returns where the values of these keys lie.
fn members<'a, const N: usize>(json: &mut Cursor<'a>, keys: [&str; N]) -> Result<[Option<Cursor<'a>>; N]> {
    let mut values = [None; N];
    json.object(|json, key| {
        let value = json.skip()?;
        if let Some(index) = keys.iter().position(|&wanted| wanted == key) {
            values[index] = Some(value);
        }
        Ok(())
    })?;
    Ok(values)
}

fn each<'a>(list: Option<Cursor<'a>>, item: impl FnMut(&mut Cursor<'a>) -> Result<()>) -> Result<()> {
    list.map_or(Ok(()), |mut json| json.list(item))
}

fn each_tag<'a>(tags: Option<Cursor<'a>>, mut visit: impl FnMut(Tag<'a>) -> Result<()>) -> Result<()> {
    each(tags, |json| {
        let [key, kind, value] = members(json, ["key", "type", "value"])?;
        visit(Tag { key: text(key)?, kind: text(kind)?, value })
    })
}

fn text(value: Option<Cursor<'_>>) -> Result<Cow<'_, str>> {
    value.map_or(Ok(Cow::default()), |mut json| json.text())
}

fn id(value: Option<Cursor>, size: usize) -> Result<Vec<u8>> {
    value.map_or(Ok(Vec::new()), |mut json| scalar::id(&mut json, size))
}

fn nanoseconds(microseconds: Option<Cursor>) -> Result<u64> {
    let parse = |text: &str| scalar::integer::<u64>(text)?.checked_mul(1000);
    microseconds.map_or(Ok(0), |mut json| json.parsed("microseconds", parse))
}
