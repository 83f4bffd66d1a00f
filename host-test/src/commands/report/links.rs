//! Which references become links. A reference is a span's text, so only those that runfold would write do.

use std::path::Path;

use url::Url;

use crate::marks::Reference;
use crate::output;

pub struct Links {
    /// With a slash at its end.
    page_folder: Option<Url>,
}

impl Links {
    pub fn new(page: &Path) -> Self {
        let folder = || {
            let folder = std::path::absolute(page).ok()?.parent()?.canonicalize().ok()?;
            Url::from_directory_path(folder).ok()
        };
        Self { page_folder: if output::is_stdout(page) { None } else { folder() } }
    }

    /// What a browser can open. A store under the page's folder is linked relative to it, so that they can move together.
    pub fn href(&self, reference: &str, trace_id: &str) -> Option<String> {
        let key = Reference::parse(reference)?.key;
        let url = Url::parse(reference).ok()?;
        let is_plain =
            url.username().is_empty() && url.password().is_none() && url.query().or(url.fragment()).is_none();
        if !is_plain || key.split('/').nth(2) != Some(trace_id) {
            return None;
        }
        match url.scheme() {
            "http" | "https" => Some(url.into()),
            "file" if url.host().is_none() && !url.path().starts_with("//") => {
                let inside = self.page_folder.as_ref().and_then(|folder| url.as_str().strip_prefix(folder.as_str()));
                Some(inside.map_or_else(|| url.to_string(), |path| format!("./{path}")))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_runs_own_objects_at_addresses_that_a_browser_opens_are_links() {
        let links = Links { page_folder: Url::parse("file:///site/").ok() };
        let key = format!("payloads/2026-03/ab/cd/{}.json", "e".repeat(64));
        let href = |base: &str| links.href(&format!("{base}/{key}"), "ab");
        assert_eq!(href("https://example.com/a"), Some(format!("https://example.com/a/{key}")));
        assert_eq!(href("file:///site/store"), Some(format!("./store/{key}")));
        assert_eq!(href("file:///site-2"), Some(format!("file:///site-2/{key}")));
        for base in
            ["s3://b", "javascript:f()//", "data:,", "file://host", "https://a@b", "https://a/?", "https://a/#", ""]
        {
            assert_eq!(href(base), None, "{base}");
        }
        assert_eq!(links.href(&format!("https://example.com/{key}"), "other"), None);
        assert_eq!(links.href("https://example.com/prompt.json", "ab"), None);
    }
}
