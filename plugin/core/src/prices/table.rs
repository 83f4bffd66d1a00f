//! The genai-prices table, with the rates of the models in use remembered.
//!
//! The crate takes up to 280 µs to price a call and does not show its rates. But a price is linear
//! in the tokens within one context tier and period, so a few sample calls reveal them.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::time::{Duration, UNIX_EPOCH};

use foldhash::HashMap;
use genai_prices::{Calculator, PriceRequest, Usage, UsageKey};

use super::PriceProblem;
use super::rates::{self, Amounts, Rates};
use super::spelling::{self, Listing};
use crate::facts::{Extras, ModelCall, Tokens};
use crate::ids::Digest;
use crate::name::Name;

pub const BUNDLED_VERSION: &str = "genai-prices-0.2.1";
/// Past this many combinations of provider, model and service tier, all are forgotten.
const REMEMBERED_MODELS: usize = 1024;
/// Past this many tiers and periods of one model, the oldest is forgotten.
const REMEMBERED_BANDS: usize = 8;
const LARGEST_INPUT: u64 = 1 << 36;

pub struct Table {
    /// `None` for the bundled table, which the crate decodes once.
    given: Option<Calculator>,
    version: String,
    known: RefCell<HashMap<Spelling, Option<Model>>>,
}

/// Provider, model and service tier, as a span has them.
type Spelling = (Option<Name>, Name, Option<Name>);

struct Model {
    listing: Listing,
    bands: Vec<Band>,
}

/// Rates, the sizes of input that they hold for, and recent minutes in which they were seen to hold.
struct Band {
    rates: Rates,
    inputs: RangeInclusive<u64>,
    minutes: [u64; 64],
}

impl Table {
    pub fn new(given: Option<&serde_json::Value>) -> Result<Self, PriceProblem> {
        let problem = |message| PriceProblem::new(&["table"], message);
        let (given, version) = match given {
            None => (None, BUNDLED_VERSION.into()),
            Some(serde_json::Value::String(path)) => {
                return Err(problem(format!("this host does not read files: put the JSON of {path:?} here")));
            }
            Some(table) => {
                let json = table.to_string();
                let calculator = Calculator::from_json(&json)
                    .map_err(|error| problem(format!("not a genai-prices v2 data file: {error}")))?;
                (Some(calculator), format!("table-{}", Digest::of(json.as_bytes())))
            }
        };
        let table = Self { given, version, known: RefCell::default() };
        // This also decodes the bundled table now, rather than in the first batch.
        if table.calculator().providers().next().is_none() {
            return Err(problem("the table has no providers in it".into()));
        }
        Ok(table)
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    fn calculator(&self) -> &Calculator {
        self.given.as_ref().unwrap_or_else(|| Calculator::bundled())
    }

    /// What the call costs as `model` at `provider`, `at` seconds after the epoch.
    pub fn cost(
        &self,
        call: &ModelCall,
        provider: Option<&Name>,
        model: &Name,
        tokens: &Tokens,
        at: u64,
    ) -> Option<f64> {
        let in_tier = |tier| self.cost_as((provider.cloned(), model.clone(), tier), tokens, call.extras.as_deref(), at);
        let standard = in_tier(None)?;
        match &call.service_tier {
            None => Some(standard),
            // The crate answers with the standard rates for a tier that it has no price for.
            Some(tier) => in_tier(Some(tier.clone())).filter(|usd| *usd != standard),
        }
    }

    fn cost_as(&self, spelling: Spelling, tokens: &Tokens, extras: Option<&Extras>, at: u64) -> Option<f64> {
        let (calculator, service_tier) = (self.calculator(), spelling.2.clone());
        let mut known = self.known.borrow_mut();
        if known.len() > REMEMBERED_MODELS {
            known.clear();
        }
        let look_up = |(provider, model, _): &Spelling| {
            Some(Model { listing: spelling::find(calculator, provider.as_deref(), model)?, bands: Vec::new() })
        };
        let Model { listing, bands } = known.entry(spelling).or_insert_with_key(look_up).as_mut()?;

        let sampler = Sampler { calculator, listing, service_tier: service_tier.as_deref(), minute: at / 60 };
        let rates = sampler.recall_or_measure(bands, tokens.input.clamp(1, LARGEST_INPUT))?;
        match extras {
            Some(extras) => sampler.ask(&with_extras(tokens, extras)).filter(|usd| *usd > 0.0),
            // A model with no token rates is billed by something else, such as seconds of audio.
            None => (rates != Rates::default() || listing.model.ends_with(":free")).then(|| rates.cost(tokens)),
        }
    }
}

fn usage([uncached, cached, write, write_1h, output, reasoning]: Amounts) -> Usage {
    Usage::from([
        (UsageKey::INPUT_TOKENS, uncached + cached + write + write_1h),
        (UsageKey::CACHE_READ_TOKENS, cached),
        (UsageKey::CACHE_WRITE_TOKENS, write + write_1h),
        (UsageKey::CACHE_WRITE_1H_TOKENS, write_1h),
        (UsageKey::OUTPUT_TOKENS, output + reasoning),
        (UsageKey::OUTPUT_REASONING_TOKENS, reasoning),
    ])
}

fn with_extras(tokens: &Tokens, extras: &Extras) -> Usage {
    let amounts = rates::amounts(tokens);
    let (uncached, audio, image) = (amounts[0], f64::from(extras.audio_in), f64::from(extras.image_in));
    // Few spans say what kind the cached tokens were. What does not fit in the rest must have been cached.
    let audio_cached = f64::from(extras.audio_cached).max(audio - uncached);
    let image_cached = (image - (uncached - (audio - audio_cached))).max(0.0);
    let mut usage = usage(amounts);
    for (key, amount) in [
        (UsageKey::INPUT_AUDIO_TOKENS, audio),
        (UsageKey::CACHE_AUDIO_READ_TOKENS, audio_cached),
        (UsageKey::OUTPUT_AUDIO_TOKENS, extras.audio_out.into()),
        (UsageKey::INPUT_IMAGE_TOKENS, image),
        (UsageKey::CACHE_IMAGE_READ_TOKENS, image_cached),
        (UsageKey::OUTPUT_IMAGE_TOKENS, extras.image_out.into()),
        (UsageKey::WEB_SEARCHES, extras.web_searches.into()),
    ] {
        usage.insert(key, amount);
    }
    usage
}

/// Asks the crate about one model at one time.
struct Sampler<'a> {
    calculator: &'a Calculator,
    listing: &'a Listing,
    service_tier: Option<&'a str>,
    minute: u64,
}

impl Sampler<'_> {
    fn recall_or_measure(&self, bands: &mut Vec<Band>, input: u64) -> Option<Rates> {
        let slot = (self.minute % 64) as usize;
        let fitting = |band: &Band| band.inputs.contains(&input);
        if let Some(band) = bands.iter().find(|band| fitting(band) && band.minutes[slot] == self.minute) {
            return Some(band.rates);
        }
        let still_holds = |band: &Band| {
            fitting(band) && [band.inputs.start(), band.inputs.end()].iter().all(|&&end| self.agrees(&band.rates, end))
        };
        let index = match bands.iter().position(still_holds) {
            Some(index) => index,
            None => {
                let rates = self.measure(input)?;
                let inputs = self.edge(&rates, input, 1)..=self.edge(&rates, input, LARGEST_INPUT);
                bands.truncate(REMEMBERED_BANDS - 1);
                bands.insert(0, Band { rates, inputs, minutes: [u64::MAX; 64] });
                0
            }
        };
        bands[index].minutes[slot] = self.minute;
        Some(bands[index].rates)
    }

    fn measure(&self, input: u64) -> Option<Rates> {
        let size = input as f64;
        let per_call = self.cost([0.0; 6])?;
        let input_alone = self.cost([size, 0.0, 0.0, 0.0, 0.0, 0.0])?;
        let mut per_million = Amounts::default();
        for (kind, rate) in per_million.iter_mut().enumerate() {
            let mut amounts = Amounts::default();
            amounts[kind] = size;
            // The input chooses the tier, so output is sampled beside it.
            let is_output = kind >= 4;
            if is_output {
                amounts[0] = size;
            }
            let added = self.cost(amounts)? - if is_output { input_alone } else { per_call };
            *rate = (added / size * 1e15).round() / 1e9;
        }
        Some(Rates { per_million, per_call })
    }

    /// Whether the rates give the crate's price for a call with every kind of token.
    fn agrees(&self, rates: &Rates, input: u64) -> bool {
        // The shares of input are exact in binary and add up to one.
        let amounts = [0.40625, 0.3125, 0.1875, 0.09375, 0.71, 0.37].map(|share| share * input as f64);
        self.cost(amounts).is_some_and(|cost| (cost - rates.cost_of(amounts)).abs() <= cost * 1e-7)
    }

    /// The size nearest to `far` at which the rates hold, given that they do at `near`.
    fn edge(&self, rates: &Rates, mut near: u64, mut far: u64) -> u64 {
        if self.agrees(rates, far) {
            return far;
        }
        while near.abs_diff(far) > 1 {
            let middle = near.midpoint(far);
            *(if self.agrees(rates, middle) { &mut near } else { &mut far }) = middle;
        }
        near
    }

    fn cost(&self, amounts: Amounts) -> Option<f64> {
        self.ask(&usage(amounts))
    }

    fn ask(&self, usage: &Usage) -> Option<f64> {
        let request = PriceRequest::new(&self.listing.model, usage)
            .with_provider_id(&self.listing.provider)
            .with_timestamp(UNIX_EPOCH + Duration::from_secs(self.minute * 60));
        let request = match self.service_tier {
            Some("batch") => request.with_price_context("processing", "batch"),
            Some(tier) => request.with_price_context("service_tier", tier),
            None => request,
        };
        Some(self.calculator.calculate(&request).ok()?.total_price)
    }
}
