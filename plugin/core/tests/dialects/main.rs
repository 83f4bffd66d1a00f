//! What each dialect yields, and what each call costs.
//!
//! Expected costs are worked out from the providers' rates, in dollars per million tokens:
//!
//! | Model | Input | Cache read | Write | Write, 1 h | Output |
//! |---|---|---|---|---|---|
//! | gpt-4o | 2.50 | 1.25 | | | 10 |
//! | gpt-4o-mini | 0.15 | 0.075 | | | 0.60 |
//! | claude-sonnet-4-5 | 3 | 0.30 | 3.75 | 6 | 15 |
//! | gemini-2.5-flash | 0.30 | 0.03 | | | 2.50 |

mod content;
mod endings;
mod instrumentors;
mod kinds;
mod own_dialects;
mod prices;
mod spellings;
mod usage;

use runfold_testkit::recorded::assert_run;
use runfold_testkit::{SimulatedHost, Span};
use serde_json::{Value, json};

/// A span under span 1, in second `id`, with the attributes of an object.
fn span(id: u64, name: &str, attributes: Value) -> Span {
    with(Span::new(id, name).under(1).during(id, id + 1), attributes)
}

fn with(span: Span, attributes: Value) -> Span {
    attributes.as_object().unwrap().iter().fold(span, |span, (key, value)| span.with(key, value.clone()))
}

fn usd(micro_dollars: f64) -> f64 {
    micro_dollars / 1e6
}

/// The run of these spans, under an ordinary root unless one of them is span 1, has these values.
#[track_caller]
fn expect(spans: &[Span], expected: Value) {
    expect_under(json!({}), spans, expected);
}

#[track_caller]
fn expect_under(rules: Value, spans: &[Span], expected: Value) {
    let root = Span::new(1, "main").during(0, 60);
    let root = spans.iter().all(|span| span.id() != 1).then_some(&root);
    let totals = SimulatedHost::new(rules).send(spans.iter().chain(root)).finish().totals();
    let context: Vec<_> = spans.iter().map(|span| (&span.proto.name, span.holders())).collect();
    assert_run(&totals, &expected, &json!(context).to_string());
}
