//! Random runs. Each comes with its true totals, which are noted as it is made, not read back.

use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use serde_json::{Value, json};

use crate::Span;

/// Rules that price the generated calls, at $2 and $8 a million tokens, and whose thresholds no run reaches.
/// The limit is not reached either, but is low enough that some open runs are packed.
pub fn rules() -> Value {
    json!({
        "prices": {"models": {"house-model": {"in": 2.0, "out": 8.0}}},
        "anomalies": {"max_turns": 1000, "max_cost_usd": 1000, "max_duration": "1d"},
        "limits": {"open_spans": 800},
    })
}

pub struct Run {
    /// In the order that they ended, so the root is last.
    pub spans: Vec<Span>,
    /// The values of `agent.run.*`.
    pub truth: Value,
}

/// Each tool call, and the run itself, fails with the chance `failure`.
pub fn run(rng: &mut SmallRng, trace: u64, failure: f64) -> Run {
    let mut maker = Maker { rng, failure, spans: Vec::new(), next_id: 1, second: 0, truth: Truth::default() };
    maker.turns(1, 0);
    let Maker { rng, mut spans, second, truth, .. } = maker;

    let root = if rng.random() { Span::root() } else { Span::new(1, "POST /chat") }.during(0, second + 1);
    let failed = rng.random_bool(failure);
    spans.push(if failed { root.failed() } else { root });
    let anomalies = [("failed", failed), ("tool_error", truth.tool_errors > 0)];
    let truth = json!({
        "outcome": if failed { "failed" } else { "completed" },
        "anomalies": anomalies.iter().filter(|(_, holds)| *holds).map(|(name, _)| name).collect::<Vec<_>>(),
        "turns": truth.calls,
        "model_calls": truth.calls,
        "tool_sequence": truth.tools,
        "tool_errors": truth.tool_errors,
        "tokens.in": truth.input,
        "tokens.out": truth.output,
        "cost_usd": (truth.input * 2 + truth.output * 8) as f64 / 1e6,
        "cost_complete": true,
        "duration_ms": (second + 1) * 1000,
    });
    Run { spans: spans.into_iter().map(|span| span.in_trace(trace)).collect(), truth }
}

/// The spans with a quarter sent twice, in any order, in batches of one to five.
pub fn scramble(rng: &mut SmallRng, spans: &[Span]) -> Vec<Vec<Span>> {
    let mut spans: Vec<_> = spans.iter().chain(spans.choose_multiple(rng, spans.len() / 4)).cloned().collect();
    spans.shuffle(rng);
    in_batches(rng, spans)
}

pub fn in_batches(rng: &mut SmallRng, mut spans: Vec<Span>) -> Vec<Vec<Span>> {
    let mut batches = Vec::new();
    while !spans.is_empty() {
        batches.push(spans.drain(..rng.random_range(1..=5).min(spans.len())).collect());
    }
    batches
}

#[derive(Default)]
struct Truth {
    calls: u64,
    input: u64,
    output: u64,
    tools: Vec<&'static str>,
    tool_errors: u64,
}

struct Maker<'a> {
    rng: &'a mut SmallRng,
    failure: f64,
    spans: Vec<Span>,
    next_id: u64,
    second: u64,
    truth: Truth,
}

impl Maker<'_> {
    fn id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id
    }

    fn turns(&mut self, parent: u64, depth: u32) {
        for _ in 0..self.rng.random_range(0..4) {
            self.call(parent);
            (0..self.rng.random_range(0..3)).for_each(|_| self.tool(parent, depth));
        }
        self.call(parent);
    }

    /// One call, recorded in any of the ways that instrumentations overlap.
    fn call(&mut self, parent: u64) {
        let (input, output) = (self.rng.random_range(1..50_000), self.rng.random_range(1..2000));
        self.truth.calls += 1;
        self.truth.input += input;
        self.truth.output += output;
        let [outer, between, inner] = [self.id(), self.id(), self.id()];
        let start = self.second;
        self.second += 5;
        let bare = |id| Span::bare_model(id).under(parent).with("gen_ai.request.model", "house-model");
        let outer_span = bare(outer).during(start, start + 4).with_prompt();
        let inner_span = bare(inner).during(start + 1, start + 3).in_scope("client").using(input, output);
        let with_id = |span: Span| span.with("gen_ai.response.id", format!("chatcmpl-{outer}"));
        let http = Span::new(between, "POST").under(outer).during(start, start + 4);
        self.spans.extend(match self.rng.random_range(0..6) {
            0 => vec![http.failed(), outer_span.using(input, output)],
            1 => vec![inner_span.under(outer), outer_span.using(input, output)],
            2 => vec![inner_span.under(between), http, outer_span],
            3 => vec![with_id(inner_span), with_id(outer_span.using(input, output))],
            4 => vec![inner_span, outer_span.using(input, output)],
            _ => vec![outer_span.using(input, output)],
        });
    }

    fn tool(&mut self, parent: u64, depth: u32) {
        let name = *["search", "read", "refund"].choose(self.rng).expect("the list is not empty");
        let (id, inner, start) = (self.id(), self.id(), self.second);
        self.truth.tools.push(name);
        self.second += 1;
        let (input, output) = (self.truth.input, self.truth.output);
        let inner_span = match self.rng.random_range(0..5) {
            0 => Some(Span::tool(inner, &format!("shop/{name}"))),
            1 => Some(Span::new(inner, "SELECT orders")),
            2 if depth < 2 => {
                self.turns(inner, depth + 1);
                Some(Span::agent(inner).using(self.truth.input - input, self.truth.output - output))
            }
            _ => None,
        };
        self.spans.extend(inner_span.map(|span| span.under(id).during(start, self.second)));
        let span = Span::tool(id, name).under(parent).during(start, self.second);
        let span = span.with("gen_ai.tool.call.arguments", format!(r#"{{"page": {id}}}"#));
        let failed = self.rng.random_bool(self.failure);
        self.truth.tool_errors += u64::from(failed);
        self.spans.push(if failed { span.failed() } else { span });
    }
}
