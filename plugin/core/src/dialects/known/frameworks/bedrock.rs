//! The AWS SDK instrumentors of OpenTelemetry and OpenLLMetry, which pass on Bedrock's counts as they are.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect { signs: &["gen_ai.request.model"], amend, ..Dialect::EMPTY };

const SCOPES: [&str; 3] = [
    "opentelemetry.instrumentation.botocore",
    "opentelemetry.instrumentation.bedrock",
    "@opentelemetry/instrumentation-aws-sdk",
];

fn amend(reading: &Reading<'_>, facts: &mut Facts) {
    if let Role::Model(call) = &mut facts.role
        && SCOPES.iter().any(|scope| reading.span.scope.starts_with(scope))
    {
        usage::add_cache_to_input(reading, &mut call.usage);
    }
}
