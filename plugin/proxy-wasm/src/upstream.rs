//! Exports roots and summaries, as an OTLP client.

use runfold_core::wire::{Field, Fields};

use crate::framing::{Form, GRPC_PREFIX, Protocol};
use crate::http::{Answer, Call};
use crate::partition;
use crate::refusal::Refusal;
use crate::settings::Upstream;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// OTLP forbids sending again the spans that a partial success rejects.
    Taken {
        rejected: u64,
    },
    /// OTLP says to try again.
    Unavailable,
    Refused,
}

impl Upstream {
    pub fn export(&self, partition: &str, batch: Vec<u8>) -> Result<Call<'_>, Refusal> {
        let mut call = Call::new(&self.cluster, "POST", &self.authority, self.path())
            .with("content-type", self.protocol.content_type());
        if self.protocol == Protocol::Grpc {
            call = call.with("te", "trailers");
        }
        let own = partition::headers(partition);
        let is_unset = |name: &str| !own.iter().any(|(own, _)| own.eq_ignore_ascii_case(name));
        call.headers.extend(self.headers.clone().into_iter().filter(|(name, _)| is_unset(name)));
        call.headers.extend(own);
        call.body = Form { protocol: self.protocol, ..Form::default() }.pack(batch)?.into();
        Ok(call)
    }
}

pub fn verdict(protocol: Protocol, answer: &Answer) -> Verdict {
    // CANCELLED, DEADLINE_EXCEEDED, ABORTED, OUT_OF_RANGE, UNAVAILABLE and DATA_LOSS.
    const RETRYABLE: [u32; 6] = [1, 4, 10, 11, 14, 15];
    let taken = || Verdict::Taken { rejected: rejected_spans(protocol, &answer.body).unwrap_or(0) };
    match (answer.status, answer.grpc_status) {
        (_, Some(0)) => taken(),
        (_, Some(code)) if RETRYABLE.contains(&code) => Verdict::Unavailable,
        (None | Some(429 | 502..=504), None) => Verdict::Unavailable,
        (_, None) if answer.is_success() && protocol != Protocol::Grpc => taken(),
        _ => Verdict::Refused,
    }
}

fn rejected_spans(protocol: Protocol, body: &[u8]) -> Option<u64> {
    const PARTIAL_SUCCESS: u32 = 1;
    const REJECTED_SPANS: u32 = 1;
    let message = match protocol {
        Protocol::Grpc => body.get(GRPC_PREFIX..)?,
        Protocol::HttpProtobuf => body,
        Protocol::HttpJson => {
            let count = &serde_json::from_slice::<serde_json::Value>(body).ok()?["partialSuccess"]["rejectedSpans"];
            return count.as_u64().or_else(|| count.as_str()?.parse().ok());
        }
    };
    let mut fields = Fields::new(Fields::new(message).first(PARTIAL_SUCCESS));
    loop {
        if let (REJECTED_SPANS, Field::Varint(count)) = fields.read().ok()?? {
            return Some(count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::tests::with;

    #[test]
    fn answers_mean_what_otlp_says() {
        let grpc = |code| Answer { grpc_status: Some(code), ..Answer::http(200, [0, 0, 0, 0, 4, 10, 2, 8, 3]) };
        let json = r#"{"partialSuccess": {"rejectedSpans": "2"}}"#;
        for (protocol, answer, expected) in [
            (Protocol::HttpProtobuf, Answer::http(202, ""), Verdict::Taken { rejected: 0 }),
            (Protocol::HttpProtobuf, Answer::http(200, [10, 2, 8, 1]), Verdict::Taken { rejected: 1 }),
            (Protocol::HttpJson, Answer::http(200, json), Verdict::Taken { rejected: 2 }),
            (Protocol::Grpc, grpc(0), Verdict::Taken { rejected: 3 }),
            (Protocol::Grpc, grpc(14), Verdict::Unavailable),
            (Protocol::Grpc, Answer::default(), Verdict::Unavailable),
            (Protocol::HttpProtobuf, Answer::http(429, ""), Verdict::Unavailable),
            (Protocol::HttpProtobuf, Answer::http(401, ""), Verdict::Refused),
            (Protocol::Grpc, grpc(3), Verdict::Refused),
            (Protocol::Grpc, Answer::http(200, ""), Verdict::Refused),
        ] {
            assert_eq!(verdict(protocol, &answer), expected, "{protocol:?} with {}", answer.summary());
        }
    }

    #[test]
    fn a_requests_own_header_comes_before_a_configured_one() {
        let upstream = with("upstream.headers", serde_json::json!({"X-Org": "none", "x-key": "k"})).unwrap().upstream;
        let headers = upstream.export("x-org=acme", Vec::new()).unwrap().headers;
        assert_eq!(headers[4..], [("x-key".into(), "k".into()), ("x-org".into(), "acme".into())]);
    }
}
