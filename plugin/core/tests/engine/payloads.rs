use opentelemetry_proto::tonic::common::v1::any_value::Value::{BytesValue, DoubleValue};
use runfold_testkit::{SimulatedHost, Span, batch};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::replayed;

/// The span as it leaves, and the store.
fn passed(payloads: Value, span: Span) -> (Span, SimulatedHost) {
    let host = replayed(json!({"payloads": payloads}), &[span.clone(), Span::root()]);
    (host.span(span.id()), host)
}

fn stored(host: &SimulatedHost, span: &Span, key: &str) -> String {
    String::from_utf8(host.store.get(span.get(&format!("{key}.ref")).as_str().unwrap()).unwrap()).unwrap()
}

#[test]
fn a_value_leaves_a_reference_a_hash_and_a_size() {
    let prompt = "é\n".repeat(700);
    let (span, host) = passed(json!({}), Span::model(2).with("gen_ai.input.messages", prompt.as_str()));
    let (hash, segment) = (hex::encode(Sha256::digest(&prompt)), host.totals().run("segment"));
    let url = format!("s3://traces/payloads/2026-03/{}/{}/{hash}.json", span.trace_id(), segment.as_str().unwrap());
    assert_eq!(span.get("gen_ai.input.messages"), Value::Null);
    assert_eq!([span.get("gen_ai.input.messages.ref"), span.get("gen_ai.input.messages_ref")], [url.as_str(); 2]);
    assert_eq!(span.get("gen_ai.input.messages.hash"), format!("sha256:{hash}"));
    assert_eq!(span.get("gen_ai.input.messages.size"), 2100);
    assert_eq!(stored(&host, &span, "gen_ai.input.messages"), prompt);
}

#[test]
fn each_kind_of_value_moves_from_its_own_size() {
    for (min_bytes, key, from) in [
        (1024, "gen_ai.input.messages", 1024),
        (10, "gen_ai.input.messages", 10),
        (10, "note", 1024),
        (5000, "note", 5000),
        (0, "exception.stacktrace", 16 * 1024 + 1),
    ] {
        for (size, stays) in [(from - 1, true), (from, false)] {
            let (span, _) = passed(json!({"min_bytes": min_bytes}), Span::model(2).with(key, "x".repeat(size)));
            assert_eq!(span.get(key).is_string(), stays, "{key} of {size} bytes from {min_bytes}");
        }
    }
}

#[test]
fn what_is_no_string_is_stored_as_json_that_tells_its_types() {
    let mut span = Span::model(2).with("a", json!([1, 1.0, "1", null, {"$bytes": true}])).with("b", 0).with("c", 0);
    let count = span.proto.attributes.len();
    span.proto.attributes[count - 2].value.as_mut().unwrap().value = Some(BytesValue(vec![0, 255]));
    span.proto.attributes[count - 1].value.as_mut().unwrap().value = Some(DoubleValue(f64::NAN));
    let (span, host) = passed(json!({"always_move": ["a", "b", "c"]}), span);
    assert_eq!(stored(&host, &span, "a"), r#"[1,1.0,"1",null,{"$$bytes":true}]"#);
    assert_eq!(stored(&host, &span, "b"), r#"{"$bytes":"AP8="}"#);
    assert_eq!(stored(&host, &span, "c"), r#"{"$double":"NaN"}"#);
    assert_eq!(span.get("a.encoding"), "json");
}

#[test]
fn a_flattened_family_is_one_payload() {
    let key = |index| format!("llm.input_messages.{index}.message.content");
    let span = (0..30).fold(Span::model(2), |span, index| span.with(&key(index), "short"));
    let (span, host) = passed(json!({}), span);
    let family: Value = serde_json::from_str(&stored(&host, &span, "llm.input_messages")).unwrap();
    assert_eq!((family.as_object().unwrap().len(), &family[key(29)]), (30, &json!("short")));
    assert_eq!([span.get(&key(0)), span.get("llm.input_messages.encoding")], [Value::Null, "attributes".into()]);
}

#[test]
fn a_long_status_message_and_a_long_event_name_move() {
    let long = "x".repeat(20_000);
    let (span, host) = passed(json!({}), Span::model(2).failed_with(&long).with_event(&long, "n", 1));
    assert_eq!([&span.proto.status.as_ref().unwrap().message, &span.proto.events[0].name], ["(moved)"; 2]);
    assert_eq!(stored(&host, &span, "otel.status_description"), long);
    assert_eq!(span.holders()[1]["otel.event.name.size"], 20_000);
}

#[test]
fn an_ordinary_root_gives_up_its_large_values_and_other_ordinary_spans_do_not() {
    let with_body = |span: Span| span.with("http.request.body", "x".repeat(2000));
    let spans = [with_body(Span::new(3, "POST").under(2)), Span::model(2), with_body(Span::new(1, "POST /chat"))];
    let host = replayed(json!({}), &spans);
    assert_eq!(host.span(3), spans[0]);
    assert_eq!(host.span(1).get("http.request.body.size"), 2000);
}

#[test]
fn the_rules_choose_keys_names_and_the_base_url() {
    let rules = json!({
        "always_move": ["customer.*"], "never_move": ["gen_ai.input.*", "customer.id"],
        "ref_style": "underscore", "base_url": "https://payloads.example.com/a/",
    });
    let (span, _) = passed(rules, Span::model(2).with_prompt().with("customer.email", "a@b").with("customer.id", "7"));
    assert!(span.get("gen_ai.input.messages").is_string() && span.get("customer.id") == "7");
    assert!(span.get("customer.email_ref").as_str().unwrap().starts_with("https://payloads.example.com/a/payloads/"));
}

#[test]
fn each_mode_meets_a_store_that_is_down() {
    let span = Span::model(2).with_prompt();
    let send = |mode| {
        let mut host = SimulatedHost::new(json!({"payloads": {"on_store_error": mode}}));
        host.store.set_down(true);
        let sent = host.send_batch(batch([&span]));
        assert_eq!(host.counter("store_errors", ""), 1);
        sent.map(|()| {
            ["", ".ref", ".hash"].map(|end| !host.span(2).get(&format!("gen_ai.input.messages{end}")).is_null())
        })
    };
    assert_eq!(send("inline"), Ok([true, false, false]));
    assert_eq!(send("hash_only"), Ok([false, false, true]));
    assert!(send("retry").unwrap_err().retryable);
}

#[test]
fn the_record_counts_each_stored_payload_once() {
    for (mode, stored) in [("inline", 1), ("hash_only", 1), ("retry", 2)] {
        let mut host = SimulatedHost::new(json!({"payloads": {"on_store_error": mode}}));
        let [refused, taken] = [2, 3].map(|id| Span::model(id).with_prompt());
        host.store.set_down(true);
        let must_resend = host.send_batch(batch([&refused])).is_err();
        host.store.set_down(false);
        host.send(must_resend.then_some(&refused)).send([&taken, &taken]).finish();
        assert_eq!(host.store.keys("payloads/").len(), stored);
        assert_eq!(
            [&host.records[0]["payloads"]["count"], &host.records[0]["payloads"]["bytes"]],
            [stored, 2000 * stored]
        );
    }
}
