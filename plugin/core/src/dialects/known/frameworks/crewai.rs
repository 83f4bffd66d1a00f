//! CrewAI's own telemetry. It repeats the tool calls that an instrumentor records, so it is not counted.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    key_marks: &["crewai_version", "crew_key"],
    signs: &["crewai_version", "crew_key"],
    kind: |reading| (reading.span.scope == "crewai.telemetry").then_some(Kind::Step),
    content: &[
        "crew_agents",
        "crew_tasks",
        "crew_inputs",
        "crew_output",
        "crew_tasks_output",
        "formatted_description",
        "formatted_expected_output",
        "task_output",
        // OpenLLMetry's keys for the same.
        "crewai.crew.agents",
        "crewai.crew.tasks",
        "crewai.crew.result",
        "crewai.crew.tasks_output",
        "crewai.task.description",
        "crewai.task.expected_output",
        "crewai.task.tools",
        "crewai.agent.goal",
        "crewai.agent.backstory",
        "crewai.agent.tools",
    ],
    ..Dialect::EMPTY
};
