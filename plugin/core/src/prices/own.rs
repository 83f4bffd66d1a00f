//! The rules' `prices`: a team's own prices, and its own names for models.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::PriceProblem;
use super::rates::Rates;
use super::spelling::without_date;
use crate::name::Name;

/// Prices that come before the bundled table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PriceRules {
    /// Your name for a model, such as a deployment or an inference profile, and the model to price it as.
    pub aliases: BTreeMap<String, String>,
    /// Your own prices by model id, in dollars per million tokens: one price, or a list with start dates.
    pub models: BTreeMap<String, OwnPrices>,
    /// The path of a genai-prices data file to use in place of the bundled one, relative to the rules file.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub table: Option<serde_json::Value>,
}

/// One price, or several with start dates.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum OwnPrices {
    One(OwnPrice),
    Dated(Vec<OwnPrice>),
}

/// Dollars per million tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnPrice {
    /// The first day of this price, as YYYY-MM-DD in UTC. Without it, the price has always held.
    pub from: Option<String>,
    /// Input that is neither read from the cache nor written to it.
    #[serde(rename = "in")]
    pub input: f64,
    /// Input read from the cache. The default is `in`.
    pub cached: Option<f64>,
    /// Input written to the cache. The default is `in`.
    pub cache_write: Option<f64>,
    /// Input written to the cache for an hour. The default is `cache_write`.
    pub cache_write_1h: Option<f64>,
    /// Output, reasoning included.
    pub out: f64,
}

// An untagged enum would report "no variant matched" in place of the misspelt key.
impl<'de> Deserialize<'de> for OwnPrices {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany;
        impl<'de> Visitor<'de> for OneOrMany {
            type Value = OwnPrices;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a price such as {in: 2.0, out: 8.0}, or a list of them")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<OwnPrices, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map)).map(OwnPrices::One)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<OwnPrices, A::Error> {
                Deserialize::deserialize(SeqAccessDeserializer::new(list)).map(OwnPrices::Dated)
            }
        }
        deserializer.deserialize_any(OneOrMany)
    }
}

/// [`PriceRules`], checked and keyed in lower case.
pub struct OwnTable {
    /// To the end of each chain of aliases.
    aliases: HashMap<String, Name>,
    /// Start times in seconds and their rates, earliest first.
    models: HashMap<String, Vec<(u64, Rates)>>,
}

impl OwnTable {
    pub fn new(rules: &PriceRules) -> Result<Self, PriceProblem> {
        let mut models = HashMap::default();
        for (model, prices) in &rules.models {
            if models.insert(model.to_ascii_lowercase(), history(model, prices)?).is_some() {
                return Err(PriceProblem::new(&["models", model], "this model is listed twice; case does not count"));
            }
        }
        let steps: HashMap<_, _> = rules.aliases.iter().map(|(from, to)| (from.to_ascii_lowercase(), to)).collect();
        let mut aliases = HashMap::default();
        for (alias, target) in &rules.aliases {
            let problem = |message| PriceProblem::new(&["aliases", alias], message);
            let onward = |name: &&String| {
                let name = name.to_ascii_lowercase();
                steps.get(&name).copied().filter(|_| !models.contains_key(&name))
            };
            let chain: Vec<_> = std::iter::successors(Some(target), onward).take(LONGEST_CHAIN + 1).collect();
            let Some(end) = chain.last().filter(|_| chain.len() <= LONGEST_CHAIN) else {
                return Err(problem("this alias goes round in a circle and never reaches a model"));
            };
            if end.trim().is_empty() {
                return Err(problem("an alias needs a model to stand for"));
            }
            if aliases.insert(alias.to_ascii_lowercase(), Name::new(end)).is_some() {
                return Err(problem("this alias is listed twice; case does not count"));
            }
        }
        Ok(Self { aliases, models })
    }

    pub fn alias(&self, model: &str) -> Option<&Name> {
        find(&self.aliases, model)
    }

    pub fn rates(&self, model: &str, at: u64) -> Option<Rates> {
        find(&self.models, model)?.iter().rev().find(|(start, _)| *start <= at).map(|(_, rates)| *rates)
    }
}

const LONGEST_CHAIN: usize = 32;

/// The entry for the id as it stands, else without a router's prefix, else without a snapshot's date.
fn find<'t, T>(entries: &'t HashMap<String, T>, model: &str) -> Option<&'t T> {
    if entries.is_empty() {
        return None;
    }
    let has_capitals = model.bytes().any(|byte| byte.is_ascii_uppercase());
    let model = if has_capitals { Cow::Owned(model.to_ascii_lowercase()) } else { Cow::Borrowed(model) };
    let mut spellings = std::iter::successors(Some(&*model), |model| Some(model.split_once('/')?.1));
    spellings.find_map(|model| entries.get(model).or_else(|| entries.get(without_date(model)?)))
}

fn history(model: &str, prices: &OwnPrices) -> Result<Vec<(u64, Rates)>, PriceProblem> {
    let (list, is_list) = match prices {
        OwnPrices::One(price) => (std::slice::from_ref(price), false),
        OwnPrices::Dated(list) => (list.as_slice(), true),
    };
    if list.is_empty() {
        return Err(PriceProblem::new(&["models", model], "the list has no price in it"));
    }
    let mut history = BTreeMap::new();
    for (index, price) in list.iter().enumerate() {
        let problem = |(key, message): (&str, &str)| match is_list {
            true => PriceProblem::new(&["models", model, &index.to_string(), key], message),
            false => PriceProblem::new(&["models", model, key], message),
        };
        if history.insert(price.start().map_err(problem)?, price.rates().map_err(problem)?).is_some() {
            return Err(problem(("from", "another price of this model starts on the same day")));
        }
    }
    Ok(history.into_iter().collect())
}

/// A key of a price, and what is wrong with it.
type Fault = (&'static str, &'static str);

impl OwnPrice {
    fn start(&self) -> Result<u64, Fault> {
        let Some(day) = &self.from else { return Ok(0) };
        let midnight = humantime::parse_rfc3339(&format!("{day}T00:00:00Z")).ok();
        let since_epoch = midnight.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        since_epoch.map(|time| time.as_secs()).ok_or(("from", "expected a date such as 2026-03-01"))
    }

    fn rates(&self) -> Result<Rates, Fault> {
        let checked = |key, rate: f64| match (0.0..=1e9).contains(&rate) {
            true => Ok(rate),
            false => Err((key, "a price is dollars per million tokens, from 0 to a billion")),
        };
        let input = checked("in", self.input)?;
        let cached = checked("cached", self.cached.unwrap_or(input))?;
        let write = checked("cache_write", self.cache_write.unwrap_or(input))?;
        let write_1h = checked("cache_write_1h", self.cache_write_1h.unwrap_or(write))?;
        let out = checked("out", self.out)?;
        Ok(Rates { per_million: [input, cached, write, write_1h, out, out], per_call: 0.0 })
    }
}
