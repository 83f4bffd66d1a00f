//! Bad input exits with 2, and the message names the file, the place and the cause.

use super::{clean, gzip, prefixed, protobuf, replay, zstd};
use crate::support::Folder;

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, message: &str) {
    assert_eq!(replay(bytes).exits(2).stderr, format!("error: in: {message}\n"));
}

fn first_line() -> String {
    clean().lines().next().unwrap().to_owned()
}

#[test]
fn json_that_is_cut_short() {
    let (line, cut) = (first_line(), r#"{"resourceSpans":[{"resou"#);
    assert_refused(format!("{line}\n\n{cut}"), "line 3, column 26, at resourceSpans[0]: the JSON is cut short");
    assert_refused(
        format!("{line}\n{cut}\n{line}\n"),
        "line 2, column 26, at resourceSpans[0]: the line ends inside a string: it is cut short",
    );
    assert_refused(format!("[\n{line},\n"), "line 3, column 1: the JSON is cut short: the list is not closed");
}

#[test]
fn protobuf_that_is_cut_short() {
    let request = protobuf(&first_line());
    let (size, framed) = (request.len(), prefixed(&request));
    let missing =
        |offset, length| format!("byte {offset}: the file is cut short: expected {length} more bytes, found 97");
    assert_refused([&request, &request[..100]].concat(), &missing(size, size - 3));
    assert_refused([&framed, &framed[..101]].concat(), &missing(size + 4, size));
}

#[test]
fn compressed_data_that_is_cut_short_or_damaged() {
    for (name, whole) in [("gzip", gzip(clean())), ("zstd", zstd(clean()))] {
        let length = whole.len() - 5;
        assert_refused(&whole[..length], &format!("the {name} data is cut short by byte {length}"));
    }
    let mut damaged = gzip(clean());
    *damaged.iter_mut().nth_back(5).unwrap() ^= 1;
    replay(damaged).exits(2).says("error: in: the gzip data is damaged before byte");
}

#[test]
fn a_bad_value_is_placed_in_the_whole_file() {
    assert_refused(
        "[{},\n  {}, {\"resourceSpans\": 7}]",
        r#"line 2, column 25, at resourceSpans: expected a list, found "7}""#,
    );
}

#[test]
fn what_is_not_traces() {
    assert_refused(
        "time,cost\n\x1b[2J",
        r"byte 0: not traces: expected OTLP JSON or protobuf, or Jaeger's JSON, found `time,cost\n\x1b[2J`",
    );
    assert_refused(
        "\n{\"name\": \"chat\", \"context\": {}}",
        r#"line 2: not traces: expected the key "resourceSpans" (OTLP), "batches" (Tempo) or "data" (Jaeger), found "name""#,
    );
    assert_refused(
        format!("{}\nDone.\n", first_line()),
        "line 2, column 1: expected a request, starting with `{`, found `Done.`",
    );
    assert_refused(b"PK\x03\x04", "byte 0: not traces: it is a zip archive; unpack it first");
    assert_refused([0; 100], "byte 0: not traces: it starts with zero bytes");
    assert_refused(b"{\0}\0", "byte 0: not traces: it is UTF-16 without a byte-order mark; save it as UTF-8");
    assert_refused(
        b"\x0a\x02\x08\x01",
        "byte 0: at resourceSpans[0].resource: not OTLP traces: the field has the wrong wire type",
    );
}

#[test]
fn a_file_without_spans_is_never_a_success() {
    for empty in [Vec::new(), b" \r\n".into(), b"[]".into(), "\u{feff}".into(), gzip("")] {
        assert_refused(empty, "no spans: it is empty");
    }
    for hollow in [&b"{}"[..], br#"{"resourceSpans":[{"scopeSpans":[{"spans":[]}]}]}"#, br#"{"data":[]}"#, b"\x0a\x00"]
    {
        assert_refused(hollow, "no spans: every request in it is empty");
    }
    assert_refused(r#"{"resourceLogs":[]}"#, "no spans: it holds logs or metrics");

    let folder = Folder::default();
    folder.write("good", clean()).write("empty", "").run("replay good empty").exits(2).says("empty: no spans");
    folder.run("replay -").exits(2).says("standard input: no spans: it is empty");
}

#[test]
fn a_path_that_cannot_be_read() {
    Folder::default().run("replay missing.json").exits(2).says("error: cannot read missing.json: ");
    Folder::default().pipe("replay - -", clean()).exits(2).says("can be read only once");
}
