//! `runfold show`

mod draw;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::input::Inputs;
use crate::options::{Format, FormatOption, PluginOptions, RulesOption, TimedOption};
use crate::output;
use crate::record::Record;
use crate::replay::Replay;
use crate::store::Store;
use crate::view::{Row, View};

const CANDIDATES_SHOWN: usize = 5;

const EXAMPLES: &str = "\
Examples:
  runfold show trace.jsonl                           Every run in a file
  runfold show traces/ 6513270e --rules rules.yaml   One run, by the start of its trace id
  runfold show trace.jsonl --format json | jq '.runs[].why'

Nothing is stored.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A trace file or a folder of them; - for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    file: PathBuf,

    /// A trace id, or the start of one; without it, every run
    #[arg(value_name = "TRACE", value_parser = trace_prefix)]
    trace: Option<String>,

    #[command(flatten)]
    rules: RulesOption,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    timed: TimedOption,

    #[command(flatten)]
    plugin: PluginOptions,
}

#[derive(Serialize)]
struct Shown<'a> {
    runs: Vec<Drawn<'a>>,
}

#[derive(Serialize)]
struct Drawn<'a> {
    #[serde(flatten)]
    record: &'a Record,
    spans: Vec<Row<'a>>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let inputs = Inputs::open(std::slice::from_ref(&args.file))?;
    let rules = args.rules.load()?;
    let mut replay = Replay::start(&args.plugin.load()?, rules.as_ref(), Store::discarding(), args.timed.timing())?;
    let view = View::replay(&mut replay, inputs, args.trace.as_deref().unwrap_or_default())?;
    match &args.trace {
        Some(prefix) => require_one_trace(&view.records, prefix)?,
        None => ensure!(!view.records.is_empty(), "found no agent runs"),
    }

    let runs = view.records.iter().map(|record| Drawn { record, spans: view.rows(record) });
    output::print(|out| match args.format.format {
        Format::Json => output::write_json(out, &Shown { runs: runs.collect() }),
        Format::Table => runs.enumerate().try_for_each(|(index, run)| {
            write!(out, "{}", if index == 0 { "" } else { "\n\n" })?;
            draw::run(run.record, &run.spans, out)
        }),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Some backends show trace ids with dashes, or in capitals.
fn trace_prefix(typed: &str) -> Result<String> {
    let digits = typed.trim().replace('-', "").to_ascii_lowercase();
    ensure!(
        (1..=32).contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_hexdigit()),
        "a trace id is up to 32 hex digits. To read several files, name their folder"
    );
    Ok(digits)
}

fn require_one_trace(records: &[Record], prefix: &str) -> Result<()> {
    let ids: BTreeSet<_> = records.iter().map(|record| &*record.trace_id).collect();
    match ids.len() {
        0 => bail!("no run has a trace id that starts with {prefix}; `runfold replay` lists the runs"),
        1 => Ok(()),
        many => {
            let some: Vec<_> = ids.into_iter().take(CANDIDATES_SHOWN).collect();
            bail!("{many} runs have a trace id that starts with {prefix}, such as:\n  {}", some.join("\n  "))
        }
    }
}
