//! A run's name, tenant, user and the like.
//!
//! Several spans may disagree. Each value has a rank and the best wins, so the order in which they
//! arrive does not matter.

use serde::{Deserialize, Serialize};

use super::{Rootness, Sieve};
use crate::facts::{Facts, Role};
use crate::name::Name;
use crate::rules::LabelKeys;
use crate::wire::{Attributes, Span, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Label {
    Name,
    PromptVersion,
    Tenant,
    User,
    Conversation,
}

impl Label {
    pub const ALL: [Self; 5] = [Self::Name, Self::PromptVersion, Self::Tenant, Self::User, Self::Conversation];

    pub fn keys(self, keys: &LabelKeys) -> &[String] {
        match self {
            Self::Name => &keys.name,
            Self::PromptVersion => &keys.prompt_version,
            Self::Tenant => &keys.tenant,
            Self::User => &keys.user,
            Self::Conversation => &keys.conversation,
        }
    }
}

/// Where a value was found, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Source {
    Root,
    AgentSpan,
    OrdinarySpan,
    Resource,
    AgentItself,
    AgentMentioned,
}

/// The order of the fields is the ranking.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Candidate {
    label: Label,
    source: Source,
    key_place: u8,
    start: u64,
    value: Name,
}

/// The best candidate for each label that has one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Labels(Vec<Candidate>);

impl Labels {
    pub fn of_span(span: &Span<'_>, facts: &Facts, rootness: Rootness, sieve: &Sieve) -> Self {
        let source = match (rootness, &facts.role) {
            (Rootness::No, Role::Ordinary) => Source::OrdinarySpan,
            (Rootness::No, _) => Source::AgentSpan,
            _ => Source::Root,
        };
        let start = span.header.start;
        let mut labels = Self::read(&span.attributes, source, start, sieve);
        if let Some(value) = facts.agent_name.clone() {
            let source =
                if matches!(facts.role, Role::Agent { .. }) { Source::AgentItself } else { Source::AgentMentioned };
            labels.offer(Candidate { label: Label::Name, source, key_place: 0, start, value });
        }
        labels
    }

    pub fn of_resource(attributes: &Attributes<'_>, sieve: &Sieve) -> Self {
        Self::read(attributes, Source::Resource, 0, sieve)
    }

    fn read(attributes: &Attributes<'_>, source: Source, start: u64, sieve: &Sieve) -> Self {
        let mut labels = Self::default();
        for attribute in attributes.iter() {
            for &(label, key_place) in sieve.labels_of(attribute.key_bytes) {
                let value = match attribute.value {
                    Value::Int(number) => Name::new(&number.to_string()),
                    Value::Double(number) => Name::new(&number.to_string()),
                    // Anything longer is content under a label's key.
                    Value::String(text) if (1..=Name::MAX_BYTES).contains(&text.len()) => {
                        Name::new(&String::from_utf8_lossy(text))
                    }
                    _ => continue,
                };
                labels.offer(Candidate { label, source, key_place, start, value });
            }
        }
        labels
    }

    /// Takes in the labels of a span that started at `start`.
    pub fn merge(&mut self, other: &Self, start: u64) {
        other.0.iter().for_each(|candidate| self.offer(Candidate { start, ..candidate.clone() }));
    }

    fn offer(&mut self, candidate: Candidate) {
        match self.0.iter_mut().find(|held| held.label == candidate.label) {
            Some(held) if candidate < *held => *held = candidate,
            Some(_) => {}
            None => {
                self.0.reserve_exact(1);
                self.0.push(candidate);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, label: Label) -> Option<Name> {
        self.0.iter().find(|held| held.label == label).map(|held| held.value.clone())
    }
}
