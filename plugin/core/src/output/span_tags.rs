//! The attributes of a single agent span.

use super::Additions;
use crate::api::Hooks;
use crate::facts::{Ending, ModelCall, Role};
use crate::wire::{Attributes, Value, tag};

pub const KEEP: &str = "agent.keep";
pub(super) const KIND: &str = "agent.kind";
pub(super) const ANOMALY: &str = "agent.anomaly";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Root,
    Agent,
    Turn,
    Model,
    Tool,
    Step,
    Summary,
}

impl Kind {
    const ALL: [Self; 7] = [Self::Root, Self::Agent, Self::Turn, Self::Model, Self::Tool, Self::Step, Self::Summary];

    pub fn of(role: &Role) -> Self {
        match role {
            Role::Ordinary | Role::Step => Self::Step,
            Role::Agent { .. } => Self::Agent,
            Role::Turn => Self::Turn,
            Role::Model(_) => Self::Model,
            Role::Tool(_) => Self::Tool,
        }
    }

    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Root => "root",
            Self::Agent => "agent",
            Self::Turn => "turn",
            Self::Model => "model",
            Self::Tool => "tool",
            Self::Step => "step",
            Self::Summary => "summary",
        }
    }
}

/// A producer may well have an `agent.kind` of its own, so both marks are needed.
pub fn is_processed(attributes: &Attributes<'_>) -> bool {
    attributes.get(KEEP).and_then(Value::flag) == Some(true)
        && attributes.text(KIND).is_some_and(|kind| Kind::ALL.iter().any(|known| known.as_str() == kind))
}

pub struct SpanTags<'a> {
    pub kind: Kind,
    pub anomalous: bool,
    pub role: &'a Role,
    pub ending: Ending,
    /// Another span already carries this model call's figures.
    pub repeats_call: bool,
    pub cost_usd: Option<f64>,
}

impl SpanTags<'_> {
    pub fn encode(&self, hooks: Hooks) -> Vec<u8> {
        let mut out = marks(self.kind);
        if self.anomalous && hooks.tag_anomalies {
            out.flag(ANOMALY, true);
        }
        match self.role {
            _ if !hooks.derive_dimensions => {}
            Role::Model(call) if !self.repeats_call => self.call(&mut out, call),
            Role::Tool(tool) => {
                out.text("agent.tool.name", &tool.name);
                tool.arguments.iter().for_each(|digest| out.text("agent.tool.args_hash", &digest.to_string()));
                tool.result_size.iter().for_each(|&size| out.count("agent.tool.result_size", size.into()));
                out.flag("agent.tool.ok", matches!(self.ending, Ending::Fine | Ending::Paused));
            }
            _ => {}
        }
        out.encoded
    }

    fn call(&self, out: &mut Additions, call: &ModelCall) {
        call.model().iter().for_each(|model| out.text("agent.call.model", model));
        call.provider.iter().for_each(|provider| out.text("agent.call.provider", provider));
        if call.usage.is_reported() {
            let tokens = call.usage.settle();
            out.count("agent.call.tokens.in", tokens.input);
            out.count("agent.call.tokens.cached", tokens.cached);
            out.count("agent.call.tokens.cache_write", tokens.cache_write);
            out.count("agent.call.tokens.out", tokens.output);
        }
        self.cost_usd.iter().for_each(|&cost| out.value("agent.call.cost_usd", Value::Double(cost)));
    }
}

/// What every span that runfold writes to says.
pub(super) fn marks(kind: Kind) -> Additions {
    let mut out = Additions::new(tag::ATTRIBUTES);
    out.text(KIND, kind.as_str());
    out.flag(KEEP, true);
    out.count("sampling.priority", 1);
    out
}
