//! Envoy's host calls, as the filter needs them. Each acts on the context last entered.

use std::time::{Duration, UNIX_EPOCH};

use proxy_wasm::hostcalls;
use proxy_wasm::types::{BufferType, GrpcStatusCode, LogLevel, MapType};
use runfold_core::Instant;

use crate::framing::Protocol;
use crate::http::{Answer, Call, Headers};
use crate::outbox::Shared;
use crate::refusal::{Cause, Refusal};
use crate::roll::Roll;

// The SDK panics on any status but those that these functions handle, so the rest are ignored.

pub fn enter(context: u32) -> bool {
    hostcalls::set_effective_context(context).is_ok()
}

pub fn now() -> Instant {
    let since_epoch = hostcalls::get_current_time().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    since_epoch.map_or(0, nanos)
}

pub fn nanos(duration: Duration) -> u64 {
    duration.as_nanos() as u64
}

pub fn random() -> Option<u64> {
    // The proxy-wasm ABI includes this much of WASI.
    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    unsafe extern "C" {
        fn random_get(buffer: *mut u8, length: usize) -> u32;
    }
    let mut bytes = [0; 8];
    // SAFETY: the host writes no more than the length that it is given.
    (unsafe { random_get(bytes.as_mut_ptr(), bytes.len()) } == 0).then(|| u64::from_le_bytes(bytes))
}

pub fn log(level: LogLevel, message: &str) {
    let _ = hostcalls::log(level, message);
}

pub fn tick_every(period: Duration) {
    let _ = hostcalls::set_tick_period(period);
}

pub fn buffer(buffer: BufferType, size: usize) -> Vec<u8> {
    hostcalls::get_buffer(buffer, 0, size).ok().flatten().unwrap_or_default()
}

/// The SDK's own reader traps on a value that is not UTF-8.
pub fn headers(map: MapType) -> Headers {
    let headers = hostcalls::get_map_bytes(map).unwrap_or_default().into_iter();
    headers.map(|(name, value)| (name, String::from_utf8_lossy(&value).into_owned())).collect()
}

/// Empty when there is none.
pub fn header<'a>(headers: &'a Headers, wanted: &str) -> &'a str {
    headers.iter().find(|(name, _)| name == wanted).map_or("", |(_, value)| value)
}

pub fn replace_request_body(old_size: usize, body: &[u8], protocol: Protocol) {
    let _ = hostcalls::set_buffer(BufferType::HttpRequestBody, 0, old_size, body);
    let length = (protocol != Protocol::Grpc).then(|| body.len().to_string());
    let _ = hostcalls::set_map_value(MapType::HttpRequestHeaders, "content-length", length.as_deref());
}

pub fn refuse(protocol: Protocol, refusal: &Refusal) {
    let _ = if protocol == Protocol::Grpc {
        let code = match refusal.cause {
            Cause::Unavailable => GrpcStatusCode::Unavailable,
            Cause::Malformed => GrpcStatusCode::InvalidArgument,
            Cause::TooLarge => GrpcStatusCode::ResourceExhausted,
            Cause::Unsupported => GrpcStatusCode::Unimplemented,
        };
        hostcalls::send_grpc_response(code, Some(&refusal.text()), Vec::new())
    } else {
        let headers = vec![("content-type", protocol.content_type())];
        hostcalls::send_http_response(refusal.cause.http_status(), headers, Some(&refusal.http_body(protocol)))
    };
}

/// Returns the token that the answer will come with.
pub fn dispatch(call: &Call<'_>, timeout: Duration) -> Result<u32, String> {
    let headers = call.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    // Zero would mean no time-out.
    let timeout = timeout.max(Duration::from_millis(1));
    hostcalls::dispatch_http_call(call.cluster, headers, Some(&call.body), Vec::new(), timeout).map_err(|_| {
        format!("Envoy cannot call the cluster {:?}: it is missing, full or has no healthy host", call.cluster)
    })
}

pub fn answer(body_size: usize) -> Answer {
    let all = [headers(MapType::HttpCallResponseHeaders), headers(MapType::HttpCallResponseTrailers)].concat();
    Answer {
        status: header(&all, ":status").parse().ok(),
        grpc_status: header(&all, "grpc-status").parse().ok(),
        body: buffer(BufferType::HttpCallResponseBody, body_size),
    }
}

pub struct SharedData;

impl Shared for SharedData {
    fn get(&self, key: &str) -> Vec<u8> {
        hostcalls::get_shared_data(key).ok().and_then(|(value, _)| value).unwrap_or_default()
    }

    fn set(&self, key: &str, value: &[u8]) {
        let _ = hostcalls::set_shared_data(key, Some(value), None);
    }
}

/// Changes the roll, starting over if another thread changes it meanwhile.
pub fn with_roll<T>(change: impl Fn(&mut Roll) -> T) -> T {
    const KEY: &str = "runfold.roll";
    loop {
        let (saved, version) = hostcalls::get_shared_data(KEY).unwrap_or_default();
        let mut roll = saved.and_then(|saved| serde_json::from_slice(&saved).ok()).unwrap_or_default();
        let result = change(&mut roll);
        // With no version the write would be unconditional. A missing key takes any.
        let version = version.or(Some(u32::MAX));
        if hostcalls::set_shared_data(KEY, serde_json::to_vec(&roll).ok().as_deref(), version).is_ok() {
            return result;
        }
    }
}
