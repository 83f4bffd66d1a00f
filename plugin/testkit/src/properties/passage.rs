//! Nothing is lost or changed on the way through.

use prost::encoding::{WireType, encode_key, encode_varint};
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use serde_json::Value;

use crate::{Plugin, SimulatedHost, Span, Store, batch, generate};

/// Each span comes out once, in a batch that opentelemetry-proto decodes, and differs only in its
/// attributes. Those that are gone are in the store.
pub fn every_span_comes_out<P: Plugin>(seed: u64) {
    let rng = &mut SmallRng::seed_from_u64(seed);
    let mut sent: Vec<_> = (1..=3).flat_map(|trace| generate::run(rng, trace, 0.1).spans).collect();
    sent.extend((10..20).map(|trace| Span::new(1, "GET /health").in_trace(trace)));
    // Lengths on both sides of the one-, two- and three-byte varints.
    let mut padding = || "x".repeat([0, 100, 16_300][rng.random_range(0..3)] + rng.random_range(0..100));
    let mut sent: Vec<_> = sent.into_iter().map(|span| span.with("note", padding()).with_event("e", "n", 1)).collect();
    sent.shuffle(rng);

    let mut host = SimulatedHost::<P>::on(Store::default(), &generate::rules());
    for spans in generate::in_batches(rng, sent.clone()) {
        host.send(&spans).wait(rng.random_range(0..4));
    }
    let mut received = host.finish().spans();
    received.retain(|span| !span.is_summary());
    assert_eq!(received.len(), sent.len(), "seed {seed}");
    for spans in [&mut sent, &mut received] {
        spans.sort_by_key(|span| (span.trace_id(), span.id()));
    }
    for (before, mut after) in sent.into_iter().zip(received) {
        for (key, value) in &before.holders()[0] {
            let stored = after.get(&format!("{key}.ref")).as_str().and_then(|url| host.store.get(url));
            let moved = stored.map(|body| Value::from(String::from_utf8_lossy(&body)));
            assert_eq!(&moved.unwrap_or_else(|| after.get(key)), value, "seed {seed}: {key}");
        }
        if after.get("agent.keep") == true {
            after.proto.attributes.clone_from(&before.proto.attributes);
        }
        assert_eq!(before, after, "seed {seed}");
    }
}

/// Ordinary spans with unknown fields and invalid UTF-8 come out byte for byte: alone, beside a
/// run in one batch, and inside one. The unknown fields of an agent span and of its groups survive too.
pub fn other_traffic_is_untouched<P: Plugin>(seed: u64) {
    let rng = &mut SmallRng::seed_from_u64(seed);
    let mut host = SimulatedHost::<P>::on(Store::default(), &generate::rules());
    let mut odd = |span: Span| {
        let unknown = unknown_fields(rng);

        let encoded = [prost::Message::encode_to_vec(&span.proto), field(5, b"caf\xe9"), unknown.clone()].concat();
        (field(2, &encoded), unknown)
    };
    let (outside, _) = odd(Span::new(1, "").in_trace(2).failed().with("db.statement", "x".repeat(5000)));
    let (inside, _) = odd(Span::new(3, "").under(1).with("http.request.body", "x".repeat(5000)));
    let (agent, agent_fields) = odd(Span::model(2).with_prompt());
    let group_fields = [(); 3].map(|()| unknown_fields(rng));
    let request = |spans: &[&[u8]]| {
        let scoped = [&field(1, &field(1, b"caf\xe9"))[..], &spans.concat(), &group_fields[0]].concat();
        let group = [&group_fields[1][..], &field(2, &scoped)].concat();
        [&field(1, &group)[..], &group_fields[2]].concat()
    };

    let alone = request(&[&outside]);
    host.send_batch(alone.clone()).expect("the batch is accepted");
    assert_eq!(host.sent_on[0].1, alone, "seed {seed}");

    host.send_batch([request(&[&outside, &agent, &inside]), batch([&Span::root()])].concat()).expect("it is accepted");
    let mixed = &host.sent_on[1].1;
    for part in [&outside, &inside, &agent_fields].into_iter().chain(&group_fields) {
        assert!(mixed.windows(part.len()).any(|window| window == part), "seed {seed}");
    }
    assert_eq!(host.store.keys("payloads/").len(), 1, "seed {seed}");
}

fn field(number: u32, content: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut out);
    encode_varint(content.len() as u64, &mut out);
    [&out, content].concat()
}

/// One field of each wire type, under numbers that OTLP does not use.
fn unknown_fields(rng: &mut SmallRng) -> Vec<u8> {
    let mut out = field(rng.random_range(100..1 << 29), &rng.random::<[u8; 32]>()[..rng.random_range(0..32)]);
    let number = rng.random_range(100..1000);
    encode_key(number, WireType::StartGroup, &mut out);
    encode_key(number, WireType::Varint, &mut out);
    encode_varint(rng.random(), &mut out);
    encode_key(number, WireType::EndGroup, &mut out);
    encode_key(number, WireType::SixtyFourBit, &mut out);
    out.extend(rng.random::<[u8; 8]>());
    encode_key(number, WireType::ThirtyTwoBit, &mut out);
    out.extend(rng.random::<[u8; 4]>());
    out
}
