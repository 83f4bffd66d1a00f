//! Tells the form of a file from its first bytes, once compression is off.

use anyhow::{Result, bail};
use memchr::memmem;

use super::layers::Compression;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One object, several, or lists of them.
    Json,
    /// One request or several, which protobuf cannot tell apart.
    Protobuf,
    /// The Collector's file exporter: each request follows its length, in four big-endian bytes.
    LengthPrefixed,
}

impl Form {
    pub fn of(head: &[u8]) -> Result<Self> {
        Ok(match head {
            // This is a line break too, but protobuf soon has a key or a length that text cannot.
            [b'\n', key @ ..] if !is_text(&key[..key.len().min(4096)]) => Self::Protobuf,
            [0, 0, 0, 0, 0, 0, 0, 0, ..] => bail!("byte 0: not traces: it starts with zero bytes"),
            [0, 0, 0, 0, rest @ ..] if rest.is_empty() || is_prefixed(rest) => Self::LengthPrefixed,
            _ if is_prefixed(head) => Self::LengthPrefixed,
            _ if matches!(head.trim_ascii_start(), [] | [b'{' | b'[', ..]) && !lacks_byte_order_mark(head) => {
                Self::Json
            }
            _ => bail!("byte 0: not traces: {}", describe(head)),
        })
    }
}

fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
}

fn is_prefixed(head: &[u8]) -> bool {
    head.split_first_chunk::<4>().is_some_and(|(length, content)| {
        let starts_request = matches!(content, [b'\n', _, ..] | [b'{', b'"' | b'}' | b' ' | b'\n', ..]);
        (length[0] == 0xff || !is_text(length)) && (starts_request || Compression::of(content).is_some())
    })
}

fn lacks_byte_order_mark(head: &[u8]) -> bool {
    matches!(head, [b'{' | b'[', 0, 1..=0x7f, 0, ..] | [0, b'{' | b'[', 0, 1..=0x7f, ..])
}

fn describe(head: &[u8]) -> String {
    let archive = match head {
        _ if lacks_byte_order_mark(head) => return "it is UTF-16 without a byte-order mark; save it as UTF-8".into(),
        [b'P', b'K', 3, 4, ..] => "a zip archive",
        [b'B', b'Z', b'h', ..] => "compressed with bzip2",
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "compressed with xz",
        _ if head.get(257..262) == Some(b"ustar") => "a tar archive",
        _ => {
            let start = head.trim_ascii_start();
            let start = start[..start.len().min(24)].escape_ascii();
            return format!("expected OTLP JSON or protobuf, or Jaeger's JSON, found `{start}`");
        }
    };
    format!("it is {archive}; unpack it first")
}

/// Whether a file in a folder is meant as traces, though it may prove to be damaged.
pub fn may_be_traces(head: &[u8]) -> bool {
    const START: &[u8] = br#"{"resourceSpans""#;
    let has = |keys: &[&str]| keys.iter().any(|key| memmem::find(head, format!("\"{key}\"").as_bytes()).is_some());
    match Form::of(head) {
        Ok(Form::Protobuf | Form::LengthPrefixed) => true,
        Ok(Form::Json) if START.starts_with(head.trim_ascii()) => true,
        // A README may open with `[`, and quote a request.
        Ok(Form::Json) if is_prose_link(head) => false,
        Ok(Form::Json) => {
            has(&["resourceSpans", "resource_spans", "ResourceSpans", "scopeSpans", "instrumentationLibrarySpans"])
                || has(&["traceID", "resourceLogs", "resourceMetrics"])
                || head.trim_ascii_start().starts_with(br#"{"batches":["#)
        }
        // JSON Lines whose first line is damaged.
        Err(_) => {
            lacks_byte_order_mark(head)
                || head.split(|&byte| byte == b'\n').nth(1).is_some_and(|line| line.starts_with(START))
                    && !head.starts_with(b"`")
        }
    }
}

fn is_prose_link(head: &[u8]) -> bool {
    head.trim_ascii_start().strip_prefix(b"[").is_some_and(|rest| !rest.trim_ascii_start().starts_with(b"{"))
}
