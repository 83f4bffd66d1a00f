//! Takes a batch out of a request's body, and puts one back in the same form.

use std::io::{ErrorKind, Read};

use flate2::bufread::{GzEncoder, MultiGzDecoder, ZlibDecoder, ZlibEncoder};
use serde::Deserialize;

use crate::refusal::{Cause, Refusal};

pub const GRPC_PATH: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
/// A gRPC message starts with a flag for compression, and its length in four bytes.
pub const GRPC_PREFIX: usize = 5;

/// Spelled as in `OTEL_EXPORTER_OTLP_PROTOCOL`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Protocol {
    #[serde(rename = "grpc")]
    Grpc,
    #[default]
    #[serde(rename = "http/protobuf")]
    HttpProtobuf,
    #[serde(rename = "http/json")]
    HttpJson,
}

impl Protocol {
    pub fn of(content_type: &str) -> Result<Self, Refusal> {
        match content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "application/grpc" | "application/grpc+proto" => Ok(Self::Grpc),
            "application/x-protobuf" | "application/protobuf" => Ok(Self::HttpProtobuf),
            "application/json" => Ok(Self::HttpJson),
            other => Err(Cause::Unsupported.because(format!(
                "the content type must be application/x-protobuf, application/json or application/grpc, not {other:?}"
            ))),
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Grpc => "application/grpc",
            Self::HttpProtobuf => "application/x-protobuf",
            Self::HttpJson => "application/json",
        }
    }

    pub fn compression_header(self) -> &'static str {
        if self == Self::Grpc { "grpc-encoding" } else { "content-encoding" }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    #[default]
    None,
    Gzip,
    Deflate,
}

impl Compression {
    pub fn of(header: &str) -> Result<Self, Refusal> {
        match header.trim().to_ascii_lowercase().as_str() {
            "" | "identity" => Ok(Self::None),
            "gzip" => Ok(Self::Gzip),
            "deflate" => Ok(Self::Deflate),
            other => {
                Err(Cause::Unsupported.because(format!("compress with gzip or not at all; {other:?} is not read")))
            }
        }
    }

    fn inflate(self, bytes: Vec<u8>, limit: usize) -> Result<Vec<u8>, Refusal> {
        let decoder: Box<dyn Read> = match self {
            Self::None => return Ok(bytes),
            Self::Gzip => Box::new(MultiGzDecoder::new(&*bytes)),
            Self::Deflate => Box::new(ZlibDecoder::new(&*bytes)),
        };
        let mut inflated = Vec::new();
        let read = decoder.take(limit as u64 + 1).read_to_end(&mut inflated);
        read.map_err(|error| {
            let cause = if error.kind() == ErrorKind::OutOfMemory { Cause::Unavailable } else { Cause::Malformed };
            cause.because(format!("cannot inflate the body: {error}"))
        })?;
        // It may be held for seconds, and growing has left up to as much again unused.
        inflated.shrink_to_fit();
        Ok(inflated)
    }

    fn deflate(self, bytes: Vec<u8>) -> Result<Vec<u8>, Refusal> {
        let mut encoder: Box<dyn Read> = match self {
            Self::None => return Ok(bytes),
            Self::Gzip => Box::new(GzEncoder::new(&*bytes, flate2::Compression::fast())),
            Self::Deflate => Box::new(ZlibEncoder::new(&*bytes, flate2::Compression::fast())),
        };
        let mut deflated = Vec::new();
        encoder.read_to_end(&mut deflated).map_err(|error| Cause::Unavailable.because(error))?;
        Ok(deflated)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Form {
    pub protocol: Protocol,
    pub compression: Compression,
}

impl Form {
    /// The batch in protobuf. `limit` is for its size once inflated.
    pub fn unpack(self, mut body: Vec<u8>, limit: usize) -> Result<Vec<u8>, Refusal> {
        let mut compression = self.compression;
        if self.protocol == Protocol::Grpc {
            compression = self.message_compression(&body)?;
            body.drain(..GRPC_PREFIX);
        }
        let body = compression.inflate(body, limit)?;
        check_size(body.len(), limit)?;
        if self.protocol != Protocol::HttpJson || body.is_empty() {
            return Ok(body);
        }
        runfold_otlp_json::to_protobuf(&body).map_err(|error| Cause::Malformed.because(error))
    }

    pub fn pack(self, batch: Vec<u8>) -> Result<Vec<u8>, Refusal> {
        match self.protocol {
            Protocol::HttpProtobuf => self.compression.deflate(batch),
            Protocol::HttpJson => {
                let mut json = Vec::new();
                runfold_otlp_json::to_json(&batch, &mut json).map_err(|error| Cause::Malformed.because(error))?;
                self.compression.deflate(json)
            }
            Protocol::Grpc => {
                let message = self.compression.deflate(batch)?;
                let is_compressed = u8::from(self.compression != Compression::None);
                Ok([[is_compressed].as_slice(), &(message.len() as u32).to_be_bytes(), &message].concat())
            }
        }
    }

    /// gRPC lets a sender leave any one message uncompressed.
    fn message_compression(self, body: &[u8]) -> Result<Compression, Refusal> {
        let fills_body = |([_, length @ ..], message): &(&[u8; GRPC_PREFIX], &[u8])| {
            u32::from_be_bytes(*length) as usize == message.len()
        };
        match body.split_first_chunk().filter(fills_body) {
            Some(([0, ..], _)) => Ok(Compression::None),
            Some(([1, ..], _)) if self.compression != Compression::None => Ok(self.compression),
            Some(_) => {
                Err(Cause::Malformed.because("the gRPC message is compressed, but grpc-encoding does not say how"))
            }
            None => Err(Cause::Malformed.because("the body is not exactly one gRPC message")),
        }
    }
}

pub fn check_size(bytes: usize, limit: usize) -> Result<(), Refusal> {
    if bytes <= limit {
        return Ok(());
    }
    Err(Cause::TooLarge
        .because(format!("the request is over max_request_mib, {} MiB; send smaller batches", limit >> 20)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;
    const GRPC: Form = Form { protocol: Protocol::Grpc, compression: Compression::None };
    const GZIP: Form = Form { protocol: Protocol::HttpProtobuf, compression: Compression::Gzip };

    fn batch() -> Vec<u8> {
        runfold_otlp_json::to_protobuf(br#"{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"a"}]}]}]}"#).unwrap()
    }

    #[test]
    fn every_form_gives_back_what_was_packed() {
        for protocol in [Protocol::Grpc, Protocol::HttpProtobuf, Protocol::HttpJson] {
            for compression in [Compression::None, Compression::Gzip, Compression::Deflate] {
                let form = Form { protocol, compression };
                for batch in [batch(), Vec::new()] {
                    assert_eq!(form.unpack(form.pack(batch.clone()).unwrap(), MIB).unwrap(), batch, "{form:?}");
                }
            }
        }
    }

    #[test]
    fn headers_are_read_as_senders_spell_them() {
        assert_eq!(Protocol::of("Application/JSON; charset=utf-8").unwrap(), Protocol::HttpJson);
        assert_eq!(Protocol::of("application/grpc+proto").unwrap(), Protocol::Grpc);
        assert_eq!(Compression::of(" GZIP").unwrap(), Compression::Gzip);
        for unread in ["", "application/grpc-web", "application/grpc+json"] {
            assert_eq!(Protocol::of(unread).unwrap_err().cause, Cause::Unsupported);
        }
        assert_eq!(Compression::of("zstd").unwrap_err().cause, Cause::Unsupported);
    }

    #[test]
    fn inflating_stops_just_past_the_limit() {
        assert_eq!(GZIP.unpack(GZIP.pack(vec![0; MIB]).unwrap(), MIB).unwrap().len(), MIB);
        let gibibytes = GZIP.pack(vec![0; MIB]).unwrap().repeat(4096);
        assert_eq!(GZIP.unpack(gibibytes, MIB).unwrap_err().cause, Cause::TooLarge);
    }

    #[test]
    fn a_compressed_body_that_is_cut_short_is_refused() {
        for compression in [Compression::Gzip, Compression::Deflate] {
            let form = Form { compression, ..GZIP };
            let whole = form.pack(batch()).unwrap();
            for length in 1..whole.len() {
                let refusal = form.unpack(whole[..length].to_vec(), MIB).unwrap_err();
                assert_eq!(refusal.cause, Cause::Malformed, "{compression:?} at {length}");
            }
        }
    }

    #[test]
    fn grpc_has_one_message_which_need_not_be_compressed() {
        let (plain, gzip) = (GRPC.pack(batch()).unwrap(), Form { compression: Compression::Gzip, ..GRPC });
        assert_eq!(gzip.unpack(plain.clone(), MIB).unwrap(), batch());
        for body in [plain.repeat(2), plain[..8].to_vec(), vec![0; 3], gzip.pack(batch()).unwrap()] {
            assert_eq!(GRPC.unpack(body, MIB).unwrap_err().cause, Cause::Malformed);
        }
    }
}
