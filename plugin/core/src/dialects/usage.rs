//! Token counts, and what a producer's input and output leave out.

use super::dialect::Field;
use super::reading::Reading;
use crate::facts::{Extras, Usage};
use crate::wire::Value;

/// Far above any context window. What exceeds it is a sentinel or an overflow, such as -1 without its sign.
const MOST_TOKENS: u64 = 1_000_000_000;

/// A count of tokens, however it is typed; `None` for one that cannot be true.
pub fn tokens(value: Value<'_>) -> Option<u32> {
    value.count().filter(|count| *count <= MOST_TOKENS)?.try_into().ok()
}

/// `None` if no count is given.
pub fn sum<const N: usize>(counts: [Option<u32>; N]) -> Option<u32> {
    counts.into_iter().flatten().reduce(u32::saturating_add)
}

pub fn of(reading: &Reading<'_>) -> Usage {
    let written = reading.count(Field::CacheWrite);
    let cache_write_1h = reading.count(Field::CacheWrite1h).or_else(|| written_for_an_hour(reading, written?));
    let mut usage = Usage {
        input: reading.count(Field::Input),
        cached: reading.count(Field::Cached),
        cache_write: written.max(sum([reading.count(Field::CacheWrite5m), cache_write_1h])),
        cache_write_1h,
        output: reading.count(Field::Output),
        reasoning: reading.count(Field::Reasoning),
    };
    if let Some(uncached) = reading.count(Field::UncachedInput) {
        include_cache(&mut usage, uncached);
    }
    usage
}

pub fn extras(reading: &Reading<'_>) -> Option<Box<Extras>> {
    let count = |field| reading.count(field).unwrap_or(0);
    if_any(Extras {
        audio_in: count(Field::AudioIn),
        audio_cached: count(Field::AudioCached),
        audio_out: count(Field::AudioOut),
        image_in: count(Field::ImageIn),
        image_out: count(Field::ImageOut),
        web_searches: 0,
    })
}

pub fn if_any(extras: Extras) -> Option<Box<Extras>> {
    (extras != Extras::default()).then(|| Box::new(extras))
}

/// No convention has a key for one-hour writes, so each producer makes one up from the same words.
fn written_for_an_hour(reading: &Reading<'_>, written: u32) -> Option<u32> {
    let is_such = |key: &str| {
        let has = |words: &[&str]| words.iter().any(|word| key.contains(word));
        has(&["1h", "1H"]) && has(&["oken"]) && has(&["ache", "phemeral"]) && !has(&["cost", "price"])
    };
    let candidates = if written > 0 { &reading.span.attributes.0[..] } else { &[] };
    candidates.iter().filter(|it| is_such(it.key)).find_map(|it| tokens(it.value).filter(|count| *count <= written))
}

/// For a producer whose input is known to leave the cache out. It never adds the cache twice.
pub fn add_cache_to_input(reading: &Reading<'_>, usage: &mut Usage) {
    if let Some(uncached) = reading.count(Field::Input) {
        include_cache(usage, uncached);
    }
}

fn include_cache(usage: &mut Usage, uncached: u32) {
    usage.input = usage.input.max(sum([Some(uncached), usage.cached, usage.cache_write]));
}

/// What a total has beyond input and output shows which parts they leave out.
///
/// Gemini's total also counts its thoughts, and what its built-in tools fed it.
pub fn reconcile(usage: &mut Usage, total: u32, is_gemini: bool) {
    let (Some(input), Some(output)) = (usage.input, usage.output) else { return };
    let beyond = total.saturating_sub(input).saturating_sub(output);
    let cache = sum([usage.cached, usage.cache_write]).unwrap_or(0);
    let reasoning = usage.reasoning.unwrap_or(0);
    let (more_input, more_output) = match beyond {
        0 => return,
        _ if beyond == reasoning => (0, reasoning),
        _ if beyond == cache => (cache, 0),
        _ if beyond == cache.saturating_add(reasoning) => (cache, reasoning),
        _ if is_gemini && usage.reasoning.is_none() => (0, beyond),
        _ if is_gemini && beyond > reasoning && output < reasoning => (beyond - reasoning, reasoning),
        _ => return,
    };
    (usage.input, usage.output) = (Some(input + more_input), Some(output + more_output));
    if more_output > 0 {
        usage.reasoning = Some(more_output);
    }
}
