//! The wasmtime host of the runfold plugin, and the `runfold` command built on it.
//!
//! A [`plugin::Instance`] is the interface as it stands in `wit/`. A [`session::Session`] drives one with a
//! [`store::Store`]. A [`replay::Replay`] gives a session the clock of recorded traces.
//!
//! ```
//! use runfold::{plugin::Plugin, replay::{Replay, Timing}, runs::Runs, store::Store};
//!
//! let mut runs = Runs::default();
//! let mut replay = Replay::start(&Plugin::built_in()?, None, Store::discarding(), Timing::Untimed)?;
//! replay.feed(Vec::new(), &mut runs)?; // An OTLP request in protobuf.
//! replay.finish(&mut runs)?;
//! for record in runs.records() {
//!     println!("{}", record?.run.outcome);
//! }
//! # anyhow::Ok(())
//! ```

pub mod cli;
pub mod commands;
pub mod input;
pub mod interrupt;
pub mod marks;
pub mod options;
pub mod output;
pub mod plugin;
pub mod record;
pub mod replay;
pub mod rules_file;
pub mod runs;
mod runtime;
pub mod session;
mod spool;
pub mod store;
pub mod table;
pub mod text;
pub mod view;
pub mod wire;
