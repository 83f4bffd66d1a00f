//! Model ids as clouds, routers and frameworks spell them. Each call has 1,000 tokens in and 100 out.

use super::*;

const GPT_4O: (f64, f64) = (2.5, 10.0);
const SONNET: (f64, f64) = (3.0, 15.0);
/// Bedrock charges a tenth more outside its global profile.
const REGIONAL_SONNET: (f64, f64) = (3.3, 16.5);
const FLASH: (f64, f64) = (0.3, 2.5);

fn call(provider: &str, model: &str) -> Span {
    Span::model(2).with("gen_ai.provider.name", provider).with("gen_ai.request.model", model)
}

fn at((input, output): (f64, f64)) -> Value {
    json!({"cost_usd": usd(1000.0 * input + 100.0 * output), "cost_complete": true})
}

/// One host serves them all, since most of a small replay's time goes into starting.
#[track_caller]
fn expect_each(calls: impl IntoIterator<Item = (Span, Value)>) {
    let mut host = SimulatedHost::new(json!({}));
    for (trace, (call, expected)) in (1..).zip(calls) {
        let context = json!(call.holders()).to_string();
        assert_run(&host.send(&[call.under(0).in_trace(trace)]).wait(11).totals(), &expected, &context);
    }
}

#[test]
fn each_spelling_finds_its_hosts_price() {
    let profile =
        "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-sonnet-4-5-20250929-v1:0";
    let spellings = [
        ("", "gpt-4o", GPT_4O),
        ("OpenAI", " GPT-4o-2024-08-06", GPT_4O),
        ("openai", "gpt-4o-2024-05-13", (5.0, 15.0)),
        ("openai", "ft:gpt-4o-mini-2024-07-18:acme::9xYz", (0.3, 1.2)),
        ("openai.responses", "gpt-4o", GPT_4O),
        ("azure.ai.openai", "gpt-4o", GPT_4O),
        ("az.ai.openai", "gpt-4o", GPT_4O),
        ("litellm", "azure/gpt-4o", GPT_4O),
        ("", "azure/global-standard/gpt-4o-2024-08-06", GPT_4O),
        ("gcp.vertex.agent", "openai/gpt-4o", GPT_4O),
        ("", "litellm_proxy/openai/gpt-4o", GPT_4O),
        ("", "openai:gpt-4o", GPT_4O),
        ("strands-agents", "claude-sonnet-4-5", SONNET),
        ("anthropic", "claude-sonnet-4-5-20250929[1m]", SONNET),
        ("openai", "anthropic/claude-sonnet-4.5", SONNET),
        ("openrouter", "anthropic/claude-sonnet-4.5", SONNET),
        ("openrouter", "anthropic/claude-4.5-sonnet-20250929", SONNET),
        ("", "openrouter/anthropic/claude-sonnet-4.5", SONNET),
        ("gateway", "anthropic/claude-sonnet-4.5", SONNET),
        ("", "vercel_ai_gateway/anthropic/claude-sonnet-4.5", SONNET),
        ("gcp.vertex_ai", "claude-sonnet-4-5@20250929", SONNET),
        ("", "vertex_ai/claude-sonnet-4-5@20250929", SONNET),
        ("amazon-bedrock", "global.anthropic.claude-sonnet-4-5-20250929-v1:0", SONNET),
        ("strands-agents", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", REGIONAL_SONNET),
        ("aws.bedrock", "anthropic.claude-sonnet-4-5-20250929-v1:0", REGIONAL_SONNET),
        ("anthropic", "claude-sonnet-4-5-20250929-v1:0", REGIONAL_SONNET),
        ("", "bedrock/converse/eu.anthropic.claude-sonnet-4-5-20250929-v1:0", REGIONAL_SONNET),
        ("", "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0", REGIONAL_SONNET),
        ("", profile, REGIONAL_SONNET),
        ("", "us.amazon.nova-pro-v1:0", (0.8, 3.2)),
        ("AWS", "nova-pro-v1:0", (0.8, 3.2)),
        ("gcp.gemini", "models/gemini-2.5-flash", FLASH),
        ("google.generative-ai", "gemini-2.5-flash", FLASH),
        ("", "gemini/gemini-2.5-flash", FLASH),
        ("", "google-gla:gemini-2.5-flash", FLASH),
        ("", "projects/p/locations/us-central1/publishers/google/models/gemini-2.5-flash", FLASH),
        ("x_ai", "grok-4-0709", (3.0, 15.0)),
        ("groq.chat", "llama-3.3-70b-versatile", (0.59, 0.79)),
        ("", "groq/openai/gpt-oss-120b", (0.15, 0.6)),
    ];
    expect_each(spellings.map(|(provider, model, rates)| (call(provider, model), at(rates))));
}

#[test]
fn a_name_that_only_resembles_a_listed_one_is_unpriced() {
    let spellings = [
        ("openai", "gpt-4o-shop"),
        ("openai", "gpt-4o-mini-2"),
        ("anthropic", "claude-sonnet-4-5-distilled"),
        ("anthropic", "claude-sonnet-4-55"),
        ("google", "my-gemini-1.5-pro"),
        ("aws.bedrock", "acme.claude-3-haiku-20240307"),
        ("aws.bedrock", "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc123"),
        ("", "acme/gpt-4o"),
        // Open weights cost what their host asks.
        ("ollama", "deepseek-r1"),
        ("", "hosted_vllm/deepseek-r1"),
        ("openai", "deepseek-ai/deepseek-r1"),
        ("openai", "gpt-oss-120b"),
        ("", "azure_ai/gpt-oss-120b"),
        ("", "azure/mistral-large-latest"),
    ];
    expect_each(
        spellings.map(|(provider, model)| (call(provider, model), json!({"cost_usd": 0.0, "cost_complete": false}))),
    );
}

#[test]
fn the_response_names_the_model_and_the_request_may_name_its_route() {
    let answered = |request, response| call("", request).with("gen_ai.response.model", response);
    let sonnet = "claude-sonnet-4-5-20250929";
    expect_each([
        (answered("gpt-4o-mini", "gpt-4o-2024-08-06"), at(GPT_4O)),
        (answered("azure/gpt-4o-mini", "gpt-4o"), at(GPT_4O)),
        (answered("gpt-4o", "shop-deployment"), at(GPT_4O)),
        (answered("us.anthropic.claude-sonnet-4-5-20250929-v1:0", sonnet), at(REGIONAL_SONNET)),
        (
            answered("global.anthropic.claude-sonnet-4-5-20250929-v1:0", sonnet).with("gen_ai.system", "aws.bedrock"),
            at(SONNET),
        ),
        (answered("ollama/deepseek-r1", "deepseek-r1"), json!({"cost_complete": false})),
    ]);
}

#[test]
fn the_address_shows_another_host_behind_openais_client() {
    expect_each([
        (call("openai", "llama-3.3-70b-versatile").with("server.address", "api.groq.com"), at((0.59, 0.79))),
        (
            call("openai", "deepseek-r1").with("server.address", "localhost").with("server.port", 11434),
            json!({"cost_complete": false}),
        ),
    ]);
}
