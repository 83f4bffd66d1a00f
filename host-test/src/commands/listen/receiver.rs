//! OTLP over HTTP and gRPC, on loopback. Each port speaks both, since exporters are often aimed at the other one.

use std::io::Read;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::mpsc::Sender;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures::FutureExt;
use futures::future::BoxFuture;
use prost::bytes::Buf;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tonic::Status;
use tonic::codec::{Codec, CompressionEncoding, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::server::{Grpc, UnaryService};

use super::Event;
use crate::cli::warn;
use crate::runtime::RUNTIME;
use crate::session::Refusal;
use crate::wire;

/// What OTLP allows, after inflating.
const LARGEST_REQUEST: usize = 64 << 20;
const JSON: &str = "application/json";
const PROTOBUF: &str = "application/x-protobuf";

pub fn serve(port: u16, events: Sender<Event>) -> Result<SocketAddr> {
    let router = Router::new()
        .route("/v1/traces", post(export_http))
        .route("/opentelemetry.proto.collector.trace.v1.TraceService/Export", post(export_grpc))
        .fallback(async || (StatusCode::NOT_FOUND, "runfold takes traces only, at /v1/traces\n"))
        .with_state(Queue(events));
    let listen = |host: IpAddr, port: u16| {
        let listener = RUNTIME.block_on(TcpListener::bind((host, port)))?;
        let address = listener.local_addr();
        RUNTIME.spawn(axum::serve(listener, router.clone()).into_future());
        address
    };
    let address = listen(Ipv4Addr::LOCALHOST.into(), port).with_context(|| format!("cannot listen on port {port}"))?;
    // Some exporters resolve `localhost` to this alone, and some machines lack it.
    let _ = listen(Ipv6Addr::LOCALHOST.into(), address.port());
    Ok(address)
}

#[derive(Clone)]
struct Queue(Sender<Event>);

impl Queue {
    async fn submit(self, request: Vec<u8>) -> Result<(), Refusal> {
        let (reply, answer) = oneshot::channel();
        // If nothing reads the queue, `reply` is dropped with the event.
        let _ = self.0.send(Event::Request(request, reply));
        answer.await.unwrap_or_else(|_| Err(Refusal { retryable: true, message: "runfold is stopping".to_owned() }))
    }
}

type HttpFailure = (StatusCode, String);

async fn export_http(State(queue): State<Queue>, headers: HeaderMap, body: Body) -> Response {
    let content_type = header(&headers, CONTENT_TYPE);
    let result = async {
        let request = read_request(&content_type, &header(&headers, CONTENT_ENCODING), body).await?;
        queue.submit(request).await.map_err(|refusal| match refusal.retryable {
            true => (StatusCode::SERVICE_UNAVAILABLE, refusal.message),
            false => (StatusCode::BAD_REQUEST, refusal.message),
        })
    };
    let (status, message) = match result.await {
        Ok(()) => (StatusCode::OK, None),
        Err((status, message)) => {
            warn(format_args!("refused a request: {message}"));
            (status, Some(message))
        }
    };
    // An empty `ExportTraceServiceResponse` or a `google.rpc.Status`, in the request's own encoding.
    if content_type == JSON {
        let body = message.map_or(serde_json::json!({}), |message| serde_json::json!({ "message": message }));
        return (status, [(CONTENT_TYPE, JSON)], body.to_string()).into_response();
    }
    let mut body = Vec::new();
    if let Some(message) = message {
        const MESSAGE: u32 = 2;
        wire::put(&mut body, MESSAGE, message.as_bytes());
    }
    (status, [(CONTENT_TYPE, PROTOBUF)], body).into_response()
}

/// Without parameters, in lower case; empty when absent.
fn header(headers: &HeaderMap, name: HeaderName) -> String {
    let value = headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    value.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

async fn read_request(content_type: &str, encoding: &str, body: Body) -> Result<Vec<u8>, HttpFailure> {
    let unsupported = |message| (StatusCode::UNSUPPORTED_MEDIA_TYPE, message);
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("a request may hold {} MiB", LARGEST_REQUEST >> 20));
    if ![JSON, PROTOBUF, "application/protobuf"].contains(&content_type) {
        return Err(unsupported(format!("the content type must be {PROTOBUF} or {JSON}, not {content_type:?}")));
    }
    let sent = axum::body::to_bytes(body, LARGEST_REQUEST).await.map_err(|_| too_large())?;
    let reader: Box<dyn Read> = match encoding {
        "" | "identity" => Box::new(&*sent),
        "gzip" => Box::new(flate2::read::MultiGzDecoder::new(&*sent)),
        "deflate" => Box::new(flate2::read::ZlibDecoder::new(&*sent)),
        _ => return Err(unsupported(format!("the content encoding must be gzip, deflate or none, not {encoding:?}"))),
    };
    let mut body = Vec::new();
    let read = reader.take(LARGEST_REQUEST as u64 + 1).read_to_end(&mut body);
    read.map_err(|error| (StatusCode::BAD_REQUEST, format!("cannot inflate the body: {error}")))?;
    if body.len() > LARGEST_REQUEST {
        return Err(too_large());
    }
    if content_type != JSON {
        return Ok(body);
    }
    runfold_otlp_json::to_protobuf(&body).map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))
}

async fn export_grpc(State(queue): State<Queue>, request: Request) -> Response {
    let mut grpc =
        Grpc::new(Undecoded).accept_compressed(CompressionEncoding::Gzip).max_decoding_message_size(LARGEST_REQUEST);
    grpc.unary(queue, request).await.map(Body::new)
}

impl UnaryService<Vec<u8>> for Queue {
    type Response = ();
    type Future = BoxFuture<'static, Result<tonic::Response<()>, Status>>;

    fn call(&mut self, request: tonic::Request<Vec<u8>>) -> Self::Future {
        let to_status = |refusal: Refusal| {
            warn(format_args!("refused a request: {refusal}"));
            if refusal.retryable {
                Status::unavailable(refusal.message)
            } else {
                Status::invalid_argument(refusal.message)
            }
        };
        let answer = self.clone().submit(request.into_inner());
        answer.map(move |answer| answer.map(tonic::Response::new).map_err(to_status)).boxed()
    }
}

/// Takes a message as its bytes, so that invalid UTF-8 and unknown fields reach the plugin, and answers with an
/// empty one.
#[derive(Clone, Copy)]
struct Undecoded;

impl Codec for Undecoded {
    type Encode = ();
    type Decode = Vec<u8>;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Undecoded {
    type Item = ();
    type Error = Status;

    fn encode(&mut self, (): (), _buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        Ok(())
    }
}

impl Decoder for Undecoded {
    type Item = Vec<u8>;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Vec<u8>>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining()).into()))
    }
}
