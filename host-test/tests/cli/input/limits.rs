//! The limits admit the largest real input, and stop the endless kind.

use runfold::input::Inputs;
use runfold::wire;

use super::{clean, gzip, prefixed, protobuf, replay, zstd};
use crate::support::{Folder, Span, request};

const MIB: usize = 1 << 20;

/// A small file that inflates to `start`, then about so many MiB of `filling`.
fn bomb(start: &str, filling: &str, mebibytes: usize) -> Vec<u8> {
    [zstd(start), zstd(filling.repeat(MIB / filling.len())).repeat(mebibytes)].concat()
}

#[test]
fn a_request_of_64_mib_is_read_as_protobuf_and_as_json() {
    let calls = (2..34).map(|id| Span::model_call(1, id).with("prompt", "?"));
    let json = request(calls).replace('?', &"x".repeat(2 * MIB));
    let binary = protobuf(&json);
    assert!(binary.len() > 64 * MIB);
    let folder = Folder::default();
    folder.write("json", json).write("binary", &binary).write("prefixed", prefixed(&binary));
    let inputs = Inputs::open(&["json", "binary", "prefixed"].map(|name| folder.path(name))).unwrap();
    assert_eq!(inputs.map(|request| request.unwrap().bytes == binary).collect::<Vec<_>>(), [true; 3]);
}

#[test]
fn a_file_that_inflates_to_gigabytes_is_refused_whatever_it_holds() {
    for filling in [&clean(), "\n"] {
        replay(bomb("", filling, 4096)).exits(2).says("error: in: its first ").says("inflate past the limit of 1 GiB");
    }
    Folder::default().pipe("replay", bomb("", &clean(), 4096)).exits(2).says("error: standard input: its first ");
}

#[test]
fn one_request_may_not_inflate_without_end() {
    let strings = format!("\"{}\",\n", "x".repeat(8000));
    replay(bomb("\n{\"a\":[", &strings, 520))
        .exits(2)
        .says("in: line 2, column 1: the request is over the limit of 512 MiB of JSON");
    replay(prefixed(bomb("", "\0", 520))).exits(2).says("in: byte 0: the request inflates past the limit of 512 MiB");
}

#[test]
fn json_may_not_come_to_a_huge_request() {
    let resources = format!("{{\"schemaUrl\":\"{}\"}},\n", "x".repeat(8000));
    let file = [bomb(r#"{"resourceSpans":["#, &resources, 130), zstd("{}]}")].concat();
    replay(file).exits(2).says("the request is over the limit of 128 MiB as protobuf");
}

#[test]
fn a_stream_may_not_go_on_without_spans() {
    replay(bomb(&clean(), "\n", 65)).exits(2).says("no request within the limit of 64 MiB of blank space");
    replay(bomb("", "{}\n", 3)).exits(2).says("in: line 1000001: no spans within the limit of 1000000 requests");
}

#[test]
fn nesting_may_not_go_on_without_end() {
    replay(r#"{"a":"#.repeat(100_000)).exits(2).says("in: line 1, column 3202: nested too deeply");
    replay("[".repeat(100_000)).exits(2).says("in: line 1, column 2: expected a request");
    let layers = (0..5).fold(clean().into_bytes(), |bytes, _| gzip(bytes));
    replay(layers).exits(2).says("in: it is compressed more than 4 times over");
}

#[test]
fn a_huge_length_is_refused_before_anything_is_read() {
    replay(b"\xff\xff\xff\xff\x0a\x00").exits(2).says("in: byte 0: a length of 4294967295 bytes is over the limit");
    replay(b"\x0a\xff\xff\xff\xff\x0f").exits(2).says("in: byte 0: a length of 4294967295 bytes is over the limit");
}

#[test]
fn a_request_may_not_hold_items_without_end() {
    let empty_span = wire::message(2, b"");
    let request = wire::message(1, &wire::message(2, &empty_span.repeat(8_000_000)));
    replay(request).exits(2).says("in: byte 0: at resourceSpans[0]").says("over the limit of 8000000 spans");
}
