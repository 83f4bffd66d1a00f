//! `runfold report`

mod data;
mod html;
mod links;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde::Serialize;

use self::links::Links;
use super::replay::DEFAULT_STORE;
use crate::cli::warn;
use crate::input::Inputs;
use crate::interrupt;
use crate::options::{Format, FormatOption, PluginOptions, RulesOption, TimedOption};
use crate::output::{self, OutputFile};
use crate::replay::Replay;
use crate::store::{Location, Store};
use crate::text::{self, count, number};
use crate::view::View;

const EXAMPLES: &str = "\
Examples:
  runfold report traces/ --rules rules.yaml --out report.html
  runfold report traces/ --out site/index.html --store site/payloads    A folder to publish as a whole
  runfold report collector-output.jsonl --out report.html               Spans that were processed earlier

The page holds names, times, totals and error messages. It links to payloads, and holds none.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Trace files or folders of them; - for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,

    /// The page to write; - for standard output
    #[arg(long, short, value_name = "FILE.html", default_value = "runfold-report.html")]
    out: PathBuf,

    #[command(flatten)]
    rules: RulesOption,

    /// Where payloads go, for the page to link to: a folder, or an s3://, gs:// or azblob:// URL
    #[arg(long, value_name = "DIR|URL", default_value = DEFAULT_STORE)]
    store: PathBuf,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    timed: TimedOption,

    #[command(flatten)]
    plugin: PluginOptions,
}

#[derive(Serialize)]
struct Written {
    page: String,
    runs: u64,
    anomalous_runs: u64,
    cost_usd: f64,
    runs_with_incomplete_cost: u64,
    store: String,
    store_errors: u64,
}

pub fn run(args: Args) -> Result<ExitCode> {
    interrupt::exit_on_signal();
    let location = Location::parse(&args.store)?;
    let inputs = Inputs::open(&args.files)?;
    let rules = args.rules.load()?;
    let plugin = args.plugin.load()?;
    let rules_files = rules.iter().flat_map(|rules| rules.files());
    let read: Vec<_> = inputs.files().iter().chain(rules_files).chain(&args.plugin.plugin).cloned().collect();

    // The store comes first, so that its folders may be the page's too.
    let store = Store::create(&location)?;
    let mut page = OutputFile::create(&args.out, &read)?;
    let mut replay = Replay::start(&plugin, rules.as_ref(), store, args.timed.timing())?;
    let view = View::replay(&mut replay, inputs, "")?;
    ensure!(!view.records.is_empty(), "found no agent runs");
    let sources: Vec<_> = args.files.iter().map(|path| source_name(path)).collect();
    html::write(&view, &sources, &Links::new(&args.out), &mut page)?;
    page.finish()?;

    let store = replay.session().store();
    let runs = || view.records.iter().map(|record| &record.run);
    let written = Written {
        page: args.out.display().to_string(),
        runs: runs().count() as u64,
        anomalous_runs: runs().filter(|run| !run.anomalies.is_empty()).count() as u64,
        cost_usd: runs().map(|run| run.cost_usd).sum(),
        runs_with_incomplete_cost: runs().filter(|run| !run.cost_complete).count() as u64,
        store: store.url().to_owned(),
        store_errors: store.failures().count,
    };
    output::print_beside(Some(&args.out), |out| match args.format.format {
        Format::Table => {
            let (page, runs, anomalous) = (&written.page, count(written.runs, "run"), number(written.anomalous_runs));
            let line = format!("Wrote {page}: {runs}, {anomalous} anomalous. The store is {location}");
            Ok(writeln!(out, "{}", text::safe(&line))?)
        }
        Format::Json => output::write_json(out, &written),
    })?;
    if let Some(cause) = &store.failures().latest {
        let times = count(written.store_errors, "time");
        warn(format_args!("the store failed {times}, so some payloads have no link. The last failure: {cause}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// A page is passed around, so it does not say where on this machine its input was.
fn source_name(path: &Path) -> String {
    match path.file_name() {
        Some(name) if name == "-" => "standard input".to_owned(),
        name => name.unwrap_or(path.as_os_str()).to_string_lossy().into_owned(),
    }
}
