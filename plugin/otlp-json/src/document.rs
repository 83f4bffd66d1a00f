//! Finds the traces in a JSON document, whatever wraps them.

use crate::cursor::Cursor;
use crate::error::{Result, excerpt};
use crate::schema::{REQUEST, spells};
use crate::wire::Writer;
use crate::{from_json, jaeger};

/// What a JSON object from a file turned out to hold.
#[derive(Debug, PartialEq, Eq)]
pub enum Document {
    /// An OTLP protobuf request, which may be empty.
    Traces(Vec<u8>),
    /// OTLP logs, metrics or profiles.
    OtherSignal,
    /// Something else.
    Unknown {
        /// Quoted, and safe to print.
        first_key: String,
    },
}

/// Turns one OTLP JSON request into protobuf. As OTLP demands, unknown keys are ignored, so an
/// object that holds no traces gives an empty request.
pub fn to_protobuf(json: &[u8]) -> Result<Vec<u8>> {
    let (out, _) = read(json, |json, _, _| json.skip().map(drop))?;
    Ok(out.finish())
}

/// Like [`to_protobuf`], for files: it reads Jaeger's JSON too, and tells an empty request from
/// something that is no request.
pub fn read_document(json: &[u8]) -> Result<Document> {
    let mut otherwise = None;
    let mut bare_trace = jaeger::Trace::default();
    let (mut out, is_otlp) = read(json, |json, key, out| {
        if key == "data" && json.peek() == Some(b'[') {
            return jaeger::traces(json, out);
        }
        if ["resourceLogs", "resourceMetrics", "resourceProfiles"].iter().any(|signal| spells(key, signal)) {
            otherwise = Some(Document::OtherSignal);
        } else if otherwise.is_none() && !["total", "limit", "offset", "errors"].contains(&key) {
            otherwise = Some(Document::Unknown { first_key: excerpt(key) });
        }
        bare_trace.member(json, key)
    })?;
    if bare_trace.has_processes() {
        bare_trace.write(&mut out)?;
    }
    let request = out.finish();
    Ok(otherwise.filter(|_| !is_otlp && request.is_empty()).unwrap_or(Document::Traces(request)))
}

/// Reads the one object in `json`, and says whether it has OTLP's key for traces. `unknown` must read
/// or skip the value of each other key.
fn read<'a>(
    json: &'a [u8],
    mut unknown: impl FnMut(&mut Cursor<'a>, &str, &mut Writer) -> Result<()>,
) -> Result<(Writer, bool)> {
    let (mut json, mut out) = (Cursor::new(json), Writer::default());
    let is_otlp = request(&mut json, &mut out, &mut unknown).map_err(|error| json.place(error))?;
    match json.peek() {
        None => Ok((out, is_otlp)),
        Some(_) => Err(json.expected("the end of the request")),
    }
}

fn request<'a>(
    json: &mut Cursor<'a>,
    out: &mut Writer,
    unknown: &mut impl FnMut(&mut Cursor<'a>, &str, &mut Writer) -> Result<()>,
) -> Result<bool> {
    let mut is_otlp = false;
    json.object(|json, key| match REQUEST.named(key) {
        Some(field) => {
            is_otlp = true;
            from_json::member(json, &REQUEST, field, 0, out)
        }
        // Tempo's second API wraps the request in `trace`, and Jaeger's third in `result`.
        None if matches!(key, "trace" | "result") && json.peek() == Some(b'{') => {
            request(json, out, unknown).map(|found| is_otlp |= found)
        }
        None => unknown(json, key, out),
    })?;
    Ok(is_otlp)
}
