use serde_json::Value;

use crate::support::{Folder, Span, agent_run, lines, request};

fn data(page: &str, id: &str) -> Value {
    let (_, rest) = page.split_once(&format!("id=\"{id}\">")).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// The first run's first payload, and its folder.
fn payload(page: &str) -> (String, Value) {
    let run = data(page, "run-0");
    (run["spans"][1]["payloads"][0]["file"].as_str().unwrap().to_owned(), run["folders"][0].clone())
}

#[test]
fn the_page_links_to_payloads_and_holds_none() {
    let folder = Folder::default();
    folder.write("a", lines(agent_run(1)));
    let written = folder.run("report a --out site/page.html --store site/store --format json").exits(0).json();
    assert_eq!((written["runs"].as_u64(), written["cost_usd"].as_f64()), (Some(1), Some(0.0035)));
    let page = folder.read("site/page.html");
    let (file, links) = payload(&page);
    let prompt = folder.read(&format!("site/{}{file}", links["href"].as_str().unwrap()));
    assert!(prompt.len() == 2000 && !page.contains(&prompt[..100]));

    assert_eq!(folder.run("report a --out - --store site/store").exits(0).stdout.matches("</html>").count(), 1);
    folder.run("report a --out site/page.html --store site/store").exits(0);
    assert_eq!(folder.read("site/page.html"), page, "the same input gives the same page");
}

#[test]
fn links_follow_base_url_and_retention() {
    let folder = Folder::default();
    folder.write("a", lines(agent_run(1))).write("r.yaml", "payloads: {base_url: 'https://example.com/x'}");
    let (_, links) = payload(&folder.run("report a -r r.yaml --out -").exits(0).stdout);
    assert!(links["href"].as_str().unwrap().starts_with("https://example.com/x/payloads/2026-03/"));
    assert_eq!(links["deleted"], false);

    folder.write("r.yaml", "payloads: {keep_percent: 0}");
    assert_eq!(payload(&folder.run("report a -r r.yaml --out -").exits(0).stdout).1["deleted"], true);
}

#[test]
fn spans_that_were_processed_earlier_give_the_same_runs_and_links() {
    let folder = Folder::default();
    let no_root = Span::model_call(2, 2).during(7, 8);
    folder.write("a", lines(agent_run(1).into_iter().chain([no_root]))).run("replay a --out folded").exits(0);
    let [fresh, folded] = ["a", "folded"].map(|file| folder.run(&format!("report {file} --out -")).exits(0).stdout);
    assert_eq!(data(&folded, "overview-data")["runs"], data(&fresh, "overview-data")["runs"]);
    assert_eq!(payload(&folded), payload(&fresh));
}

#[test]
fn a_failure_leaves_the_earlier_page_and_the_input() {
    let folder = Folder::default();
    let traces = lines(agent_run(1));
    folder.write("a", &traces).write("cut", &traces[..traces.len() - 9]).write("page.html", "earlier");
    folder.run("report cut --out page.html").exits(2).says("cut");
    folder.pipe("report --out page.html", request([Span::new(1, 1, "GET /")])).exits(2).says("no agent runs");
    folder.run("report a --out a").exits(2).says("it is also an input");
    assert_eq!([folder.read("page.html"), folder.read("a")], ["earlier".to_owned(), traces]);
}
