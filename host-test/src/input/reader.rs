//! Reads the requests of one file, whatever its form.

use std::fmt;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use runfold_otlp_json::{Document, MAX_REQUEST_BYTES, count_spans, is_logs_or_metrics, read_document};

use super::form::Form;
use super::json::{Object, Objects};
use super::layers::{Meter, Plain};
use super::protobuf::{Concatenated, LengthPrefixed, Piece};

/// The most requests in a row that may hold no span.
const MAX_SPANLESS: u64 = 1_000_000;

/// Where a request starts, counted after any decompression.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Line(u64),
    Byte(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Byte(offset) => write!(f, "byte {offset}"),
        }
    }
}

enum Framing {
    Json(Objects),
    Protobuf(Concatenated),
    LengthPrefixed(LengthPrefixed),
}

pub struct Reader {
    framing: Framing,
    meter: Meter,
    requests: u64,
    other_signals: u64,
    found_spans: bool,
}

impl Reader {
    pub fn new(file: impl Read + Send + 'static) -> Result<Self> {
        let meter = Meter::default();
        let stream = Plain::new(file, &meter)?;
        let framing = match Form::of(stream.head())? {
            Form::Json => Framing::Json(Objects::new(stream)),
            Form::Protobuf => Framing::Protobuf(Concatenated::new(stream)),
            Form::LengthPrefixed => Framing::LengthPrefixed(LengthPrefixed::new(stream, meter.clone())),
        };
        Ok(Self { framing, meter, requests: 0, other_signals: 0, found_spans: false })
    }

    /// The next request that has spans, as sound OTLP protobuf.
    pub fn read(&mut self) -> Result<Option<(Vec<u8>, Place)>> {
        let mut spanless = 0;
        while let Some((document, place)) = self.document()? {
            self.requests += 1;
            match document {
                Document::Traces(request) if count_spans(&request).with_context(|| place)? > 0 => {
                    self.found_spans = true;
                    return Ok(Some((request, place)));
                }
                Document::Traces(_) => {}
                Document::OtherSignal => self.other_signals += 1,
                Document::Unknown { first_key } => bail!(
                    "{place}: not traces: expected the key \"resourceSpans\" (OTLP), \"batches\" (Tempo) or \"data\" \
                     (Jaeger), found {first_key}"
                ),
            }
            spanless += 1;
            ensure!(spanless <= MAX_SPANLESS, "{place}: no spans within the limit of {MAX_SPANLESS} requests in a row");
        }
        Ok(None)
    }

    fn document(&mut self) -> Result<Option<(Document, Place)>> {
        match &mut self.framing {
            Framing::Json(objects) => objects.read()?.map(from_object),
            Framing::Protobuf(requests) => requests.read()?.map(from_piece),
            Framing::LengthPrefixed(requests) => requests.read()?.map(from_piece),
        }
        .transpose()
    }

    /// How much of the file has been read, as it is stored.
    pub fn bytes_read(&self) -> u64 {
        self.meter.stored()
    }

    /// How many requests of logs or metrics were passed over.
    pub fn other_signals(&self) -> u64 {
        self.other_signals
    }

    /// What the file held instead, if it has been read and gave no span.
    pub fn why_no_spans(&self) -> Option<&'static str> {
        (!self.found_spans).then_some(match (self.requests, self.other_signals) {
            (0, _) => "it is empty",
            (_, 0) => "every request in it is empty",
            _ => "it holds logs or metrics",
        })
    }
}

fn from_object(Object { text, line, column }: Object) -> Result<(Document, Place)> {
    Ok((read_document(&text).map_err(|error| error.starting_at(line, column))?, Place::Line(line)))
}

fn from_piece(Piece { bytes, offset }: Piece) -> Result<(Document, Place)> {
    let place = Place::Byte(offset);
    let document = if bytes.starts_with(b"{") {
        read_document(&bytes).with_context(|| format!("in the request at {place}"))?
    } else if is_logs_or_metrics(&bytes) {
        Document::OtherSignal
    } else {
        let limit = MAX_REQUEST_BYTES >> 20;
        ensure!(bytes.len() <= MAX_REQUEST_BYTES, "{place}: the request is over the limit of {limit} MiB");
        Document::Traces(bytes)
    };
    Ok((document, place))
}
