//! Tool calls: those that ran, and those that a model asked for.

use std::collections::BTreeMap;

use super::arguments;
use super::dialect::Field;
use super::document::Document;
use super::reading::Reading;
use crate::facts::ToolCall;
use crate::ids::Digest;
use crate::name::Name;
use crate::wire::Value;

/// Far more than any model asks for at once.
const MOST_REQUESTS: usize = 256;
const DEEPEST: usize = 8;

pub fn call(reading: &Reading<'_>) -> ToolCall {
    let arguments = || arguments::digest(Document::of(reading.value(Field::Arguments)?));
    ToolCall {
        name: reading.name(Field::ToolName).unwrap_or_else(|| Name::new(name_in(reading.span.name))),
        call_id: reading.digest(Field::ToolCallId),
        arguments: reading.digest(Field::ArgumentsHash).or_else(arguments),
        result_size: reading.count(Field::ResultSize).or_else(|| size(reading.value(Field::Result)?)),
        delivers_answer: false,
    }
}

pub fn size(result: Value<'_>) -> Option<u32> {
    result.size().try_into().ok()
}

/// The tool's name, in a span name such as `execute_tool search` or `search.tool`.
fn name_in(span_name: &str) -> &str {
    let prefixes = ["execute_tool", "tools/call", "tool.call", "Tool:"];
    let name = prefixes.iter().find_map(|prefix| span_name.strip_prefix(prefix)).or(span_name.strip_suffix(".tool"));
    name.map(|name| name.trim_matches([' ', ':'])).filter(|name| !name.is_empty()).unwrap_or(span_name)
}

/// Whether a result is itself a report of failure. Words in its text or its data never are.
pub fn reports_failure(result: Document<'_>) -> bool {
    result.mentions("rror") && is_failure(result, 0)
}

fn is_failure(result: Document<'_>, depth: usize) -> bool {
    if depth > 3 {
        return false;
    }
    if let Some(text) = result.string() {
        let inner = Document::of(Value::String(&text));
        return is_printed_failure(&text) || (inner.is_object() && is_failure(inner, depth + 1));
    }
    let (mut keys, mut is_wrapper, mut has_error, mut denies_success, mut wrapped) = (0, false, false, false, None);
    for (key, value) in result.entries() {
        keys += 1;
        is_wrapper |= matches!(key, b"kwargs" | b"jsonrpc");
        match key {
            b"isError" | b"is_error" if value.scalar().flag() == Some(true) => return true,
            b"status" if value.word().is_some_and(|status| status.eq_ignore_ascii_case("error")) => return true,
            b"type" if matches!(value.word(), Some("error-text" | "error-json" | "tool-error")) => return true,
            b"error" => has_error = value.is_object() || value.word().is_some_and(|error| !error.is_empty()),
            b"success" | b"ok" => denies_success = value.scalar().flag() == Some(false),
            // Frameworks wrap what the tool returned. LangChain's wrappers all have `kwargs` or `data`.
            b"result" | b"response" | b"output" | b"toolResult" => wrapped = Some(value),
            b"kwargs" | b"data" if is_tool_message(value) && is_failure(value, depth + 1) => return true,
            _ => {}
        }
    }
    is_wrapper |= keys == 1;
    (has_error && (is_wrapper || denies_success))
        || wrapped.is_some_and(|inner| is_wrapper && is_failure(inner, depth + 1))
}

fn is_tool_message(value: Document<'_>) -> bool {
    value.get("tool_call_id").is_some() || value.get("type").and_then(Document::word) == Some("tool")
}

/// Python prints an MCP result as `meta=None content=[...] isError=True`, or as a call with those arguments.
fn is_printed_failure(text: &[u8]) -> bool {
    let Some(fields) = text.strip_prefix(b"CallToolResult(").or(text.starts_with(b"meta=").then_some(text)) else {
        return false;
    };
    // The flag comes after the content, which may quote one.
    let last = [&b" isError="[..], b" is_error="].map(|key| Some(memchr::memmem::rfind(fields, key)? + key.len()));
    last.into_iter().flatten().max().is_some_and(|at| fields[at..].starts_with(b"True"))
}

/// The tool calls in a response: GenAI messages, or the JSON of OpenAI, Anthropic, Bedrock, Gemini or Vercel.
pub fn requests(response: Document<'_>) -> Vec<ToolCall> {
    let mut found = Vec::new();
    if response.mentions("tool") || response.mentions("function") {
        collect(response, false, 0, &mut found);
    }
    found
}

fn collect(node: Document<'_>, mut is_call: bool, depth: usize, found: &mut Vec<ToolCall>) {
    if depth > DEEPEST || found.len() >= MOST_REQUESTS {
        return;
    }
    node.elements().for_each(|element| collect(element, is_call, depth + 1, found));
    let mut request = Request::default();
    for (key, value) in node.entries() {
        match key {
            b"type" => {
                is_call |= matches!(value.word(), Some("tool_call" | "tool-call" | "tool_use" | "function_call"))
            }
            b"toolCallId" => (is_call, request.id) = (true, value.word()),
            // The provider ran this one itself, within the call.
            b"builtin" | b"providerExecuted" if value.scalar().flag() == Some(true) => return,
            b"function" => value.entries().for_each(|(key, value)| request.note(key, value)),
            b"tool_calls" | b"toolUse" | b"function_call" | b"functionCall" => collect(value, true, depth + 1, found),
            b"parts" | b"content" | b"message" | b"choices" | b"candidates" | b"output" => {
                collect(value, false, depth + 1, found);
            }
            _ => request.note(key, value),
        }
    }
    found.extend(is_call.then(|| request.into_call()).flatten());
}

/// The tool calls in a flattened family such as `gen_ai.completion.0.tool_calls.1.name`.
pub fn flattened_requests(reading: &Reading<'_>, family: &str) -> Vec<ToolCall> {
    let mut requests = BTreeMap::<(u32, u32), Request<'_>>::new();
    for attribute in reading.span.attributes.iter() {
        let Some(member) = attribute.key.strip_prefix(family) else { continue };
        let Some((_, within)) = member.split_once(".tool_calls.").or_else(|| member.split_once(".function_call"))
        else {
            continue;
        };
        let index = |text: &str| text.split('.').next().and_then(|index| index.parse().ok()).unwrap_or(0);
        let key = within.rsplit(['.', '_']).find(|word| *word != "json").unwrap_or_default();
        if requests.len() < MOST_REQUESTS {
            let request = requests.entry((index(member), index(within))).or_default();
            request.note(key.as_bytes(), Document::Nested(attribute.value));
        }
    }
    requests.into_values().filter_map(Request::into_call).collect()
}

#[derive(Default)]
struct Request<'a> {
    name: Option<&'a str>,
    id: Option<&'a str>,
    arguments: Option<Document<'a>>,
}

impl<'a> Request<'a> {
    fn note(&mut self, key: &[u8], value: Document<'a>) {
        match key {
            b"name" | b"toolName" => self.name = value.word(),
            b"id" => self.id = self.id.or(value.word()),
            b"call_id" | b"toolUseId" => self.id = value.word(),
            b"arguments" | b"args" | b"input" => self.arguments = Some(value),
            _ => {}
        }
    }

    fn into_call(self) -> Option<ToolCall> {
        Some(ToolCall {
            name: Name::new(self.name.filter(|name| !name.is_empty())?),
            call_id: self.id.filter(|id| !id.is_empty()).map(|id| Digest::of(id.as_bytes())),
            arguments: self.arguments.and_then(arguments::digest),
            result_size: None,
            delivers_answer: false,
        })
    }
}

/// The OpenAI Agents SDK's name for the tool that hands over to an agent.
pub fn handoff_to(agent: &str) -> Name {
    let agent = agent.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").to_ascii_lowercase();
    Name::new(&format!("transfer_to_{agent}"))
}
