//! Puts the page together. Text from spans reaches it only as JSON, which the script puts into text nodes.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::data;
use super::links::Links;
use crate::record::Run;
use crate::view::View;

const BODY: &str = include_str!("page/body.html");
const STYLE: &str = concat!(include_str!("page/overview.css"), include_str!("page/panel.css"));
const SCRIPT: &str = concat!(
    include_str!("page/text.js"),
    include_str!("page/charts.js"),
    include_str!("page/list.js"),
    include_str!("page/waterfall.js"),
    include_str!("page/panel.js"),
    include_str!("page/main.js"),
);

pub fn write(view: &View, sources: &[String], links: &Links, out: &mut impl Write) -> Result<()> {
    // The policy lets nothing load, and nothing run but this script.
    let [style_hash, script_hash] = [STYLE, SCRIPT].map(source_hash);
    writeln!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src '{style_hash}'; script-src '{script_hash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:,">
<title>runfold report</title>
<style>{STYLE}</style>
{BODY}"#
    )?;
    let stamps = |stamp: fn(&Run) -> &String| view.records.iter().map(|it| stamp(&it.run)).collect::<BTreeSet<_>>();
    let overview = json!({
        "sources": sources,
        "rules": stamps(|run| &run.rules_version),
        "prices": stamps(|run| &run.prices_version),
        "plugin": stamps(|run| &run.plugin_version),
        "runs": view.records.iter().map(data::listed).collect::<Value>(),
    });
    write_data("overview-data", overview, out)?;
    for (index, record) in view.records.iter().enumerate() {
        write_data(&format!("run-{index}"), data::detail(record, &view.rows(record), links), out)?;
    }
    Ok(writeln!(out, "<script type=\"module\">{SCRIPT}</script>\n</html>")?)
}

/// Without a `<`, no text can end the element or open a comment.
fn write_data(id: &str, mut value: Value, out: &mut impl Write) -> Result<()> {
    data::tidy(&mut value);
    let json = value.to_string().replace('<', "\\u003c");
    Ok(writeln!(out, r#"<script type="application/json" id="{id}">{json}</script>"#)?)
}

/// A browser turns CRLF into LF before it hashes, and a checkout on Windows may have CRLF.
fn source_hash(source: &str) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(source.replace("\r\n", "\n"))))
}
