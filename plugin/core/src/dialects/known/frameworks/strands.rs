//! Strands Agents, which speaks the GenAI conventions with content in span events.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    key_marks: &["event_loop.cycle_id"],
    signs: &["event_loop.cycle_id", "gen_ai.event.start_time"],
    kind,
    keys: &[(Succeeded, &["gen_ai.tool.status"])],
    bare_keys: &[(Succeeded, &["tool.status"])],
    event_content: &[("memory.", &["content"])],
    content: &["gen_ai.tool.json_schema", "gen_ai.agent.tools", "system_prompt", "tool.result"],
    amend,
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    if reading.attribute("event_loop.cycle_id").is_some() {
        return Some(Kind::Step);
    }
    match reading.text(Operation)? {
        "invoke_graph" | "invoke_swarm" => Some(Kind::Workflow),
        "execute_tool" => Some(Kind::Tool),
        _ => None,
    }
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    let Role::Tool(call) = &mut facts.role else { return };
    // The tool is named after the user's own class.
    let description = reading.attribute("gen_ai.tool.description");
    call.delivers_answer = description.is_some_and(|text| text.starts_with("IMPORTANT: This StructuredOutputTool"));
    let in_details = |key| reading.in_event("gen_ai.client.inference.operation.details", key);
    let arguments = || match reading.in_event("gen_ai.tool.message", "content") {
        Some(arguments) => arguments::digest(Document::of(arguments)),
        None => tool::requests(Document::of(in_details("gen_ai.input.messages")?)).first()?.arguments,
    };
    call.arguments = call.arguments.or_else(arguments);
    let result = reading.in_event("gen_ai.choice", "message").or_else(|| in_details("gen_ai.output.messages"));
    call.result_size = call.result_size.or_else(|| tool::size(result?));
}
