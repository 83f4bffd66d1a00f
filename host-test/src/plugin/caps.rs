//! The caps on a plugin's memory and time, and the error that ends an instance.

use std::fmt;
use std::time::Duration;

use wasmtime::ResourceLimiter;

use super::engine::EPOCH;

const TABLE_ELEMENTS: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Caps {
    pub memory_mib: u32,
    /// For each call.
    pub call_time: Duration,
}

impl Default for Caps {
    fn default() -> Self {
        Self { memory_mib: 2048, call_time: Duration::from_secs(30) }
    }
}

impl Caps {
    /// One more than the cap, because a call starts part of the way through an epoch.
    pub(super) fn epochs(self) -> u64 {
        self.call_time.as_nanos().div_ceil(EPOCH.as_nanos()).min(u32::MAX.into()) as u64 + 1
    }
}

/// The instance is lost, and takes no more calls.
#[derive(Debug)]
pub enum Trap {
    OutOfMemory { cap_mib: u32 },
    OutOfTime { cap: Duration },
    Fault(String),
}

impl Trap {
    pub(super) fn new(error: &wasmtime::Error, caps: Caps, memory: &MemoryCap) -> Self {
        if memory.reached {
            Self::OutOfMemory { cap_mib: caps.memory_mib }
        } else if error.downcast_ref() == Some(&wasmtime::Trap::Interrupt) {
            Self::OutOfTime { cap: caps.call_time }
        } else {
            Self::Fault(error.root_cause().to_string())
        }
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfMemory { cap_mib } => write!(
                formatter,
                "the plugin needed more than its {cap_mib} MiB of memory; --plugin-memory raises the cap"
            ),
            Self::OutOfTime { cap } => write!(
                formatter,
                "a call of the plugin took longer than its {}; --plugin-timeout raises the cap",
                humantime::format_duration(*cap)
            ),
            Self::Fault(cause) => write!(formatter, "the plugin crashed: {cause}"),
        }
    }
}

impl std::error::Error for Trap {}

/// Counts all the memories of an instance against one cap.
pub(super) struct MemoryCap {
    cap: u64,
    pub used: u64,
    reached: bool,
}

impl MemoryCap {
    pub fn new(caps: Caps) -> Self {
        Self { cap: u64::from(caps.memory_mib) << 20, used: 0, reached: false }
    }
}

impl ResourceLimiter for MemoryCap {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        let wanted = self.used.saturating_add(desired.saturating_sub(current) as u64);
        self.reached = wanted > self.cap;
        if !self.reached {
            self.used = wanted;
        }
        Ok(!self.reached)
    }

    fn table_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= TABLE_ELEMENTS)
    }
}
