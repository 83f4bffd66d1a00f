//! runfold as a WebAssembly component: `wit/plugin.wit`, passed through to the core.

#![cfg(target_arch = "wasm32")]

mod convert;

use std::cell::RefCell;

use runfold_core::Engine;

wit_bindgen::generate!({ path: "../../wit", world: "plugin" });

use exports::runfold::plugin::processor as wit;

thread_local! {
    static ENGINE: RefCell<Option<Engine>> = const { RefCell::new(None) };
}

/// A host that never called `start` gets an engine all the same, since no call may trap.
fn with_engine<T>(call: impl FnOnce(&mut Engine) -> T) -> T {
    ENGINE.with_borrow_mut(|engine| call(engine.get_or_insert_with(|| Engine::new(runfold_core::Host::default()))))
}

struct Plugin;

export!(Plugin);

impl wit::Guest for Plugin {
    fn start(host: wit::Host) {
        ENGINE.set(Some(Engine::new(host.into())));
    }

    fn configure(rules: String) -> Result<wit::RulesInfo, Vec<wit::Problem>> {
        with_engine(|engine| engine.configure(&rules)).map(Into::into).map_err(convert::all)
    }

    fn state_lost(at: u64) {
        with_engine(|engine| engine.state_lost(at));
    }

    fn crashed(at: u64) {
        with_engine(|engine| engine.crashed(at));
    }

    fn prepare(batch: Vec<u8>, partition: Vec<u8>, now: u64) -> Result<wit::Prepared, wit::Error> {
        Ok(with_engine(|engine| engine.prepare(batch, &partition, now))?.into())
    }

    fn commit(ticket: u64, results: Vec<wit::Stored>, now: u64) -> Result<wit::Committed, wit::Error> {
        Ok(with_engine(|engine| engine.commit(ticket, &convert::all(results), now))?.into())
    }

    fn abort(ticket: u64, now: u64) {
        with_engine(|engine| engine.abort(ticket, now));
    }

    fn tick(now: u64) -> wit::Work {
        with_engine(|engine| engine.tick(now)).into()
    }

    fn drain(now: u64) -> wit::Work {
        with_engine(|engine| engine.drain(now)).into()
    }

    fn finish() -> wit::Work {
        with_engine(Engine::finish).into()
    }

    fn stamp(root: Vec<u8>, totals: Vec<u8>) -> Result<Vec<u8>, wit::Error> {
        Ok(runfold_core::stamp(&root, &totals)?)
    }

    fn report(job: u64, outcome: wit::JobResult, now: u64) {
        with_engine(|engine| engine.report(job, outcome.into(), now));
    }

    fn snapshot() -> Vec<u8> {
        with_engine(|engine| engine.snapshot())
    }

    fn restore(snapshot: Vec<u8>) -> Result<(), wit::Error> {
        Ok(with_engine(|engine| engine.restore(&snapshot))?)
    }

    fn counters() -> Vec<wit::Counter> {
        convert::all(with_engine(|engine| engine.counters()))
    }
}
