//! Requests to measure with. Every call gives fresh trace ids and new content.

use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use runfold_testkit::{Span, batch};
use serde_json::json;

const WORDS: &str = "order parcel depot refund invoice ledger route shelf customer delivery address café warehouse \
    the a of to was is not and please check 倉庫 €12 yesterday missing tracking number carrier \"quoted\"";

pub const ORDINARY_SPANS: u64 = 510;

fn prose(rng: &mut SmallRng, size: usize) -> String {
    let words: Vec<_> = WORDS.split(' ').collect();
    let mut text = String::with_capacity(size + 16);
    while text.len() < size {
        text.push_str(words.choose(rng).expect("there are words"));
        text.push(' ');
    }
    text
}

/// HTTP and database spans of ten attributes, one in ten a root, the traces interleaved.
pub fn ordinary(rng: &mut SmallRng) -> Vec<u8> {
    let traces: Vec<(u64, u64)> = (0..ORDINARY_SPANS / 10).map(|_| rng.random()).collect();
    let mut spans = Vec::new();
    for together in traces.chunks(3) {
        for (place, &(trace, root)) in (0..10).flat_map(|place| together.iter().map(move |trace| (place, trace))) {
            let span = if place == 9 {
                Span::new(root, "GET /orders/{id}")
            } else {
                Span::new(rng.random(), "GET").under(root)
            };
            let span = span.in_trace(trace).with("server.address", "orders.example").with("server.port", 443);
            spans.push(if place % 3 == 1 { database(rng, span) } else { http(rng, span) });
        }
    }
    batch(&spans)
}

fn http(rng: &mut SmallRng, span: Span) -> Span {
    span.with("http.request.method", "GET")
        .with("http.route", "/orders/{id}")
        .with("http.response.status_code", 200)
        .with("url.path", format!("/orders/{}", rng.random::<u32>()))
        .with("url.scheme", "https")
        .with("network.protocol.version", "1.1")
        .with("user_agent.original", prose(rng, 40))
        .with("http.response.body.size", rng.random_range(0..100_000))
}

fn database(rng: &mut SmallRng, mut span: Span) -> Span {
    span.proto.name = "SELECT orders".into();
    span.with("db.system.name", "postgresql")
        .with("db.namespace", "shop")
        .with("db.operation.name", "SELECT")
        .with("db.collection.name", "orders")
        .with("db.query.text", format!("SELECT * FROM orders WHERE note = '{}'", prose(rng, 30)))
        .with("db.response.returned_rows", rng.random_range(0..1000))
        .with("network.peer.address", "192.0.2.7")
        .with("thread.id", rng.random_range(0..64))
}

/// A request, and the values in it that are large enough to move.
pub struct AgentBatch {
    pub request: Vec<u8>,
    pub payloads: Vec<String>,
}

impl AgentBatch {
    pub fn of(spans: &[Span]) -> Self {
        let values = spans.iter().flat_map(Span::holders).flatten().map(|(_, value)| value);
        let texts = values.filter_map(|value| value.as_str().map(String::from));
        Self { request: batch(spans), payloads: texts.filter(|text| text.len() >= 1024).collect() }
    }
}

/// Five runs of 50 turns whose context grows to 200 KB. A request has one turn of each.
pub fn long_runs(rng: &mut SmallRng) -> Vec<AgentBatch> {
    const TURNS: u64 = 50;
    let mut runs: Vec<(u64, Vec<String>)> = (0..5).map(|_| (rng.random(), Vec::new())).collect();
    let turn = |number| {
        let mut spans = Vec::new();
        for (trace, context) in &mut runs {
            let result = prose(rng, 200_000 / TURNS as usize);
            context.push(json!({"role": "tool", "parts": [{"type": "text", "content": result}]}).to_string());
            let pair = turn(rng, number, format!("[{}]", context.join(",")), result);
            let root = (number == TURNS).then(|| Span::root().during(0, 2 * TURNS + 2));
            spans.extend(pair.into_iter().chain(root).map(|span| span.in_trace(*trace)));
        }
        AgentBatch::of(&spans)
    };
    (1..=TURNS).map(turn).collect()
}

/// A model call that asks for a tool, and the tool call.
fn turn(rng: &mut SmallRng, number: u64, prompt: String, result: String) -> [Span; 2] {
    let name = *["search", "read", "refund"].choose(rng).expect("there are tools");
    let (call_id, arguments) = (format!("call_{:x}", rng.random::<u64>()), json!({"page": rng.random::<u32>()}));
    let answer = json!([{"role": "assistant", "parts": [
        {"type": "text", "content": prose(rng, 200)},
        {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments},
    ]}]);
    let model = Span::bare_model(2 * number)
        .with("gen_ai.provider.name", "openai")
        .with("gen_ai.request.model", "gpt-4o-mini")
        .with("gen_ai.response.model", "gpt-4o-mini-2024-07-18")
        .with("gen_ai.response.id", format!("chatcmpl-{:x}", rng.random::<u64>()))
        .using(prompt.len() as u64 / 4 + 1, rng.random_range(50..250))
        .with("gen_ai.input.messages", prompt)
        .with("gen_ai.output.messages", answer.to_string());
    let tool = Span::tool(2 * number + 1, name)
        .with("gen_ai.tool.call.id", call_id)
        .with("gen_ai.tool.call.arguments", arguments.to_string())
        .with("gen_ai.tool.call.result", result);
    [model, tool]
}

/// Ten turns, which are 20 spans, each with a prompt that moves. The root has not come.
pub fn open_run(rng: &mut SmallRng) -> Vec<Span> {
    let (trace, user) = (rng.random(), format!("user-{}", rng.random::<u32>()));
    let prompt = prose(rng, 1100);
    let spans = (1..=10).flat_map(|number| turn(rng, number, prompt.clone(), "ok".into()));
    spans.map(|span| span.in_trace(trace).with("user.id", user.as_str())).collect()
}

/// One run, children first: a chain if `is_deep`, and otherwise all under the root.
pub fn huge_run(rng: &mut SmallRng, spans: u64, is_deep: bool) -> Vec<Span> {
    let trace = rng.random();
    let pairs = (1..=spans / 2).rev().flat_map(|number| turn(rng, number, "hello".into(), "ok".into()));
    let placed = pairs.map(|span| if is_deep { span.clone().under(span.id() - 1) } else { span });
    placed.chain([Span::root()]).map(|span| span.in_trace(trace)).collect()
}
