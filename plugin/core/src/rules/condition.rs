//! CEL conditions on a run's totals.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::{Context, Env, IdedExpr, Value};

use super::lint;
use crate::api::Problem;
use crate::record::Totals;

const MAX_SOURCE_BYTES: usize = 4096;
const MAX_NESTING: u16 = 32;
/// Steps through the tool sequence that one condition may take, so that nested macros on a very
/// long run cannot stall the host.
const MAX_STEPS: u64 = 4_000_000;

/// `in` is a keyword of CEL. This spelling, of the same length, lets users write `run.tokens.in`.
pub(super) const IN_FIELD: &str = "IN";

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(Env::stdlib()));

pub struct Condition {
    expression: IdedExpr,
    /// How many macros over a list are nested.
    loop_depth: u32,
}

/// A run as conditions see it.
pub struct Subject {
    pub(super) context: Context<'static, 'static>,
    tool_calls: u64,
}

impl Subject {
    pub fn new(totals: &Totals) -> Self {
        let mut context = Context::with_env(ENV.clone());
        context.add_variable_from_value("run", to_cel(serde_json::to_value(totals).unwrap_or_default()));
        Self { context, tool_calls: totals.tool_calls }
    }
}

impl Condition {
    pub fn compile(source: &str) -> Result<Self, Problem> {
        if source.len() > MAX_SOURCE_BYTES {
            let message = format!("the condition is longer than {MAX_SOURCE_BYTES} bytes");
            return Err(Problem { message, ..Problem::default() });
        }
        let parser = ENV.parser().max_recursion_depth(MAX_NESTING).error_recovery_limit(1);
        let expression = parser.parse(&escape_in(source)).map_err(|errors| lint::syntax(source, &errors))?;
        let loop_depth = lint::check(source, &expression)?;
        Ok(Self { expression, loop_depth })
    }

    pub fn holds(&self, subject: &Subject) -> Result<bool, String> {
        if subject.tool_calls.saturating_pow(self.loop_depth) > MAX_STEPS {
            return Err(format!("{} tool calls are too many for its nested macros", subject.tool_calls));
        }
        match subject.context.resolve(&self.expression) {
            Ok(Value::Bool(holds)) => Ok(holds),
            Ok(other) => Err(format!("it gave a {}, not true or false", other.type_of())),
            Err(error) => Err(error.to_string()),
        }
    }
}

fn escape_in(source: &str) -> String {
    let mut escaped = source.to_owned();
    for (at, found) in source.match_indices("run.tokens.in") {
        let end = at + found.len();
        if !source[end..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_') {
            escaped.replace_range(end - IN_FIELD.len()..end, IN_FIELD);
        }
    }
    escaped
}

/// Counts become signed, which is what CEL's literals are, and an absent label becomes `""`.
fn to_cel(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => "".into(),
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => number.as_i64().map_or(Value::Float(number.as_f64().unwrap_or(0.0)), Value::Int),
        Json::String(text) => text.into(),
        Json::Array(list) => list.into_iter().map(to_cel).collect::<Vec<_>>().into(),
        Json::Object(map) => {
            let mut map: HashMap<_, _> = map.into_iter().map(|(key, value)| (key, to_cel(value))).collect();
            if let Some(input) = map.get("in").cloned() {
                map.insert(IN_FIELD.into(), input);
            }
            map.into()
        }
    }
}
