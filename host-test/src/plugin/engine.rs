//! The process's one wasmtime engine, its cache of compiled code and its clock.

use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use wasmtime::{Cache, CacheConfig, Config, Engine};

/// How often the engine's epoch advances, and so how finely a call's time is measured.
pub const EPOCH: Duration = Duration::from_millis(10);

pub fn shared() -> Result<&'static Engine> {
    static ENGINE: LazyLock<wasmtime::Result<Engine>> = LazyLock::new(start);
    ENGINE.as_ref().map_err(|error| anyhow!("cannot start wasmtime: {error:#}"))
}

fn start() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    // Where there is no cache folder to write to, every start compiles.
    config.cache(Cache::new(CacheConfig::new()).ok());
    config.epoch_interruption(true);
    let engine = Engine::new(&config)?;
    let ticking = engine.clone();
    thread::spawn(move || {
        loop {
            thread::sleep(EPOCH);
            ticking.increment_epoch();
        }
    });
    Ok(engine)
}
