//! Real instrumentors, captured against a scripted provider. The expected values are the provider's.
//!
//! It billed every call 1,700 tokens of input, 400 of them cached, and 50 of output. For Claude, 300
//! more of the input were cache writes, 100 of those for an hour. Content has the word `SECRET` in it.

use std::fs;
use std::path::Path;

use super::*;

const GPT: f64 = 1300.0 * 2.5 + 400.0 * 1.25 + 50.0 * 10.0;
const GEMINI: f64 = 1300.0 * 0.3 + 400.0 * 0.03 + 50.0 * 2.5;
const CLAUDE: f64 = 1000.0 * 3.0 + 400.0 * 0.3 + 200.0 * 3.75 + 100.0 * 6.0 + 50.0 * 15.0;
/// For spans that do not tell one-hour writes from the others.
const CLAUDE_BRIEF_WRITES: f64 = CLAUDE - 100.0 * (6.0 - 3.75);

/// Each capture, its calls in millionths of a dollar, and its tools.
const CAPTURES: &[(&str, &[f64], &[&str])] = &[
    ("agent-framework", &[GPT; 2], &["lookup"]),
    ("google-adk-gemini", &[GEMINI; 2], &["lookup"]),
    ("litellm-two-providers", &[CLAUDE, GPT], &[]),
    ("logfire-stream", &[GPT], &[]),
    ("openinference-agno", &[CLAUDE; 2], &["lookup"]),
    ("openinference-dspy", &[GPT], &[]),
    ("openinference-langchain-and-bedrock", &[CLAUDE; 2], &["lookup"]),
    ("openinference-llama-index", &[GPT; 2], &["lookup"]),
    ("openinference-smolagents", &[GPT; 2], &["lookup", "final_answer"]),
    ("openllmetry-0.40-openai", &[GPT; 2], &["lookup"]),
    ("openllmetry-gemini", &[GEMINI], &[]),
    ("openllmetry-openai-agents", &[GPT; 2], &["lookup"]),
    ("pydantic-ai-0.3", &[GPT; 2], &["lookup"]),
    ("strands-and-botocore", &[CLAUDE_BRIEF_WRITES; 2], &["lookup"]),
    ("vercel-4-openai", &[GPT; 2], &["lookup"]),
    ("vercel-5-anthropic-stream", &[CLAUDE; 2], &["lookup"]),
];

#[test]
fn each_capture_gives_the_providers_figures_and_keeps_no_content() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/dialects/captures");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), CAPTURES.len(), "a capture is not tested");
    for &(name, calls, tools) in CAPTURES {
        let request = fs::read(folder.join(format!("{name}.jsonl"))).unwrap();
        let mut host = SimulatedHost::new(json!({"payloads": {"min_bytes": 0}}));
        host.send_batch(runfold_otlp_json::to_protobuf(&request).unwrap()).unwrap();
        let count = calls.len();
        let expected = json!({
            "model_calls": count, "tokens.in": 1700 * count, "tokens.cached": 400 * count, "tokens.out": 50 * count,
            "cost_usd": usd(calls.iter().sum()), "cost_complete": true, "tool_sequence": tools, "anomalies": [],
        });
        assert_run(&host.finish().totals(), &expected, name);
        let leaks = host.sent_on.iter().any(|(_, batch)| memchr::memmem::find(batch, b"SECRET").is_some());
        assert!(!leaks, "content stayed in {name}");
    }
}
