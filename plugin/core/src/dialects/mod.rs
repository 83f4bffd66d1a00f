//! Reads one span into [`Facts`], whichever dialects it speaks.
//!
//! Each file under `known` is one [`Dialect`](dialect::Dialect): mostly tables of keys. Spans often speak
//! two at once, so all the tables are merged, and one pass over a span's attributes fills one set of
//! fields. The first dialect to recognise the span says what kind it is.

mod arguments;
mod dialect;
mod document;
mod ending;
mod known;
mod model;
mod native;
mod own;
mod reading;
mod tool;
mod usage;
mod vocabulary;

pub use own::{OwnDialect, OwnKeys, OwnSpans, OwnTokenKeys};

use crate::facts::{Declared, Ending, Facts, Outcome, Role};
use crate::name::Name;
use crate::pattern::Pattern;
use crate::wire::Span;
use dialect::{Field, Kind};
use known::DIALECTS;
use reading::Reading;
use vocabulary::Vocabulary;

pub struct Dialects {
    own: Vec<OwnDialect>,
    vocabulary: Vocabulary,
}

/// An attribute that holds a prompt, a message, a document, or a tool's arguments, result or schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content<'k> {
    Value,
    /// One of the attributes `<family>.N...`, which together are one value.
    Family(&'k str),
}

/// Keys that stand for content that is elsewhere.
const REFERENCE_ENDINGS: [&str; 4] = ["ref", "hash", "size", "encoding"];

impl Dialects {
    pub fn new(own: &[OwnDialect]) -> Self {
        Self { own: own.to_vec(), vocabulary: Vocabulary::new(own) }
    }

    /// Prefixes of attribute keys. A span with none of these and no name mark is ordinary.
    pub fn key_marks(&self) -> impl Iterator<Item = &str> {
        let known = DIALECTS.iter().flat_map(|dialect| dialect.key_marks).copied();
        known.chain(self.own.iter().filter_map(|dialect| dialect.keys.outcome.as_deref()))
    }

    /// Prefixes of span names. An empty one marks every span.
    pub fn name_marks(&self) -> impl Iterator<Item = &str> {
        let known = DIALECTS.iter().flat_map(|dialect| dialect.name_marks).copied();
        known.chain(self.own.iter().flat_map(OwnDialect::name_marks))
    }

    pub fn read(&self, span: &Span<'_>) -> Facts {
        let mut reading = self.vocabulary.read(span);
        let kind = self.recognise(&mut reading);
        let role = match kind {
            None => Role::Ordinary,
            Some(Kind::Step | Kind::Finish) => Role::Step,
            Some(Kind::Turn) => Role::Turn,
            Some(kind @ (Kind::Agent | Kind::Workflow)) => {
                Role::Agent { workflow: kind == Kind::Workflow, usage: model::agent_usage(&reading).map(Box::new) }
            }
            Some(Kind::Model) => Role::Model(Box::new(model::call(&reading))),
            Some(Kind::Embedding) => Role::Model(Box::new(model::embedding(&reading))),
            Some(Kind::Tool) => Role::Tool(Box::new(tool::call(&reading))),
        };
        let mut facts = Facts {
            ending: ending::of(&reading, kind),
            agent_name: agent_name(&reading, kind),
            declared: declared(&reading, kind),
            role,
        };
        if kind == Some(Kind::Finish) && facts.ending == Ending::Error {
            facts.declared.outcome.get_or_insert(Outcome::Failed);
        }
        if kind.is_some() {
            reading.dialects().for_each(|dialect| (dialect.amend)(&reading, &mut facts));
        }
        facts
    }

    fn recognise(&self, reading: &mut Reading<'_>) -> Option<Kind> {
        let mut kind = self.own.iter().find_map(|dialect| dialect.kind(reading.span.name));
        for dialect in reading.dialects() {
            if let Some(recognised) = (dialect.kind)(reading) {
                kind = kind.or(Some(recognised));
                reading.add_bare_keys(dialect);
            }
        }
        kind.or_else(|| reading.kind_by_fields())
    }

    /// Whether an attribute of an agent span, or of a run's root, is content.
    pub fn content<'k>(&self, key: &'k str) -> Option<Content<'k>> {
        self.vocabulary.content(key).or_else(|| {
            let is_own = self.own.iter().any(|dialect| Pattern::any_matches(&dialect.content, key.as_bytes()));
            (is_own && !is_reference(key)).then_some(Content::Value)
        })
    }

    /// The same, for an attribute of one of its events.
    pub fn event_content<'k>(&self, event_name: &[u8], key: &'k str) -> Option<Content<'k>> {
        self.content(key).or_else(|| self.vocabulary.is_event_content(event_name, key).then_some(Content::Value))
    }
}

fn is_reference(key: &str) -> bool {
    REFERENCE_ENDINGS.iter().any(|ending| key.strip_suffix(ending).is_some_and(|rest| rest.ends_with(['.', '_'])))
}

/// A root that was traced by hand may speak for the run without being of any kind.
fn may_be_root(span: &Span<'_>) -> bool {
    span.header.is_parentless() || span.header.has_remote_parent() || span.name.starts_with("agent.")
}

fn agent_name(reading: &Reading<'_>, kind: Option<Kind>) -> Option<Name> {
    match kind {
        Some(_) => reading.name(Field::AgentName),
        None if may_be_root(reading.span) => {
            reading.name(Field::AgentName).or_else(|| reading.attribute("agent.name").map(Name::new))
        }
        None => None,
    }
}

fn declared(reading: &Reading<'_>, kind: Option<Kind>) -> Declared {
    // On a tool or a model call, `outcome` is that call's own.
    if matches!(kind, Some(Kind::Tool | Kind::Model | Kind::Embedding | Kind::Turn | Kind::Step)) {
        return Declared::default();
    }
    // A payment or a query may have an `outcome` too, and Micrometer writes `SUCCESS` on any answered request.

    let bare = || {
        reading.attribute("outcome").filter(|word| kind.is_some() || (may_be_root(reading.span) && *word != "SUCCESS"))
    };
    let word = reading.text(Field::Outcome).or_else(bare);
    Declared {
        outcome: word.and_then(ending::outcome_named),
        total_turns: reading.count(Field::TotalTurns),
        total_cost_usd: reading.dollars(Field::TotalCost),
    }
}
