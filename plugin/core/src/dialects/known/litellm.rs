//! LiteLLM's OpenTelemetry callback, in the library and in the proxy.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    name_marks: &["raw_gen_ai_request"],
    kind,
    keys: &[(Cost, &["gen_ai.cost.total_cost"])],
    ..Dialect::EMPTY
};

fn kind(reading: &Reading<'_>) -> Option<Kind> {
    (reading.span.name == "raw_gen_ai_request").then_some(Kind::Step)
}
