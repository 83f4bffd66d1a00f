//! Strands Agents, which speaks the GenAI conventions with content in span events.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    key_marks: &["event_loop.cycle_id"],
    signs: &["event_loop.cycle_id", "gen_ai.event.start_time"],
    kind,
    keys: &[(Succeeded, &["gen_ai.tool.status", "tool.status"])],
    event_content: &[("memory.", &["content"])],
    content: &["gen_ai.tool.json_schema", "gen_ai.agent.tools", "system_prompt", "tool.result"],
    amend,
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    if reading.attribute("event_loop.cycle_id").is_some() {
        return Some(Kind::Step);
    }
    matches!(reading.text(Operation)?, "invoke_graph" | "invoke_swarm").then_some(Kind::Workflow)
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    let Role::Tool(call) = &mut facts.role else { return };
    // The tool is named after the user's own class.
    let description = reading.attribute("gen_ai.tool.description");
    call.delivers_answer = description.is_some_and(|text| text.starts_with("IMPORTANT: This StructuredOutputTool"));
}
