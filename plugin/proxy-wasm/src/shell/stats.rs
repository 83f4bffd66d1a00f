//! What the filter tells its operator: Envoy's statistics, and a log that does not flood.

use std::collections::HashMap;

use proxy_wasm::hostcalls;
use proxy_wasm::types::{LogLevel, MetricType};
use runfold_core::{Counter, Instant};

use super::envoy;

const QUIET_NANOS: u64 = 10_000_000_000;

/// What can go wrong in the filter itself. Each has a counter.
#[derive(Clone, Copy)]
pub enum Trouble {
    RequestsRefused,
    RequestsRejected,
    StoreCallsFailed,
    DeliveriesFailed,
    SpansDropped,
    RootsWithoutTotals,
}

/// In the order of [`Trouble`].
const TROUBLES: [&str; 6] = [
    "requests_refused",
    "requests_rejected",
    "store_calls_failed",
    "deliveries_failed",
    "spans_dropped",
    "roots_without_totals",
];

#[derive(Default)]
pub struct Stats {
    /// By name: Envoy's id, and the value last published.
    metrics: HashMap<String, (u32, u64)>,
    troubles: [u64; TROUBLES.len()],
    logged_at: [Instant; TROUBLES.len()],
}

impl Stats {
    /// Counts a trouble, and logs it unless one of its kind has just been logged.
    pub fn note(&mut self, trouble: Trouble, count: u64, message: &str) {
        let (kind, now) = (trouble as usize, envoy::now());
        self.troubles[kind] += count;
        if count > 0 && now.abs_diff(self.logged_at[kind]) >= QUIET_NANOS {
            self.logged_at[kind] = now;
            envoy::log(LogLevel::Warn, &format!("{}: {message}", TROUBLES[kind]));
        }
    }

    /// All VMs share the statistics. Each adds to the counters, but one alone may set the gauges.
    pub fn publish(&mut self, counters: Vec<Counter>, sets_gauges: bool) {
        let troubles = TROUBLES.into_iter().zip(self.troubles).map(|(name, value)| plain(name, value, false));
        for counter in counters.into_iter().chain(troubles) {
            let parts = ["runfold", counter.name, counter.label, &counter.label_value];
            let name = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
            let kind = if counter.gauge { MetricType::Gauge } else { MetricType::Counter };
            let define = |name: &String| (hostcalls::define_metric(kind, name).unwrap_or_default(), 0);
            let (id, published) = self.metrics.entry(name).or_insert_with_key(define);
            if counter.gauge && sets_gauges {
                let _ = hostcalls::record_metric(*id, counter.value);
            } else if !counter.gauge && counter.value > *published {
                let _ = hostcalls::increment_metric(*id, (counter.value - *published).cast_signed());
            }
            *published = counter.value;
        }
    }
}

pub fn plain(name: &'static str, value: u64, gauge: bool) -> Counter {
    Counter { name, label: "", label_value: String::new(), value, gauge }
}
