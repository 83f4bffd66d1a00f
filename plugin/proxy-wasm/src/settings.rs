//! The filter's configuration.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use runfold_core::pattern::Pattern;
use serde::{Deserialize, Deserializer, de};

use crate::document;
use crate::framing::{GRPC_PATH, Protocol};

/// A request is in memory several times over while it is rewritten, and Envoy allows 1 GiB.
const LARGEST_REQUEST_MIB: usize = 128;
const LARGEST_HELD_MIB: usize = 512;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `store` and `upstream`")]
pub struct Settings {
    pub store: Store,
    pub upstream: Upstream,
    #[serde(default)]
    pub rules: serde_json::Value,
    #[serde(default, deserialize_with = "or_blank")]
    pub metadata_keys: Vec<String>,
    #[serde(default = "default_paths")]
    paths: Vec<Pattern>,
    #[serde(default = "number::<64>")]
    max_request_mib: usize,
    #[serde(default = "number::<256>")]
    max_held_mib: usize,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `url`, `cluster` and `authority`")]
pub struct Store {
    pub url: StoreUrl,
    pub cluster: String,
    pub authority: String,
    #[serde(default)]
    pub virtual_hosted: bool,
    /// SDKs wait ten seconds for an answer.
    #[serde(default = "seconds::<8>", deserialize_with = "timeout")]
    pub timeout: Duration,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct StoreUrl {
    pub bucket: String,
    /// Empty, or ending in a slash.
    pub prefix: String,
}

/// Where roots and summaries go, since a tick has no request to put them in.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `cluster` and `authority`")]
pub struct Upstream {
    pub cluster: String,
    pub authority: String,
    #[serde(default)]
    pub protocol: Protocol,
    path: Option<String>,
    #[serde(default, deserialize_with = "or_blank")]
    pub headers: BTreeMap<String, String>,
    #[serde(default = "seconds::<30>", deserialize_with = "timeout")]
    pub timeout: Duration,
}

impl Settings {
    pub fn parse(configuration: &[u8]) -> Result<Self, String> {
        let document = document::read(configuration)?;
        let mut settings: Self = serde_path_to_error::deserialize(document).map_err(|error| error.to_string())?;
        settings.metadata_keys.iter_mut().for_each(|key| key.make_ascii_lowercase());
        settings.metadata_keys.sort();
        settings.check().map(|()| settings)
    }

    fn check(&self) -> Result<(), String> {
        let Self { store, upstream, .. } = self;
        let require = |holds: bool, message: &str| if holds { Ok(()) } else { Err(message.to_owned()) };
        for (section, cluster, authority) in
            [("store", &store.cluster, &store.authority), ("upstream", &upstream.cluster, &upstream.authority)]
        {
            require(!cluster.is_empty(), &format!("{section}.cluster must name one of Envoy's clusters"))?;
            let message = format!("{section}.authority must be a host or host:port, with no scheme or path");
            require(is_made_of(authority, "-._:[]"), &message)?;
        }
        let is_path = |path: &str| path.starts_with('/') && path.bytes().all(|byte| byte.is_ascii_graphic());
        require(is_path(upstream.path()), "upstream.path must be a path, such as /v1/traces")?;
        let are_paths = !self.paths.is_empty() && self.paths.iter().all(|path| path.0.starts_with(['/', '*']));
        require(are_paths, "paths must list paths, each starting with / or *")?;
        for name in self.metadata_keys.iter().chain(upstream.headers.keys()) {
            require(is_made_of(name, "-._"), &format!("{name:?} is not the name of a header"))?;
        }
        for (name, value) in &upstream.headers {
            require(!value.contains(char::is_control), &format!("upstream.headers.{name} must be one line of text"))?;
        }
        require(
            (1..=LARGEST_REQUEST_MIB).contains(&self.max_request_mib),
            &format!("max_request_mib must be from 1 to {LARGEST_REQUEST_MIB}"),
        )?;
        require(
            (1..=LARGEST_HELD_MIB).contains(&self.max_held_mib),
            &format!("max_held_mib must be from 1 to {LARGEST_HELD_MIB}"),
        )
    }

    /// A path counts however it is spelled, since a backend may take any of the spellings.
    pub fn is_for_traces(&self, path: &str) -> bool {
        let path = percent_decode_str(path.split('?').next().unwrap_or_default()).decode_utf8_lossy();
        let path = canonical(&path);
        path.ends_with(&canonical(GRPC_PATH))
            || self.paths.iter().any(|pattern| Pattern(canonical(&pattern.0)).matches(path.as_bytes()))
    }

    pub fn max_request_bytes(&self) -> usize {
        self.max_request_mib << 20
    }

    pub fn max_held_bytes(&self) -> usize {
        self.max_held_mib << 20
    }
}

/// In lower case, with one slash after each segment.
fn canonical(path: &str) -> String {
    path.split('/').filter(|segment| !segment.is_empty()).map(|segment| segment.to_lowercase() + "/").collect()
}

impl Upstream {
    pub fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(if self.protocol == Protocol::Grpc { GRPC_PATH } else { "/v1/traces" })
    }
}

impl StoreUrl {
    pub fn text(&self) -> String {
        format!("s3://{}/{}", self.bucket, self.prefix).trim_end_matches('/').into()
    }
}

impl TryFrom<String> for StoreUrl {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        let rest = url.strip_prefix("s3://").ok_or("write it as s3://bucket or s3://bucket/prefix")?;
        let segments: Vec<_> = rest.trim_end_matches('/').split('/').collect();
        // Nothing then needs escaping, on which signers and servers differ.
        if !segments.iter().all(|segment| is_made_of(segment, "-._") && !matches!(*segment, "." | "..")) {
            return Err("the bucket and each folder must be made of letters, digits, `-`, `.` and `_`");
        }
        let prefix = segments[1..].iter().flat_map(|&folder| [folder, "/"]).collect();
        Ok(Self { bucket: segments[0].into(), prefix })
    }
}

fn is_made_of(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || punctuation.contains(letter))
}

fn default_paths() -> Vec<Pattern> {
    ["/v1/traces", "*/v1/traces"].map(|path| Pattern(path.into())).into()
}

fn number<const N: usize>() -> usize {
    N
}

fn seconds<const N: u64>() -> Duration {
    Duration::from_secs(N)
}

fn timeout<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    let duration = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
    (duration.filter(|duration| (Duration::from_millis(1)..=LONGEST_TIMEOUT).contains(duration)))
        .ok_or_else(|| de::Error::custom("write a length of time from 1ms to 10m, such as `8s`"))
}

/// A key with nothing after it, as when all its lines are commented out, has its default.
fn or_blank<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The least that is needed, with the value at a dotted path set.
    pub fn with(path: &str, value: Value) -> Result<Settings, String> {
        let mut document = json!({
            "store": {"url": "s3://traces/agents/", "cluster": "s3", "authority": "s3.example"},
            "upstream": {"cluster": "otlp", "authority": "backend.example:4318"},
        });
        *path.split('.').fold(&mut document, |map, key| &mut map[key]) = value;
        Settings::parse(document.to_string().as_bytes())
    }

    #[test]
    fn a_fault_is_named_by_its_key() {
        for (path, value) in [
            ("store.url", json!("gs://traces")),
            ("store.url", json!("s3://key:secret@traces")),
            ("store.url", json!("s3://traces/../other")),
            ("store.url", json!("s3://")),
            ("store.authority", json!("https://s3.example")),
            ("store.timeout", json!(8)),
            ("store.timeout", json!("0s")),
            ("store.buket", json!("traces")),
            ("upstream.protocol", json!("https")),
            ("upstream.path", json!("v1/traces")),
            ("upstream.headers", json!({"authorization": "a\r\nb: c"})),
            ("paths", json!([])),
            ("max_request_mib", json!(4096)),
        ] {
            let message = with(path, value).unwrap_err();
            assert!(message.starts_with(path), "{message}");
        }
    }

    #[test]
    fn a_blank_list_is_empty_and_header_names_have_no_case() {
        assert!(with("metadata_keys", Value::Null).unwrap().metadata_keys.is_empty());
        assert_eq!(with("metadata_keys", json!(["X-Scope-OrgID"])).unwrap().metadata_keys, ["x-scope-orgid"]);
    }

    #[test]
    fn every_spelling_of_a_trace_path_is_one() {
        let settings = with("rules", Value::Null).unwrap();
        for path in ["/v1/traces", "/v1/traces/?a=b", "//v1//traces", "/V1/%74races", "/otlp/v1/traces", GRPC_PATH] {
            assert!(settings.is_for_traces(path), "{path}");
        }
        for path in ["/", "/v1/logs", "/v1/traces/7", "/dev1/traces", "/search?in=/v1/traces"] {
            assert!(!settings.is_for_traces(path), "{path}");
        }
        let settings = with("paths", json!(["/v2/trace/otlp"])).unwrap();
        assert!(settings.is_for_traces("/v2/trace/otlp") && !settings.is_for_traces("/v1/traces"));
    }
}
