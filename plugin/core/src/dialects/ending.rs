//! How a span ended: a failure, or a pause, limit or stop that a framework raises as one.

use super::dialect::{Field, Kind};
use super::document::Document;
use super::reading::{Reading, squeezed};
use super::tool;
use crate::facts::{Ending, Outcome};
use crate::wire::Value;

/// Pieces of exception names, squeezed. A provider's rate limit, quota or context window is a plain failure.
const EXCEPTIONS: &[(Ending, &[&str])] = &[
    (Ending::Fine, &["parentcommand", "calldeferred"]),
    (
        Ending::Paused,
        &["graphinterrupt", "nodeinterrupt", "approvalrequired", "humanfeedbackpending", "waitingforevent"],
    ),
    (
        Ending::LimitReached,
        &[
            "maxturn",
            "maxstep",
            "maxiteration",
            "maxbudget",
            "maxcost",
            "turnlimit",
            "steplimit",
            "iterationlimit",
            "costlimit",
            "graphrecursion",
            "usagelimitexceeded",
            "llmcallslimit",
            "modelcalllimit",
            "toolcalllimit",
            "budgetexceeded",
            "budgetexhausted",
            "tokenbudget",
            "toomanyturns",
            "toomanysteps",
        ],
    ),
    (
        Ending::Stopped,
        &[
            "tripwire",
            "guardrailtriggered",
            "guardrailviolation",
            "guardrailintervened",
            "guardrailraised",
            "guardrailblocked",
            "inputcheckerror",
            "outputcheckerror",
            "cancellederror",
            "cancelederror",
            "cancelledexception",
            "canceledexception",
            "cancellationexception",
            "cancelledbyuser",
            "runcancelled",
            "aborterror",
            "keyboardinterrupt",
            "generatorexit",
        ],
    ),
];

/// How a stream ends. Anywhere but on a model call or an inner step, they mean what they say.
const ENDS_OF_STREAMS: &[&str] = &["generatorexit", "stopiteration", "stopasynciteration"];

/// For errors that come with no type. A message must have one phrase from each list.
const MESSAGES: &[(Ending, &[&str], &[&str])] = &[
    (
        Ending::LimitReached,
        &[
            "max turns",
            "max steps",
            "max iterations",
            "maximum number of turns",
            "maximum number of steps",
            "maximum turns",
            "maximum iterations",
            "turn limit",
            "step limit",
            "iteration limit",
            "recursion limit of",
            "maximum budget",
            "token budget",
            "cost limit",
        ],
        &["exceed", "reached", "exhausted", "stopped"],
    ),
    (Ending::Stopped, &["guardrail"], &["tripwire", "triggered", "intervened", "blocked"]),
    (
        Ending::Stopped,
        &["context canceled", "this operation was aborted", "by user", "by the user"],
        &["cancel", "abort"],
    ),
];

pub fn of(reading: &Reading<'_>, kind: Option<Kind>) -> Ending {
    let span = reading.span;
    let failed = span.status_is_error || (kind.is_some() && says_it_failed(reading));
    if !failed && kind.is_none() && span.events.is_empty() {
        return Ending::Fine;
    }
    let is_call = matches!(kind, Some(Kind::Tool | Kind::Model | Kind::Embedding));
    let named = by_exception(reading, kind).or_else(|| (failed && !is_call).then(|| by_message(reading)).flatten());
    match (named, kind) {
        // The limit was a sub-agent's or a service's. If it ends the run, the agent's span says so too.
        (Some(Ending::LimitReached), Some(Kind::Tool)) => Ending::Error,
        // A cancellation that was recorded and then handled stopped nothing.
        (Some(Ending::Stopped), _) if !failed => Ending::Fine,
        (Some(ending), _) => ending,
        (None, _) => match kind.and_then(|kind| by_response(reading, kind)) {
            Some(ending) => ending,
            None if failed => Ending::Error,
            None => Ending::Fine,
        },
    }
}

fn says_it_failed(reading: &Reading<'_>) -> bool {
    let is_no = |value: Value<'_>| match value {
        Value::Int(number) => number == 0,
        Value::Bool(flag) => !flag,
        _ => value.text().is_some_and(|word| matches!(&*squeezed(word), "false" | "error" | "failure" | "failed")),
    };
    reading.has(Field::ErrorType)
        || reading.value(Field::Succeeded).is_some_and(is_no)
        || reading.in_event("exception", "exception.escaped").and_then(Value::flag) == Some(true)
}

/// The start of a message: what follows may be a stack trace or a quotation.
fn opening(message: &[u8]) -> &str {
    let start = &message[..message.len().min(200)];
    start.utf8_chunks().next().and_then(|chunk| chunk.valid().lines().next()).unwrap_or_default()
}

fn by_exception(reading: &Reading<'_>, kind: Option<Kind>) -> Option<Ending> {
    // LangGraph's pause has no message but its list of interrupts.
    if opening(reading.span.status_message).trim_start_matches(['(', '[']).starts_with("Interrupt(") {
        return Some(Ending::Paused);
    }
    // Many status messages are `Type: text` or `Type(...)`.
    let in_status = opening(reading.span.status_message).split([':', '(']).next().filter(|name| !name.contains(' '));
    let in_event = reading.in_event("exception", "exception.type").and_then(Value::text);
    let may_stream = kind == Some(Kind::Model) || (kind == Some(Kind::Step) && !reading.span.header.is_parentless());
    [in_event, reading.text(Field::ErrorType), in_status].into_iter().flatten().find_map(|name| {
        let name = squeezed(name.rsplit('.').next()?);
        if may_stream && ENDS_OF_STREAMS.contains(&&*name) {
            return Some(Ending::Fine);
        }
        EXCEPTIONS.iter().find(|(_, pieces)| pieces.iter().any(|piece| name.contains(piece))).map(|found| found.0)
    })
}

fn by_message(reading: &Reading<'_>) -> Option<Ending> {
    let in_event = reading.in_event("exception", "exception.message");
    [Some(Value::String(reading.span.status_message)), in_event].into_iter().find_map(|message| {
        let Some(Value::String(message)) = message else { return None };
        let message = opening(message).to_ascii_lowercase().replace('_', " ");
        let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        MESSAGES.iter().find(|(_, subjects, verbs)| has_any(subjects) && has_any(verbs)).map(|found| found.0)
    })
}

fn by_response(reading: &Reading<'_>, kind: Kind) -> Option<Ending> {
    if kind == Kind::Tool {
        return tool::reports_failure(Document::of(reading.value(Field::Result)?)).then_some(Ending::Error);
    }
    let is_agent = matches!(kind, Kind::Agent | Kind::Workflow);
    match &*reading.finish_reason()? {
        "error" | "failed" | "malformedfunctioncall" | "unexpectedtoolcall" => Some(Ending::Error),
        "refusal" | "safety" | "imagesafety" | "prohibitedcontent" | "blocklist" | "spii" | "recitation" => {
            Some(Ending::Stopped)
        }
        "guardrailintervened" | "contentfilter" | "contentfiltered" | "cancelled" | "canceled" => Some(Ending::Stopped),
        "interrupt" if is_agent => Some(Ending::Paused),
        "interrupted" if is_agent => Some(Ending::Stopped),
        // `max_tokens` and `length` only cut one answer short.
        reason if is_agent && (reason.starts_with("limit") || is_budget(reason)) => Some(Ending::LimitReached),
        _ => None,
    }
}

fn is_budget(squeezed_word: &str) -> bool {
    const PIECES: &[&str] = &[
        "budget",
        "maxturn",
        "maxstep",
        "maxiter",
        "maxcost",
        "turnlimit",
        "steplimit",
        "iterationlimit",
        "costlimit",
        "tokenlimit",
        "recursionlimit",
    ];
    PIECES.iter().any(|piece| squeezed_word.contains(piece))
}

/// The outcome that a producer's word stands for.
pub fn outcome_named(word: &str) -> Option<Outcome> {
    Some(match &*squeezed(word.rsplit('.').next()?) {
        "completed" | "complete" | "success" | "succeeded" | "successful" | "ok" | "done" | "finished" | "resolved" => {
            Outcome::Completed
        }
        "escalated" | "escalate" | "escalation" | "escalatedtohuman" | "needshuman" | "humanhandoff"
        | "handofftohuman" | "inputrequired" | "needsapproval" | "awaitingapproval" | "paused" => Outcome::Escalated,
        "halted" | "halt" | "stopped" | "cancelled" | "canceled" | "aborted" | "blocked" | "guardrail" | "killed"
        | "terminated" | "interrupted" => Outcome::Halted,
        "failed" | "failure" | "fail" | "error" | "errored" | "crashed" | "timeout" | "timedout" => Outcome::Failed,
        "incomplete" => Outcome::Incomplete,
        "exhausted" | "limitreached" | "limitexceeded" => Outcome::BudgetExhausted,
        other if is_budget(other) => Outcome::BudgetExhausted,
        _ => return None,
    })
}
