//! What holds for any input. Each takes a seed, and names it when it fails.

mod passage;
mod retention;
mod totals;

pub use passage::{every_span_comes_out, other_traffic_is_untouched};
pub use retention::nothing_kept_is_lost;
pub use totals::{cost_deltas_add_up, order_does_not_matter, recorded_order_does_not_matter};
