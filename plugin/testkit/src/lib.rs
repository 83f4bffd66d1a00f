//! What the tests of the core and of the component share. Time is simulated throughout.

pub mod generate;
mod host;
mod plugin;
pub mod properties;
pub mod recorded;
mod span;
mod store;

pub use host::{Open, SimulatedHost};
pub use plugin::Plugin;
pub use span::{EPOCH, SECOND, Span, batch, spans_of};
pub use store::{STORE_URL, Store};
