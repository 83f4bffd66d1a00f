//! `runfold replay`

mod summary;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use self::summary::{Summary, Traffic};
use crate::input::Inputs;
use crate::interrupt;
use crate::options::{Format, FormatOption, PluginOptions, RulesOption, TimedOption};
use crate::output::{self, OutputFile, TraceWriter};
use crate::replay::{self, Replay};
use crate::runs::Runs;
use crate::session::Sink;
use crate::store::{Location, Store};

pub const DEFAULT_STORE: &str = "runfold-store";

const EXAMPLES: &str = "\
Examples:
  runfold replay traces.jsonl
  runfold replay traces/ --rules rules.yaml --store s3://traces/agents --out folded.jsonl
  runfold replay --timed --format json traces.jsonl | jq '.runs[].run.cost_usd'
  cat traces.jsonl | runfold replay - --out - > folded.jsonl";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Trace files or folders of them; - for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    rules: RulesOption,

    /// Where payloads go: a folder, or an s3://, gs:// or azblob:// URL [default: runfold-store]
    #[arg(long, value_name = "DIR|URL")]
    store: Option<PathBuf>,

    /// Write the folded spans: OTLP JSON Lines, or protobuf for .binpb; - for standard output
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    timed: TimedOption,

    #[command(flatten)]
    plugin: PluginOptions,
}

pub fn run(args: Args) -> Result<ExitCode> {
    interrupt::exit_on_signal();
    let location = Location::parse(args.store.as_deref().unwrap_or(Path::new(DEFAULT_STORE)))?;
    let new_folder = match &location {
        Location::Folder(path) if !path.exists() => Some(path),
        _ => None,
    };
    // Removing fails, as it should, once the folder holds anything.
    replay_into(&location, &args).inspect_err(|_| drop(new_folder.map(fs::remove_dir)))?;
    Ok(ExitCode::SUCCESS)
}

fn replay_into(location: &Location, args: &Args) -> Result<()> {
    let inputs = Inputs::open(&args.files)?;
    let rules = args.rules.load()?;
    let plugin = args.plugin.load()?;

    let rules_files = rules.iter().flat_map(|rules| rules.files());
    let read: Vec<_> = inputs.files().iter().chain(rules_files).chain(&args.plugin.plugin).cloned().collect();
    let open = |path| TraceWriter::open(path, |path| OutputFile::create(path, &read));
    let mut results = Results { writer: args.out.as_deref().map(open).transpose()?, ..Results::default() };

    let mut replay = Replay::start(&plugin, rules.as_ref(), Store::create(location)?, args.timed.timing())?;
    let mut traffic_in = Traffic::default();
    let mut already_processed = 0;
    replay::for_each_request(inputs, |request| {
        already_processed += summary::count_processed(&request)?;
        traffic_in.add(&request)?;
        replay.feed(request, &mut results)
    })?;
    replay.finish(&mut results)?;

    let summary = Summary::new(&results.runs, traffic_in, results.traffic, already_processed, &mut replay)?;
    if let Some(writer) = results.writer {
        writer.into_inner().finish()?;
    }
    output::print_beside(args.out.as_deref(), |out| match args.format.format {
        Format::Table => summary.write_text(&results.runs, location, out),
        Format::Json => summary.write_json(&results.runs, out),
    })?;
    summary.warn();
    Ok(())
}

#[derive(Default)]
struct Results {
    writer: Option<TraceWriter<OutputFile>>,
    traffic: Traffic,
    runs: Runs,
}

impl Sink for Results {
    fn batch(&mut self, batch: &[u8]) -> Result<()> {
        self.traffic.add(batch)?;
        self.writer.as_mut().map_or(Ok(()), |writer| writer.write(batch))
    }

    fn record(&mut self, json: &str) -> Result<()> {
        self.runs.record(json)
    }
}
