//! The built-in dialects, one to a file. The build script lists the files, so a new one needs no other edit.
//!
//! Where two disagree the earlier counts: frameworks come before the conventions that they bend, and
//! within a folder the order is that of the names.

use super::dialect::Dialect;

include!(concat!(env!("OUT_DIR"), "/dialects.rs"));
declare_dialects!();

/// What most dialect files need.
mod prelude {
    pub use crate::dialects::dialect::{Dialect, Field::*, Kind};
    pub use crate::dialects::document::Document;
    pub use crate::dialects::reading::Reading;
    pub(in crate::dialects) use crate::dialects::{arguments, model, native, tool, usage};
    pub use crate::facts::{Ending, Facts, Role};
    pub use crate::name::Name;
    pub use crate::wire::Value;
}
