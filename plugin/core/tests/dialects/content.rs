//! Which attributes are content.

use runfold_core::dialects::{Content, Dialects};
use runfold_testkit::{SimulatedHost, Span};
use serde_json::json;

#[test]
fn content_is_known_by_its_key() {
    let dialects = Dialects::new(&[]);
    for (key, expected) in [
        ("gen_ai.input.messages", Some(Content::Value)),
        ("gen_ai.prompt.variable.city", Some(Content::Value)),
        ("llm.anthropic.messages", Some(Content::Value)),
        ("user_prompt", Some(Content::Value)),
        ("gen_ai.prompt.12.content", Some(Content::Family("gen_ai.prompt"))),
        ("llm.input_messages.0.message.contents.1.message_content.text", Some(Content::Family("llm.input_messages"))),
        ("gen_ai.prompt.name", None),
        ("gen_ai.input.messages_ref", None),
        ("gen_ai.prompt.variable.city.hash", None),
        ("prompt.ref", None),
        ("llm.token_count.prompt", None),
        ("llm.cost.prompt", None),
    ] {
        assert_eq!(dialects.content(key), expected, "{key}");
    }
}

#[test]
fn a_common_word_is_content_only_in_a_dialects_event() {
    let dialects = Dialects::new(&[]);
    assert_eq!(dialects.event_content(b"gen_ai.user.message", "content"), Some(Content::Value));
    assert_eq!(dialects.event_content(b"cache miss", "content"), None);
}

#[test]
fn memories_and_what_a_deferred_tool_says_are_content() {
    let memory = Span::tool(2, "recall").with_event("memory.query", "content", "secret");
    let deferred = Span::tool(3, "pay").with("pydantic_ai.tool.deferral.metadata", "secret");
    let spans = SimulatedHost::new(json!({"payloads": {"min_bytes": 0}})).send(&[memory, deferred]).spans();
    assert_eq!(spans.iter().map(|span| span.references().len()).collect::<Vec<_>>(), [1, 1]);
}
