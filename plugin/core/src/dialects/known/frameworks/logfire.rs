//! Logfire's own instrumentation of the OpenAI and Anthropic clients.

use super::prelude::*;

pub const DIALECT: Dialect =
    Dialect { signs: &["request_data"], kind, content: &["request_data", "response_data"], amend, ..Dialect::EMPTY };

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    // A streamed call's span ends when the stream opens. A log span follows, with the answer and the usage.
    let is_answered = reading.has(Input) || reading.has(Response) || reading.attribute("response_data").is_some();
    let is_request =
        reading.span.scope.starts_with("logfire.") && reading.attribute("logfire.span_type") == Some("span");
    (is_request && !is_answered && !reading.span.status_is_error).then_some(Kind::Step)
}

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    let Role::Model(call) = &mut facts.role else { return };
    if let Some(report) = reading.document("gen_ai.usage.raw") {
        native::complete(call, report);
    } else if let Some(response) = reading.document("response_data") {
        native::complete_from_response(call, response);
    }
}
