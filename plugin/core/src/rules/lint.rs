//! Finds a condition's mistakes when the rules load.
//!
//! The `cel` crate has no type checker, so each part of the condition is tried on a sample run.

use std::ops::Range;

use cel::common::ast::{CallExpr, EntryExpr, Expr, operators};
use cel::objects::Key;
use cel::{Context, ExecutionError, IdedExpr, ParseErrors, Value};

use super::condition::{IN_FIELD, Subject};
use super::suggest;
use crate::api::Problem;
use crate::facts::Outcome;
use crate::name::Name;
use crate::record::{TokenRecord, Totals};

const MAX_DEPTH: usize = 48;
const MAX_LOOP_DEPTH: u32 = 3;
const FUNCTIONS: [&str; 14] = [
    "size",
    "contains",
    "startsWith",
    "endsWith",
    "matches",
    "exists",
    "exists_one",
    "all",
    "filter",
    "map",
    "has",
    "int",
    "double",
    "string",
];

pub fn syntax(source: &str, errors: &ParseErrors) -> Problem {
    let first = errors.errors.first();
    let within = first.and_then(|error| {
        let (line, column) = (usize::try_from(error.pos.0 - 1).ok()?, usize::try_from(error.pos.1 - 1).ok()?);
        let line_start: usize = source.split_inclusive('\n').take(line).map(str::len).sum();
        let (at, character) = source[line_start..].char_indices().take(column + 1).last()?;
        Some(line_start + at..line_start + at + character.len_utf8())
    });
    // The parser goes on to list every token that it would have taken.
    let said = first.and_then(|error| error.msg.split(" expecting ").next()).unwrap_or_default();
    let has_word = |word| source.split_whitespace().any(|found| found.eq_ignore_ascii_case(word));
    let suggestion = if ["and", "or", "not"].into_iter().any(has_word) {
        "CEL writes `&&`, `||` and `!`"
    } else if has_word("=") {
        "compare with `==`"
    } else {
        "a condition looks like `run.turns > 10 && \"search\" in run.tool_sequence`"
    };
    let message = format!("the condition does not parse: {}", said.trim_start_matches("Syntax error: "));
    Problem { within, message, suggestion: Some(suggestion.into()), ..Problem::default() }
}

/// Returns how deeply the condition nests its macros.
pub fn check(source: &str, expression: &IdedExpr) -> Result<u32, Problem> {
    let subject = Subject::new(&sample());
    let mut lint = Lint { source, loop_depth: 0 };
    match lint.visit(expression, &subject.context, 0, 0)? {
        None | Some(Value::Bool(_)) => Ok(lint.loop_depth),
        Some(other) => Err(lint.problem(
            "",
            format!("the condition gives {}, not true or false", kind(&other)),
            "compare it with something, as in `run.turns > 10`".into(),
        )),
    }
}

struct Lint<'a> {
    source: &'a str,
    loop_depth: u32,
}

impl Lint<'_> {
    /// Checks the parts, then the whole. Returns its value on the sample, if it has one there.
    fn visit(
        &mut self,
        node: &IdedExpr,
        context: &Context,
        depth: usize,
        loops: u32,
    ) -> Result<Option<Value>, Problem> {
        if depth > MAX_DEPTH || loops > MAX_LOOP_DEPTH {
            return Err(self.problem("", "the condition is nested too deeply".into(), "split it into several".into()));
        }
        self.loop_depth = self.loop_depth.max(loops);
        let mut visit = |part: &IdedExpr| self.visit(part, context, depth + 1, loops);
        match &node.expr {
            Expr::Select(select) => {
                let operand = visit(&select.operand)?;
                self.field(operand.as_ref(), &select.field)?;
            }
            Expr::Call(call) => {
                let target = call.target.as_deref().map(&mut visit).transpose()?;
                let arguments = call.args.iter().map(visit).collect::<Result<Vec<_>, _>>()?;
                self.operands(call, &arguments)?;
                if target.is_some_and(|target| target.is_none()) || arguments.contains(&None) {
                    return Ok(None);
                }
            }
            Expr::List(list) => list.elements.iter().try_for_each(|element| visit(element).map(drop))?,
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        visit(&entry.key)?;
                        visit(&entry.value)?;
                    }
                }
            }
            Expr::Comprehension(comprehension) => {
                let (range, start) = (visit(&comprehension.iter_range)?, visit(&comprehension.accu_init)?);
                let item = match range {
                    Some(Value::List(items)) => items.first().cloned(),
                    _ => None,
                };
                let mut inner = context.new_inner_scope();
                inner.add_variable_from_value(&comprehension.iter_var, item.unwrap_or_else(|| "sample".into()));
                inner.add_variable_from_value(&comprehension.accu_var, start.unwrap_or(Value::Null));
                self.visit(&comprehension.loop_step, &inner, depth + 1, loops + 1)?;
            }
            _ => {}
        }
        context.resolve(node).map(Some).or_else(|error| self.failure(node, &error).map_or(Ok(None), Err))
    }

    fn field(&self, holder: Option<&Value>, field: &str) -> Result<(), Problem> {
        let Some(Value::Map(map)) = holder else { return Ok(()) };
        let keys = map.map.keys().filter_map(|key| if let Key::String(key) = key { Some(key.as_str()) } else { None });
        let mut fields: Vec<_> = keys.collect();
        if fields.contains(&field) {
            return Ok(());
        }
        fields.retain(|&field| field != IN_FIELD);
        fields.sort_unstable();
        Err(self.problem(field, format!("unknown field `{field}`"), suggest(field, fields)))
    }

    /// Mistakes that CEL itself passes over, as a comparison that is never true.
    fn operands(&self, call: &CallExpr, values: &[Option<Value>]) -> Result<(), Problem> {
        let ([left, right], [Some(left_value), Some(right_value)]) = (&call.args[..], values) else { return Ok(()) };
        let candidates = match (call.func_name.as_str(), right_value) {
            (operators::EQUALS | operators::NOT_EQUALS, _) => std::slice::from_ref(right_value),
            (operators::IN, Value::List(items)) => items.as_slice(),
            (operators::INDEX, Value::String(field)) if is_field(left) => return self.field(Some(left_value), field),
            _ => return Ok(()),
        };
        for candidate in candidates {
            if kind(left_value) != kind(candidate) {
                let message = format!("{} is never equal to {}", kind(left_value), kind(candidate));
                return Err(self.problem(
                    "",
                    message,
                    "put quotes round text, and none round numbers; an absent label is \"\"".into(),
                ));
            }
            for (side, other) in [(left, candidate), (right, left_value)] {
                let outcomes = Outcome::ALL.map(Outcome::as_str);
                if let (Expr::Select(select), Value::String(text)) = (&side.expr, other)
                    && select.field == "outcome"
                    && !outcomes.contains(&text.as_str())
                {
                    return Err(self.problem(text, format!("no outcome is called `{text}`"), suggest(text, outcomes)));
                }
            }
        }
        Ok(())
    }

    /// `None` for a failure that depends on the run, such as an index past the end of a list.
    fn failure(&self, node: &IdedExpr, error: &ExecutionError) -> Option<Problem> {
        match (error, &node.expr) {
            (ExecutionError::UndeclaredReference(name), Expr::Call(_)) => {
                Some(self.problem(name, format!("unknown function `{name}`"), suggest(name, FUNCTIONS)))
            }
            (ExecutionError::UndeclaredReference(name), _) => {
                let suggestion = if serde_json::to_value(sample()).is_ok_and(|run| run.get(name.as_str()).is_some()) {
                    format!("did you mean `run.{name}`?")
                } else {
                    "values start with `run.`, and text needs quotes".into()
                };
                Some(self.problem(name, format!("unknown name `{name}`"), suggestion))
            }
            (ExecutionError::FunctionError { function, message }, _) if function == "matches" => {
                let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Some(self.problem(function, format!("bad pattern: {cause}"), "it is a regular expression".into()))
            }
            (ExecutionError::NoSuchKey(field), Expr::Select(_)) => Some(self.problem(
                field,
                format!("unknown field `{field}`"),
                "only `run` and `run.tokens` have fields".into(),
            )),
            (
                ExecutionError::FunctionError { .. }
                | ExecutionError::NoSuchKey(_)
                | ExecutionError::IndexOutOfBounds(_)
                | ExecutionError::DivisionByZero(_)
                | ExecutionError::RemainderByZero(_)
                | ExecutionError::Overflow(..),
                _,
            ) => None,
            (_, Expr::Call(call)) if call.func_name == "contains" => Some(self.problem(
                "contains",
                "`contains` looks for text within text".into(),
                "for a list, write it like `\"search\" in run.tool_sequence`".into(),
            )),
            _ => Some(self.problem(
                "",
                format!("the condition's types do not fit: {error}"),
                "counts are whole numbers, `cost_usd` is a double, and `double(x)` converts".into(),
            )),
        }
    }

    fn problem(&self, word: &str, message: String, suggestion: String) -> Problem {
        Problem { within: self.find_word(word), message, suggestion: Some(suggestion), ..Problem::default() }
    }

    fn find_word(&self, word: &str) -> Option<Range<usize>> {
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let found = self.source.match_indices(word).map(|(at, _)| at..at + word.len());
        found.filter(|range| !range.is_empty()).find(|range| {
            !self.source[..range.start].ends_with(in_word) && !self.source[range.end..].starts_with(in_word)
        })
    }
}

fn is_field(node: &IdedExpr) -> bool {
    matches!(node.expr, Expr::Ident(_) | Expr::Select(_))
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Int(_) | Value::UInt(_) | Value::Float(_) => "a number",
        Value::String(_) => "text",
        Value::Bool(_) => "true or false",
        Value::List(_) => "a list",
        Value::Map(_) => "a map",
        Value::Null => "null",
        _ => "another type",
    }
}

fn sample() -> Totals {
    let name = Name::new("1");
    Totals {
        outcome: Outcome::Completed,
        turns: 2,
        model_calls: 2,
        tool_calls: 2,
        tool_errors: 1,
        duration_ms: 1000,
        tool_sequence: vec![name.clone(); 2],
        tool_path: "1*2".into(),
        tokens: TokenRecord { input: 3, cached: 1, cache_write: 1, uncached: 1, out: 2, reasoning: 1 },
        cost_usd: 0.5,
        cost_complete: true,
        models: vec![name.clone()],
        anomalies: vec!["tool_error".into()],
        name: Some(name.clone()),
        prompt_version: Some(name.clone()),
        tenant: Some(name.clone()),
        user: Some(name.clone()),
        conversation: Some(name),
    }
}
