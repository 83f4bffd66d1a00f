//! A request's `metadata_keys` as a sorted query string, such as `x-scope-orgid=acme`.
//!
//! The Collector's processor writes the same, so a tenant has one folder whichever host it came by.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::http::Headers;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn of(headers: &Headers, keys: &[String]) -> String {
    let mut wanted: Vec<_> = headers.iter().filter(|(name, _)| keys.contains(name)).collect();
    wanted.sort_by_key(|(name, _)| name);
    let escape = |text| utf8_percent_encode(text, RESERVED).to_string().replace("%20", "+");
    let pairs: Vec<_> = wanted.iter().map(|(name, value)| format!("{}={}", escape(name), escape(value))).collect();
    pairs.join("&")
}

pub fn headers(partition: &str) -> Headers {
    let unescape = |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
    let pairs = partition.split('&').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (unescape(name), unescape(value))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partition_gives_its_headers_back() {
        let pair = |name: &str, value: &str| (name.to_owned(), value.to_owned());
        let sent = vec![pair("x-team", "a b+c&d=é~*"), pair("other", "1"), pair("x-org", "acme")];
        let partition = of(&sent, &["x-team".into(), "x-org".into(), "x-absent".into()]);
        assert_eq!(partition, "x-org=acme&x-team=a+b%2Bc%26d%3D%C3%A9~%2A");
        assert_eq!(headers(&partition), [sent[2].clone(), sent[0].clone()]);
        assert_eq!(of(&sent, &[]), "");
        assert_eq!(headers(""), []);
    }
}
