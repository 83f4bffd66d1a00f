//! What each kind of token costs.

use crate::facts::Tokens;

/// Dollars per million tokens of each kind, in the order of [`Amounts`], and dollars per call.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rates {
    pub per_million: Amounts,
    pub per_call: f64,
}

/// Kinds of token that do not overlap: uncached input, cache reads, five-minute cache writes,
/// one-hour cache writes, visible output and reasoning.
pub type Amounts = [f64; 6];

impl Rates {
    pub fn cost(&self, tokens: &Tokens) -> f64 {
        self.cost_of(amounts(tokens))
    }

    pub fn cost_of(&self, amounts: Amounts) -> f64 {
        self.per_call + amounts.iter().zip(self.per_million).map(|(amount, rate)| amount * rate).sum::<f64>() / 1e6
    }
}

pub fn amounts(tokens: &Tokens) -> Amounts {
    [
        tokens.input.saturating_sub(tokens.cached).saturating_sub(tokens.cache_write),
        tokens.cached,
        tokens.cache_write.saturating_sub(tokens.cache_write_1h),
        tokens.cache_write_1h,
        tokens.output.saturating_sub(tokens.reasoning),
        tokens.reasoning,
    ]
    .map(|amount| amount as f64)
}
