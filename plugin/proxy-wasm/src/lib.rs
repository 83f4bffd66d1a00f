//! runfold as a proxy-wasm filter for Envoy. `docs/envoy.md` is its manual.
//!
//! Only `shell` talks to Envoy, and it is built for wasm alone. The other modules need no host, and
//! are tested natively.

#![cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]

mod document;
mod framing;
mod http;
mod outbox;
mod partition;
mod refusal;
mod roll;
mod rules;
mod s3;
mod settings;
#[cfg(target_arch = "wasm32")]
mod shell;
mod upstream;
