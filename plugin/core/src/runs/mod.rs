//! What the plugin remembers between batches: small facts, never content.

mod frozen;
mod recent;
mod retention;
mod run;
mod spans;
mod table;

pub use frozen::Frozen;
pub use recent::{Passed, Recent};
pub use retention::Retention;
pub use run::{RootState, Run, Sent};
pub use spans::{Node, SpanSet, Witness};
pub use table::{Stage, Table};
