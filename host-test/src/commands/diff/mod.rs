//! `runfold diff`

mod changes;
mod fingerprint;
mod render;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use self::changes::Comparison;
use self::fingerprint::Fingerprint;
use crate::cli::note;
use crate::input::Inputs;
use crate::options::{Format, FormatOption, PluginOptions, RulesOption, TimedOption};
use crate::output;
use crate::plugin::Plugin;
use crate::replay::{self, Replay, Timing};
use crate::rules_file::RulesFile;
use crate::runs::Runs;
use crate::session::{Hashing, Session};
use crate::store::Store;

/// The same on both sides, so that a difference comes from the rules or the plugin alone.
const SEED: u64 = 0;

const EXAMPLES: &str = "\
Examples:
  runfold diff --old rules.yaml --new proposed.yaml traces/
  runfold diff --old 0.1/runfold.wasm --new 0.2/runfold.wasm --rules rules.yaml traces/
  runfold diff --old a.yaml --old a.wasm --new b.yaml --new b.wasm traces/

What a side does not name comes from --rules and --plugin, or else is the default. Nothing is stored.
Exit codes: 0 when nothing but version stamps differ, 1 when something does, 2 for bad input.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Trace files or folders of them; - for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,

    /// The rules file or plugin build in use; twice for both
    #[arg(long, value_name = "RULES|PLUGIN")]
    old: Vec<PathBuf>,

    /// The rules file or plugin build to try; twice for both
    #[arg(long, value_name = "RULES|PLUGIN", required = true)]
    new: Vec<PathBuf>,

    #[command(flatten)]
    rules: RulesOption,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    timed: TimedOption,

    #[command(flatten)]
    plugin: PluginOptions,
}

struct Side {
    replay: Replay,
    results: (Runs, Fingerprint),
    rules: serde_json::Value,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let inputs = Inputs::open(&args.files)?;
    let mut shared_plugin = None;
    let mut old = Side::start(&args.old, &args, &mut shared_plugin).context("--old")?;
    let mut new = Side::start(&args.new, &args, &mut shared_plugin).context("--new")?;
    replay::for_each_request(inputs, |request| {
        old.replay.feed(request.clone(), &mut old.results).context("--old")?;
        new.replay.feed(request, &mut new.results).context("--new")
    })?;
    old.replay.finish(&mut old.results).context("--old")?;
    new.replay.finish(&mut new.results).context("--new")?;

    let comparison = Comparison::new(&mut old, &mut new)?;
    ensure!(
        comparison.differs || comparison.old.runs > 0,
        "found no agent runs to compare. Spans that runfold has already processed count for nothing"
    );
    output::print(|out| match args.format.format {
        Format::Table => render::write_text(&comparison, out),
        Format::Json => output::write_json(out, &comparison),
    })?;
    let is_changed = |key: &str| old.rules.pointer(key) != new.rules.pointer(key);
    if args.timed.timing() == Timing::Untimed
        && ["/runs/settle", "/runs/idle", "/runs/grace"].into_iter().any(is_changed)
    {
        note("settle, idle and grace make a difference only with --timed");
    }
    if is_changed("/payloads/on_store_error") {
        note("the store never fails here; try on_store_error in a test with `store: down`");
    }
    Ok(ExitCode::from(u8::from(comparison.differs)))
}

impl Side {
    fn start(files: &[PathBuf], args: &Args, shared_plugin: &mut Option<Plugin>) -> Result<Self> {
        let (plugins, rules): (Vec<_>, Vec<_>) = files.iter().partition(|path| is_plugin(path));
        ensure!(plugins.len() <= 1 && rules.len() <= 1, "a side takes at most one rules file and one plugin");
        let rules = rules.first().map_or_else(|| args.rules.load(), |path| RulesFile::load(path).map(Some))?;
        let plugin = match (plugins.first(), shared_plugin) {
            (Some(path), _) => Plugin::load(path)?.with_caps(args.plugin.caps()),
            (None, Some(plugin)) => plugin.clone(),
            (None, unloaded) => unloaded.insert(args.plugin.load()?).clone(),
        };
        let session = Session::start(&plugin, Store::discarding(), SEED, Hashing::Host)?;
        let replay = Replay::over(session, rules.as_ref(), args.timed.timing())?;
        let rules = serde_json::from_str(rules.as_ref().map_or("{}", RulesFile::json))?;
        Ok(Self { replay, results: Default::default(), rules })
    }
}

/// A pipe, such as `<(git show main:rules.yaml)`, can be read only once, so it is taken for rules.
fn is_plugin(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.extension().is_some_and(|extension| extension == "wasm")
        || path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && &magic == b"\0asm"
}
