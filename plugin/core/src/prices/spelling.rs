//! Finds a model in the table, however a cloud, router or framework spells it, and never by guessing.

use std::ops::Range;
use std::time::UNIX_EPOCH;

use genai_prices::{Calculator, PriceRequest, Usage};

/// A provider id and a model id that the table knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub provider: String,
    pub model: String,
}

/// Servers that run models on a team's own machines, where no list price applies.
const SELF_HOSTED: &[&str] =
    &["ollama", "vllm", "llamacpp", "llamafile", "lmstudio", "sglang", "localai", "gpt4all", "sagemaker", "triton"];

/// A piece of a provider's name, and the table's id for it. The first that fits counts.
const HOSTS: &[(&str, &str)] = &[
    ("gcpvertexagent", ""),
    ("openaicompatible", ""),
    ("azure", "azure"),
    ("azai", "azure"),
    ("bedrock", "aws"),
    ("vertex", "google"),
    ("gcp", "google"),
    ("openrouter", "openrouter"),
    ("fireworks", "fireworks"),
    ("together", "together"),
];

/// Any vendor's models are called through these clients, so a span that names one may mean another host.
const CLIENTS: &[&str] = &["openai", "anthropic"];

/// These hosts sell closed models at the maker's price, and open weights at their own.
const RESELLERS: &[&str] = &["google", "azure", "openrouter"];
const MAKERS_OF_CLOSED_MODELS: &[&str] = &["openai", "anthropic", "google", "x-ai"];

/// Path segments that choose a route or an API, and say nothing of the host.
const ROUTES: &[&str] = &[
    "litellm",
    "litellm_proxy",
    "gateway",
    "vercel_ai_gateway",
    "global",
    "global-standard",
    "models",
    "converse",
    "invoke",
    "responses",
    "chat",
];

const BEDROCK_REGIONS: &[&str] = &["global", "us", "us-gov", "eu", "apac", "au", "jp", "ca", "in"];
const BEDROCK_VENDORS: &[&str] = &[
    "ai21",
    "amazon",
    "anthropic",
    "cohere",
    "deepseek",
    "google",
    "meta",
    "mistral",
    "nvidia",
    "openai",
    "qwen",
    "writer",
];

/// The table leaves these to be found under a provider's name.
const MAKERS: &[(&str, &str)] = &[
    ("text-embedding-3", "openai"),
    ("text-embedding-ada", "openai"),
    ("chatgpt-", "openai"),
    ("codex-", "openai"),
    ("computer-use", "openai"),
    ("ft:", "openai"),
    ("sonar", "perplexity"),
];

pub fn find(table: &Calculator, provider: Option<&str>, model: &str) -> Option<Listing> {
    if provider.is_some_and(is_self_hosted) {
        return None;
    }
    let model = model.trim().to_ascii_lowercase();
    // Claude Code marks the long context window in the id.
    let mut model = model.strip_suffix("[1m]").unwrap_or(&model);
    let mut host = provider.and_then(|provider| host_named(table, provider));
    if model.starts_with("arn:") {
        (host, model) = (Some("aws"), model.rsplit_once('/')?.1);
    } else if model.starts_with("projects/") || model.starts_with("publishers/") {
        (host, model) = (Some("google"), model.rsplit_once("/models/")?.1);
    }
    loop {
        if bedrock_prefix(model).is_some() || (without_ending(model, "-v#:#").is_some() && !model.contains(['/', '.']))
        {
            host = Some("aws");
        } else if model.starts_with("claude") && model.contains('@') {
            host = Some("google");
        }
        let is_client = host.is_none_or(|host| CLIENTS.contains(&host));
        let passes_through = is_client || host.is_some_and(|host| RESELLERS.contains(&host));
        let found = host.and_then(|host| at_host(table, host, model)).or_else(|| {
            let listing = passes_through.then(|| at_maker(table, model))??;
            (is_client || MAKERS_OF_CLOSED_MODELS.contains(&&*listing.provider)).then_some(listing)
        });
        if found.is_some() {
            return found;
        }
        let (prefix, rest) = model.split_once(['/', ':'])?;
        if is_self_hosted(prefix) {
            return None;
        }
        let is_region = host == Some("aws") && prefix.ends_with(|last: char| last.is_ascii_digit());
        if !is_region && !ROUTES.contains(&prefix) {
            // An unknown prefix may be someone's copy of the model, so it ends the search.
            let named = host_named(table, prefix)?;
            // In `groq/openai/gpt-oss-120b` the first name is the host, and the second the maker.
            if passes_through {
                host = Some(named);
            }
        }
        model = rest;
    }
}

/// Whether the request names the response's model and also the host or region, which sets its price.
pub fn adds_route(request: &str, response: &str) -> bool {
    request
        .split_once(response)
        .is_some_and(|(route, rest)| route.ends_with(['/', '.']) && unversioned(rest).is_empty())
}

/// As in `ollama/deepseek-r1`, whose response names only the model.
pub fn is_routed_to_own_host(request: &str) -> bool {
    request.split_once('/').is_some_and(|(route, _)| is_self_hosted(route))
}

fn squeezed(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

fn is_self_hosted(provider: &str) -> bool {
    let provider = squeezed(provider);
    SELF_HOSTED.iter().any(|server| provider.contains(server))
}

/// `None` for a framework, or a gateway that the table does not know.
fn host_named<'t>(table: &'t Calculator, name: &str) -> Option<&'t str> {
    let in_table = |name: &str| Some(table.find_provider(Some(name), None).ok()??.id());
    if let Some(id) = in_table(name).filter(|id| id.eq_ignore_ascii_case(name)) {
        return Some(id);
    }
    let whole = squeezed(name);
    match HOSTS.iter().find(|(piece, _)| whole.contains(piece)) {
        Some((_, id)) => in_table(id),
        // The Vercel AI SDK adds the API, as in `groq.chat`.
        None => in_table(&whole).or_else(|| in_table(name.split('.').next()?)),
    }
}

fn at_host(table: &Calculator, host: &str, model: &str) -> Option<Listing> {
    // OpenLLMetry cuts the region and the vendor off a Bedrock id.
    let vendors = if host == "aws" && bedrock_prefix(model).is_none() { BEDROCK_VENDORS } else { &[] };
    listed(table, host, model)
        .or_else(|| vendors.iter().find_map(|vendor| listed(table, host, &format!("{vendor}.{model}"))))
}

fn at_maker(table: &Calculator, model: &str) -> Option<Listing> {
    // `deepseek-ai/deepseek-r1` is open weights at some host, not DeepSeek's own service.
    if model.contains('/') && !model.starts_with("accounts/") && !model.starts_with("@cf/") {
        return None;
    }
    match MAKERS.iter().find(|(start, _)| model.starts_with(start)) {
        Some((_, maker)) => listed(table, maker, model),
        None => listed(table, &matched(table, None, model)?.provider, model),
    }
}

/// The table matches some ids by prefix or substring, which would price `claude-sonnet-4-5-distilled`
/// as Sonnet. A match counts only if the first and the last letter of the name were needed for it.
fn listed(table: &Calculator, provider: &str, model: &str) -> Option<Listing> {
    // OpenAI does not serve its open weights, so its client is talking to some other host.
    if matches!(provider, "openai" | "azure") && model.starts_with("gpt-oss") {
        return None;
    }
    let entry = matched(table, Some(provider), model)?;
    let is_needed = |at: usize| {
        let changed = model.get(..at).zip(model.get(at + 1..)).map(|(before, after)| format!("{before}?{after}"));
        changed.is_some_and(|changed| matched(table, Some(provider), &changed).as_ref() != Some(&entry))
    };
    let name = name_within(model);
    let is_sure = entry.model.eq_ignore_ascii_case(model)
        || (!name.is_empty() && is_needed(name.start) && is_needed(name.end - 1));
    is_sure.then(|| Listing { provider: entry.provider, model: model.into() })
}

fn matched(table: &Calculator, provider: Option<&str>, model: &str) -> Option<Listing> {
    let usage = Usage::new();
    let mut request = PriceRequest::new(model, &usage).with_timestamp(UNIX_EPOCH);
    request.provider_id = provider;
    let found = table.calculate(&request).ok()?;
    Some(Listing { provider: found.provider_id, model: found.model_id })
}

/// The length of the `us.anthropic.` in a Bedrock id.
fn bedrock_prefix(model: &str) -> Option<usize> {
    let after = |names: &[&str], text| str::split_once(text, '.').filter(|(name, _)| names.contains(name));
    let unplaced = after(BEDROCK_REGIONS, model).map_or(model, |(_, rest)| rest);
    after(BEDROCK_VENDORS, unplaced).map(|(_, rest)| model.len() - rest.len())
}

/// The part of an id that names the model, without region, vendor, snapshot, version or a fine-tune's owner.
fn name_within(model: &str) -> Range<usize> {
    let start = bedrock_prefix(model).unwrap_or(0);
    let fine_tuned = match model.strip_prefix("ft:") {
        Some(rest) => rest.find(':').map(|end| end + "ft:".len()),
        None => model.find(".ft-").map(|end| end + ".ft".len()),
    };
    start..unversioned(&model[..fine_tuned.unwrap_or(model.len())]).len()
}

fn unversioned(mut name: &str) -> &str {
    while let Some(shorter) = without_date(name).or_else(|| without_version(name)) {
        name = shorter;
    }
    name
}

/// The id without the date that ends it, if one does.
pub fn without_date(model: &str) -> Option<&str> {
    ["-20##-##-##", "-20######", "@20######"].iter().find_map(|shape| without_ending(model, shape))
}

fn without_version(model: &str) -> Option<&str> {
    const SHAPES: &[&str] = &[
        "-latest",
        "@latest",
        "@default",
        "-preview",
        "-exp",
        "-customtools",
        "-v0",
        "-v1",
        "-v2",
        ":#",
        ":##k",
        ":###k",
        "-0##",
        "@0##",
        "-##-20##",
        "-####",
        "-##-##",
    ];
    SHAPES.iter().find_map(|shape| without_ending(model, shape))
}

/// In `shape`, `#` stands for a digit.
fn without_ending<'m>(model: &'m str, shape: &str) -> Option<&'m str> {
    let (rest, ending) = model.split_at_checked(model.len().checked_sub(shape.len())?)?;
    let fits = |(byte, wanted): (u8, u8)| if wanted == b'#' { byte.is_ascii_digit() } else { byte == wanted };
    ending.bytes().zip(shape.bytes()).all(fits).then_some(rest)
}
