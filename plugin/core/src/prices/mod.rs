//! Prices one model call: by the rules, else by the table, else as the span reports.

mod own;
mod rates;
mod spelling;
mod table;

pub use own::{OwnPrice, OwnPrices, PriceRules};

use crate::facts::{ModelCall, Tokens};
use own::OwnTable;
use table::Table;

pub struct Prices {
    own: OwnTable,
    table: Table,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    pub usd: f64,
    pub source: PriceSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PriceSource {
    Rules,
    Table,
    Span,
}

impl PriceSource {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Rules => "rules",
            Self::Table => "table",
            Self::Span => "span",
        }
    }
}

/// A mistake in the rules' `prices`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PriceProblem {
    /// The keys that lead to it, below `prices`.
    pub path: Vec<String>,
    pub message: String,
}

impl PriceProblem {
    fn new(path: &[&str], message: impl Into<String>) -> Self {
        Self { path: path.iter().map(|&key| key.into()).collect(), message: message.into() }
    }
}

impl Prices {
    pub fn new(rules: &PriceRules) -> Result<Self, PriceProblem> {
        Ok(Self { own: OwnTable::new(rules)?, table: Table::new(rules.table.as_ref())? })
    }

    /// Names the table in use.
    pub fn version(&self) -> &str {
        self.table.version()
    }

    /// `None` when the price is not known, which is never the same as free.
    pub fn price(&self, call: &ModelCall, tokens: &Tokens, at_unix_nanos: u64) -> Option<Price> {
        let has_tokens = tokens.input > 0 || tokens.output > 0;
        let by_tokens = has_tokens.then(|| self.by_tokens(call, tokens, at_unix_nanos / 1_000_000_000));
        by_tokens.flatten().or_else(|| {
            // Gateways write a cost of zero for a model that they cannot price.
            let usd = call.reported_cost_usd.filter(|usd| usd.is_finite() && *usd > 0.0)?;
            Some(Price { usd, source: PriceSource::Span })
        })
    }

    fn by_tokens(&self, call: &ModelCall, tokens: &Tokens, at: u64) -> Option<Price> {
        let mut models = [call.response_model.as_ref(), call.request_model.as_ref()];
        if let [Some(response), Some(request)] = models
            && spelling::adds_route(request, response)
        {
            models.reverse();
        }
        // OpenRouter answers for a free variant under the paid model's name.
        if call.request_model.as_ref().is_some_and(|request| request.ends_with(":free")) {
            models = [call.request_model.as_ref(), None];
        }
        let models = || models.into_iter().flatten();
        let own = |model: &str| {
            let rates = self.own.rates(model, at)?;
            Some(Price { usd: rates.cost(tokens), source: PriceSource::Rules })
        };
        let listed_at = |provider, model| {
            Some(Price { usd: self.table.cost(call, provider, model, tokens, at)?, source: PriceSource::Table })
        };
        let listed = |model| listed_at(call.provider.as_ref(), model);
        // Whoever writes an alias wants that model's price, even where the span's provider has none.
        let aliased = |target| listed(target).or_else(|| listed_at(None, target));
        let by_rules = |model: &str| {
            own(model).or_else(|| self.own.alias(model).and_then(|target| own(target).or_else(|| aliased(target))))
        };
        models().find_map(|model| by_rules(model)).or_else(|| {
            // An alias says that the name is not the model, so the name is never looked up.
            let is_listed = !call.request_model.as_deref().is_some_and(spelling::is_routed_to_own_host);
            models().filter(|model| is_listed && self.own.alias(model).is_none()).find_map(listed)
        })
    }
}
