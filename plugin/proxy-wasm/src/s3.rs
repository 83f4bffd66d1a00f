//! The S3 calls that the filter makes, unsigned: the cluster signs them.

use runfold_core::JobResult;

use crate::http::{Answer, Call};
use crate::settings::Store;

/// Part of a folder's listing.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Page {
    /// Relative to the store's URL, as all keys are here.
    pub keys: Vec<String>,
    pub is_last: bool,
}

impl Store {
    pub fn put<'a>(&'a self, key: &str, body: &'a [u8]) -> Call<'a> {
        Call { body: body.into(), ..self.object("PUT", key).with("content-type", "application/json") }
    }

    /// A GET, since the 404 of a HEAD does not say what was not found.
    pub fn look_up(&self, key: &str) -> Call<'_> {
        self.object("GET", key)
    }

    pub fn delete(&self, key: &str) -> Call<'_> {
        self.object("DELETE", key)
    }

    pub fn list(&self, folder: &str) -> Call<'_> {
        let prefix = [&self.url.prefix, folder].concat().replace('/', "%2F");
        self.call("GET", &format!("?list-type=2&prefix={prefix}"))
    }

    /// `None` unless it is a listing of this folder alone, so that nothing else is ever deleted.
    pub fn page(&self, folder: &str, answer: &Answer) -> Option<Page> {
        let document = xml(answer).filter(|_| answer.is_success())?;
        let listing = Some(document.root_element()).filter(|root| root.has_tag_name("ListBucketResult"))?;
        let objects = listing.children().filter(|node| node.has_tag_name("Contents"));
        let keys = objects.map(|object| {
            let key = text_of(object, "Key")?.strip_prefix(&self.url.prefix)?;
            let name = key.strip_prefix(folder)?;
            let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
            (is_plain && !name.starts_with('.')).then(|| key.to_owned())
        });
        let page = Page { keys: keys.collect::<Option<_>>()?, is_last: text_of(listing, "IsTruncated")? == "false" };
        (page.is_last || !page.keys.is_empty()).then_some(page)
    }

    fn object(&self, method: &str, key: &str) -> Call<'_> {
        self.call(method, &[&self.url.prefix, key].concat())
    }

    fn call(&self, method: &str, rest: &str) -> Call<'_> {
        let path = if self.virtual_hosted { format!("/{rest}") } else { format!("/{}/{rest}", self.url.bucket) };
        Call::new(&self.cluster, method, &self.authority, &path)
    }
}

/// An object is absent only when S3 itself says so: any other 404 could hide a `keep` object.
pub fn looked_up(answer: &Answer) -> JobResult {
    match answer.status {
        Some(200) => JobResult::Done,
        Some(404) if error_code(answer).as_deref() == Some("NoSuchKey") => JobResult::Absent,
        _ => JobResult::Failed,
    }
}

/// Whether a failure is of a kind that may pass by itself.
pub fn may_pass(answer: &Answer) -> bool {
    matches!(answer.status, None | Some(429 | 500..))
}

pub fn is_deleted(answer: &Answer) -> bool {
    answer.is_success() || looked_up(answer) == JobResult::Absent
}

/// For the log, such as `status 403 "SignatureDoesNotMatch"`.
pub fn failure(answer: &Answer) -> String {
    error_code(answer).map_or_else(|| answer.summary(), |code| format!("{} {code:?}", answer.summary()))
}

fn error_code(answer: &Answer) -> Option<String> {
    text_of(xml(answer)?.root_element(), "Code").map(Into::into)
}

fn xml(answer: &Answer) -> Option<roxmltree::Document<'_>> {
    roxmltree::Document::parse(str::from_utf8(&answer.body).ok()?).ok()
}

fn text_of<'a>(parent: roxmltree::Node<'a, '_>, name: &str) -> Option<&'a str> {
    parent.children().find(|node| node.has_tag_name(name))?.text()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::tests::with;

    fn store(virtual_hosted: bool) -> Store {
        with("store.virtual_hosted", virtual_hosted.into()).unwrap().store
    }

    fn listing(keys: &[&str], is_truncated: bool) -> Answer {
        let contents: String = keys.iter().map(|key| format!("<Contents><Key>{key}</Key></Contents>")).collect();
        let body = format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
            <ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">
            <IsTruncated>{is_truncated}</IsTruncated>{contents}</ListBucketResult>"#
        );
        Answer::http(200, body)
    }

    #[test]
    fn the_bucket_is_in_the_path_unless_it_is_in_the_host() {
        let path = |call: Call<'_>| call.headers.into_iter().find(|(name, _)| name == ":path").unwrap().1;
        assert_eq!(path(store(false).put("keep/1", b"")), "/traces/agents/keep/1");
        assert_eq!(path(store(true).put("keep/1", b"")), "/agents/keep/1");
        assert_eq!(path(store(true).list("a/b/")), "/?list-type=2&prefix=agents%2Fa%2Fb%2F");
    }

    #[test]
    fn a_listing_is_taken_only_when_it_is_of_the_folder() {
        let page = |answer| store(false).page("run/", &answer);
        let keys = vec!["run/1.json".to_owned()];
        assert_eq!(page(listing(&["agents/run/1.json"], true)), Some(Page { keys, is_last: false }));
        assert_eq!(page(listing(&[], false)), Some(Page { keys: Vec::new(), is_last: true }));
        assert_eq!(page(listing(&["agents/run/1.json", "agents/other/2.json"], false)), None);
        assert_eq!(page(listing(&["agents/run/../keep/1"], false)), None);
        assert_eq!(page(listing(&[], true)), None);
        assert_eq!(page(Answer::http(200, "<html></html>")), None);
    }

    #[test]
    fn only_a_missing_key_is_absent() {
        let error = |status, code| Answer::http(status, format!("<Error><Code>{code}</Code></Error>"));
        assert_eq!(looked_up(&Answer::http(200, "1")), JobResult::Done);
        assert_eq!(looked_up(&error(404, "NoSuchKey")), JobResult::Absent);
        for answer in [error(404, "NoSuchBucket"), error(403, "AccessDenied"), Answer::http(404, ""), Answer::default()]
        {
            assert_eq!(looked_up(&answer), JobResult::Failed);
        }
        assert_eq!(failure(&error(403, "AccessDenied")), r#"status 403 "AccessDenied""#);
    }
}
