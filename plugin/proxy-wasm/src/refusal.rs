//! Why a request is turned away, and how OTLP says so.

use runfold_core::wire::write;

use crate::framing::Protocol;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Anything that is not the request's own fault. Clients retry this one alone.
    Unavailable,
    Malformed,
    TooLarge,
    Unsupported,
}

#[derive(Debug)]
pub struct Refusal {
    pub cause: Cause,
    pub message: String,
}

impl Cause {
    pub fn because(self, message: impl ToString) -> Refusal {
        Refusal { cause: self, message: message.to_string() }
    }

    pub fn http_status(self) -> u32 {
        match self {
            Self::Unavailable => 503,
            Self::Malformed => 400,
            Self::TooLarge => 413,
            Self::Unsupported => 415,
        }
    }
}

impl Refusal {
    pub fn text(&self) -> String {
        format!("runfold: {}", self.message)
    }

    /// A `google.rpc.Status`, in the request's own encoding.
    pub fn http_body(&self, protocol: Protocol) -> Vec<u8> {
        const MESSAGE: u32 = 2;
        if protocol == Protocol::HttpJson {
            return serde_json::json!({ "message": self.text() }).to_string().into_bytes();
        }
        let mut status = Vec::new();
        write::bytes(&mut status, MESSAGE, self.text().as_bytes());
        status
    }
}

impl From<runfold_core::Error> for Refusal {
    fn from(error: runfold_core::Error) -> Self {
        if error.retryable { Cause::Unavailable } else { Cause::Malformed }.because(error)
    }
}
