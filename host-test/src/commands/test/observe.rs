//! Runs a test's input through a new instance of the plugin, and notes what came of it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use memchr::memmem;
use serde_json::Value;

use super::check::{self, Values};
use super::expect::Expect;
use super::inline::Spans;
use crate::input::Inputs;
use crate::plugin::Plugin;
use crate::record::Record;
use crate::replay::{self, Replay, Timing};
use crate::rules_file::RulesFile;
use crate::runs::Runs;
use crate::session::{Refusal, Sink};
use crate::store::Store;
use crate::view::values;
use crate::wire::{self, number};

pub enum Input {
    Files(Box<Inputs>),
    Inline(Spans),
}

impl Input {
    pub fn files(&self) -> &[PathBuf] {
        match self {
            Self::Files(inputs) => inputs.files(),
            Self::Inline(_) => &[],
        }
    }
}

#[derive(Clone, Copy)]
pub struct Setting {
    pub timing: Timing,
    pub store_is_down: bool,
}

#[derive(Default)]
pub struct Observed {
    pub records: Vec<Record>,
    /// The attributes of the spans that came out, for the names that the test mentions.
    pub spans: BTreeMap<String, Vec<Values>>,
    /// Each text that the test wants absent.
    pub texts: Vec<Sighting>,
    pub counters: Values,
    /// A sender would have been asked to try again.
    pub refused: bool,
}

pub struct Sighting {
    pub text: String,
    pub went_in: bool,
    /// Where it first came out.
    pub came_out: Option<String>,
}

pub fn run(
    plugin: &Plugin,
    rules: Option<&RulesFile>,
    input: Input,
    setting: Setting,
    expect: &Expect,
) -> Result<Observed> {
    let store = if setting.store_is_down { Store::down() } else { Store::discarding() };
    let mut replay = Replay::start(plugin, rules, store, setting.timing)?;
    let sighting = |text: &String| Sighting { text: text.clone(), went_in: false, came_out: None };
    let observed = Observed {
        spans: expect.span_names().map(|name| (name.to_owned(), Vec::new())).collect(),
        texts: expect.absent.iter().map(sighting).collect(),
        ..Observed::default()
    };
    let mut sink = (Runs::default(), observed);
    let feed = |request: Vec<u8>| {
        sink.1.texts.iter_mut().for_each(|sighting| sighting.went_in |= holds(&request, &sighting.text));
        match replay.feed(request, &mut sink) {
            Err(error) if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.retryable) => {
                sink.1.refused = true;
                Ok(())
            }
            result => result,
        }
    };
    match input {
        Input::Files(inputs) => replay::for_each_request(*inputs, feed)?,
        Input::Inline(spans) => spans.for_each_request(feed)?,
    }
    replay.finish(&mut sink)?;

    let (runs, mut observed) = sink;
    observed.records = runs.records().collect::<Result<_>>()?;
    for counter in replay.session().instance().counters()? {
        let key = [counter.name, counter.label_value].join(".");
        observed.counters.insert(key.trim_end_matches('.').to_owned(), Value::from(counter.value));
    }
    Ok(observed)
}

impl Sink for Observed {
    fn batch(&mut self, batch: &[u8]) -> Result<()> {
        wire::for_each_span(batch, |span| {
            let name = values::lossy(wire::one(span, number::NAME)?);
            if let Some(spans) = self.spans.get_mut(&name) {
                spans.push(attributes(span)?);
            }
            for sighting in self.texts.iter_mut().filter(|it| it.came_out.is_none() && holds(span, &it.text)) {
                let attributes = attributes(span)?;
                let key = attributes.iter().find(|(_, value)| value.to_string().contains(&sighting.text));
                sighting.came_out = Some(key.map_or_else(|| name.clone(), |(key, _)| format!("{key} of {name}")));
            }
            Ok(())
        })?;
        for sighting in self.texts.iter_mut().filter(|it| it.came_out.is_none() && holds(batch, &it.text)) {
            sighting.came_out = Some("a resource or a scope".to_owned());
        }
        Ok(())
    }
}

fn holds(protobuf: &[u8], text: &str) -> bool {
    memmem::find(protobuf, text.as_bytes()).is_some()
}

/// Those of a span and of its events. The span's own win.
fn attributes(span: &[u8]) -> Result<Values> {
    let mut found = Values::new();
    for event in wire::all(span, number::EVENTS) {
        check::flatten("", values::object(wire::attributes(event?, number::EVENT_ATTRIBUTES)?)?, &mut found);
    }
    check::flatten("", values::object(wire::attributes(span, number::SPAN_ATTRIBUTES)?)?, &mut found);
    Ok(found)
}
