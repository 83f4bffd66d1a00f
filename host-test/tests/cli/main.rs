//! The real command, with the built component. One target, because each would link wasmtime again.

mod authoring;
mod cases;
mod check;
mod input;
mod properties;
pub mod support;
