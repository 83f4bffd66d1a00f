//! The filter's own calls, as values.

use std::borrow::Cow;

pub type Headers = Vec<(String, String)>;

pub struct Call<'a> {
    pub cluster: &'a str,
    /// The pseudo-headers too.
    pub headers: Headers,
    pub body: Cow<'a, [u8]>,
}

impl<'a> Call<'a> {
    pub fn new(cluster: &'a str, method: &str, authority: &str, path: &str) -> Self {
        let call = Self { cluster, headers: Vec::new(), body: Cow::default() };
        call.with(":method", method).with(":authority", authority).with(":path", path)
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

/// The default is a call that was never answered.
#[derive(Default)]
pub struct Answer {
    pub status: Option<u32>,
    pub grpc_status: Option<u32>,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn is_success(&self) -> bool {
        matches!(self.status, Some(200..300))
    }

    /// For the log.
    pub fn summary(&self) -> String {
        match (self.status, self.grpc_status) {
            (_, Some(code)) => format!("gRPC status {code}"),
            (Some(status), _) => format!("status {status}"),
            _ => "no answer".into(),
        }
    }

    #[cfg(test)]
    pub fn http(status: u32, body: impl Into<Vec<u8>>) -> Self {
        Self { status: Some(status), grpc_status: None, body: body.into() }
    }
}
