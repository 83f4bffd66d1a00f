//! Converts between OTLP trace requests in protobuf and JSON as producers really write it.
//!
//! One table of the OTLP messages drives both directions. There is no I/O and no tree of values, so
//! the crate fits in a wasm filter, and its memory stays near the size of its output.
//!
//! ```
//! let sent = br#"{"resource_spans": [{"scope_spans": [{"spans": [{"kind": "SPAN_KIND_CLIENT"}]}]}]}"#;
//! let request = runfold_otlp_json::to_protobuf(sent)?;
//! assert_eq!(runfold_otlp_json::count_spans(&request)?, 1);
//!
//! let mut json = Vec::new();
//! runfold_otlp_json::to_json(&request, &mut json)?;
//! assert_eq!(json, br#"{"resourceSpans":[{"scopeSpans":[{"spans":[{"kind":3}]}]}]}"#);
//! # Ok::<(), runfold_otlp_json::Error>(())
//! ```

#![deny(missing_docs)]

mod cursor;
mod document;
mod error;
mod from_json;
mod inspect;
mod jaeger;
mod scalar;
mod schema;
mod to_json;
mod wire;

pub use document::{Document, read_document, to_protobuf};
pub use error::Error;
pub use inspect::{count_spans, is_logs_or_metrics};
pub use to_json::to_json;

/// The largest protobuf request that JSON may come to: twice what OTLP allows.
pub const MAX_REQUEST_BYTES: usize = 128 << 20;

/// How deep JSON may nest. A message takes at most two levels, a list and an object.
pub const MAX_JSON_DEPTH: usize = 2 * MAX_MESSAGE_DEPTH;

/// How deep messages may nest. It admits an attribute of 100 maps within one another.
const MAX_MESSAGE_DEPTH: usize = 320;
