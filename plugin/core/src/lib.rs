//! All of runfold's logic. It does no I/O and reads no clock: bytes and the time go in, and bytes
//! and work for the host come out. [`Engine`] mirrors `wit/plugin.wit`, which documents each call.
//!
//! A batch flows one way: `wire` scans it, `intake` and `dialects` read it into `facts`, `runs`
//! remembers them, the hooks `extract`, `derive` and `anomalies` decide, and `output` writes.
//!
//! ```
//! use runfold_core::{Engine, Host, Stored};
//!
//! let mut engine = Engine::new(Host { seed: 7, store_url: "s3://traces".into(), hashes_payloads: false });
//! engine.configure(r#"{"payloads": {"keep_percent": 10}}"#).expect("sound rules");
//!
//! let (batch, now) = (Vec::new(), 0);
//! let prepared = engine.prepare(batch, b"", now)?;
//! // The host stores `prepared.payloads` here.
//! let stored = vec![Stored { ok: true, digest: None }; prepared.payloads.len()];
//! assert_eq!(engine.commit(prepared.ticket, &stored, now)?.batch, None);
//! assert!(engine.tick(now).deliveries.is_empty());
//! # Ok::<(), runfold_core::Error>(())
//! ```

mod anomalies;
mod api;
mod derive;
pub mod dialects;
mod engine;
mod extract;
pub mod facts;
pub mod ids;
mod intake;
mod layout;
pub mod name;
mod output;
pub mod pattern;
pub mod prices;
mod record;
mod rules;
mod runs;
pub mod wire;

pub use api::*;
pub use engine::{Engine, stamp};
pub use rules::Rules;
