//! One running copy of the plugin. `wit/plugin.wit` says what each call does.

use anyhow::Result;
use wasmtime::Store;

use super::bindings::processor::Guest;
use super::bindings::{self, PluginPre};
use super::caps::{Caps, MemoryCap, Trap};
use super::{Committed, Counter, Error, Host, JobResult, Prepared, Problem, RulesInfo, Stored, Work};

/// Every call fails with a [`Trap`] when the instance is lost. Inside that is the plugin's own answer.
pub struct Instance {
    store: Store<MemoryCap>,
    exports: bindings::Plugin,
    caps: Caps,
}

impl Instance {
    pub(super) fn start(linked: &PluginPre<MemoryCap>, caps: Caps, host: &Host) -> Result<Self> {
        let mut store = Store::new(linked.engine(), MemoryCap::new(caps));
        store.limiter(|memory| memory);
        // An answer is already bounded by the plugin's memory. Wasmtime's own bound is below the largest batch.
        store.set_hostcall_fuel((caps.memory_mib as usize).saturating_mul(2 << 20));
        store.set_epoch_deadline(caps.epochs());
        let exports = linked.instantiate(&mut store).map_err(|error| Trap::new(&error, caps, store.data()))?;
        let mut instance = Self { store, exports, caps };
        instance.call(|plugin, store| plugin.call_start(store, host))?;
        Ok(instance)
    }

    fn call<T>(&mut self, call: impl FnOnce(&Guest, &mut Store<MemoryCap>) -> wasmtime::Result<T>) -> Result<T> {
        self.store.set_epoch_deadline(self.caps.epochs());
        call(self.exports.runfold_plugin_processor(), &mut self.store)
            .map_err(|error| Trap::new(&error, self.caps, self.store.data()).into())
    }

    /// The size of the plugin's linear memory, which never shrinks.
    pub fn memory_bytes(&self) -> u64 {
        self.store.data().used
    }

    pub fn configure(&mut self, rules: &str) -> Result<Result<RulesInfo, Vec<Problem>>> {
        self.call(|plugin, store| plugin.call_configure(store, rules))
    }

    pub fn state_lost(&mut self, at: u64) -> Result<()> {
        self.call(|plugin, store| plugin.call_state_lost(store, at))
    }

    pub fn crashed(&mut self, at: u64) -> Result<()> {
        self.call(|plugin, store| plugin.call_crashed(store, at))
    }

    #[allow(clippy::ptr_arg, reason = "the bindings take a vector, and a slice would have to be copied into one")]
    pub fn prepare(&mut self, batch: &Vec<u8>, partition: &[u8], now: u64) -> Result<Result<Prepared, Error>> {
        self.call(|plugin, store| plugin.call_prepare(store, batch, &partition.to_vec(), now))
    }

    pub fn commit(&mut self, ticket: u64, results: &[Stored], now: u64) -> Result<Result<Committed, Error>> {
        self.call(|plugin, store| plugin.call_commit(store, ticket, results, now))
    }

    pub fn abort(&mut self, ticket: u64, now: u64) -> Result<()> {
        self.call(|plugin, store| plugin.call_abort(store, ticket, now))
    }

    pub fn tick(&mut self, now: u64) -> Result<Work> {
        self.call(|plugin, store| plugin.call_tick(store, now))
    }

    pub fn drain(&mut self, now: u64) -> Result<Work> {
        self.call(|plugin, store| plugin.call_drain(store, now))
    }

    pub fn finish(&mut self) -> Result<Work> {
        self.call(|plugin, store| plugin.call_finish(store))
    }

    pub fn stamp(&mut self, root: Vec<u8>, totals: &[u8]) -> Result<Result<Vec<u8>, Error>> {
        self.call(|plugin, store| plugin.call_stamp(store, &root, totals))
    }

    pub fn report(&mut self, job: u64, outcome: JobResult, now: u64) -> Result<()> {
        self.call(|plugin, store| plugin.call_report(store, job, outcome, now))
    }

    pub fn snapshot(&mut self) -> Result<Vec<u8>> {
        self.call(|plugin, store| plugin.call_snapshot(store))
    }

    pub fn restore(&mut self, snapshot: &[u8]) -> Result<Result<(), Error>> {
        self.call(|plugin, store| plugin.call_restore(store, snapshot))
    }

    pub fn counters(&mut self) -> Result<Vec<Counter>> {
        self.call(|plugin, store| plugin.call_counters(store))
    }
}
