//! The built-in dialects, one to a file.

use super::dialect::Dialect;

macro_rules! dialects {
    ($($file:ident),* $(,)?) => {
        $(mod $file;)*
        pub const DIALECTS: &[&Dialect] = &[$(&$file::DIALECT),*];
    };
}

// Where two disagree the earlier counts, so a framework comes before the conventions that it bends.
dialects![
    claude_code,
    vercel,
    google_adk,
    strands,
    pydantic_ai,
    logfire,
    litellm,
    bedrock,
    mcp,
    gen_ai,
    openinference,
    openllmetry,
    crewai,
    plain
];

/// What most dialect files need.
mod prelude {
    pub use crate::dialects::dialect::{Dialect, Field::*, Kind};
    pub use crate::dialects::document::Document;
    pub use crate::dialects::reading::Reading;
    pub(super) use crate::dialects::{arguments, model, native, tool, usage};
    pub use crate::facts::{Ending, Facts, Role};
    pub use crate::name::Name;
    pub use crate::wire::Value;
}
