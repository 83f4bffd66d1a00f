//! OTLP protobuf, scanned in place and copied wherever nothing changes.
//!
//! Never decoding is what makes ordinary traffic cheap, and it keeps unknown fields and invalid
//! UTF-8 intact.

mod fields;
mod rebuild;
mod scan;
mod span;
mod value;
pub mod write;

pub use fields::{Field, Fields, Malformed, range_within};
pub use rebuild::{Change, Fate, rebuild};
pub use scan::{Header, Place, scan};
pub use span::{Event, Span, resource_attributes, scope_name};
pub use value::{Attribute, Attributes, Value};

/// Field numbers, from opentelemetry-proto's `trace.proto` and `common.proto`.
pub(crate) mod tag {
    pub const RESOURCE_SPANS: u32 = 1;
    pub const RESOURCE: u32 = 1;
    pub const SCOPE_SPANS: u32 = 2;
    pub const SCOPE: u32 = 1;
    pub const SPANS: u32 = 2;
    pub const RESOURCE_ATTRIBUTES: u32 = 1;
    pub const SCOPE_NAME: u32 = 1;
    pub const SCOPE_VERSION: u32 = 2;

    pub const TRACE_ID: u32 = 1;
    pub const SPAN_ID: u32 = 2;
    pub const PARENT_SPAN_ID: u32 = 4;
    pub const NAME: u32 = 5;
    pub const KIND: u32 = 6;
    pub const START: u32 = 7;
    pub const END: u32 = 8;
    pub const ATTRIBUTES: u32 = 9;
    pub const EVENTS: u32 = 11;
    pub const STATUS: u32 = 15;
    pub const FLAGS: u32 = 16;

    pub const EVENT_NAME: u32 = 2;
    pub const EVENT_ATTRIBUTES: u32 = 3;
    pub const STATUS_MESSAGE: u32 = 2;
    pub const STATUS_CODE: u32 = 3;

    pub const KEY: u32 = 1;
    pub const VALUE: u32 = 2;
    pub const STRING: u32 = 1;
    pub const BOOL: u32 = 2;
    pub const INT: u32 = 3;
    pub const DOUBLE: u32 = 4;
    pub const ARRAY: u32 = 5;
    pub const MAP: u32 = 6;
    pub const BYTES: u32 = 7;
    pub const ELEMENTS: u32 = 1;
}
