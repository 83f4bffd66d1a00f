//! The real command, with the built component. One target, because each would link wasmtime again.

mod authoring;
mod cases;
mod check;
mod diff;
mod formats;
mod input;
mod listen;
mod output;
mod plugin;
mod properties;
mod replay;
mod restore;
mod store;
pub mod support;
mod timed;
