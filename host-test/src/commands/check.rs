//! `runfold check`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use crate::options::{Format, FormatOption, PluginOptions};
use crate::output;
use crate::plugin::Plugin;
use crate::rules_file::{Finding, RulesFile};
use crate::text::{self, Diagnostic};

const EXAMPLES: &str = "\
Examples:
  runfold check rules.yaml
  runfold check rules/*.yaml --plugin next.wasm --format json

Faults go to standard error, and the exit code is then 2.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Rules files, in YAML or JSON
    #[arg(required = true, value_name = "RULES")]
    rules: Vec<PathBuf>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    plugin: PluginOptions,
}

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    files: &'a [Checked],
}

#[derive(Serialize)]
struct Checked {
    file: String,
    ok: bool,
    rules_version: Option<String>,
    rules_hash: Option<String>,
    prices_version: Option<String>,
    problems: Vec<Finding>,
    #[serde(skip)]
    explanation: String,
}

impl Checked {
    fn write_if_sound(&self, out: &mut dyn Write) -> Result<()> {
        let Self { file, rules_version: Some(version), rules_hash: Some(hash), .. } = self else { return Ok(()) };
        Ok(writeln!(out, "{}", text::safe(&format!("{file}: ok, version {version}, hash {hash}")))?)
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let plugin = args.plugin.load()?;
    let files = args.rules.iter().map(|path| check(path, &plugin)).collect::<Result<Vec<_>>>()?;
    let faults: Vec<_> = files.iter().filter(|file| !file.ok).map(|file| file.explanation.as_str()).collect();

    output::print(|out| match args.format.format {
        Format::Json => output::write_json(out, &Report { ok: faults.is_empty(), files: &files }),
        Format::Table => files.iter().try_for_each(|checked| checked.write_if_sound(out)),
    })?;
    if faults.is_empty() { Ok(ExitCode::SUCCESS) } else { Err(Diagnostic(faults.join("\n\n")).into()) }
}

fn check(path: &Path, plugin: &Plugin) -> Result<Checked> {
    let (info, explanation, problems) = match RulesFile::read(path) {
        Err(finding) => (None, finding.to_string(), vec![finding]),
        Ok(rules) => match plugin.check(rules.json())? {
            Ok(info) => (Some(info), String::new(), Vec::new()),
            Err(problems) => (None, rules.explain(&problems), rules.findings(&problems)),
        },
    };
    Ok(Checked {
        file: path.display().to_string(),
        ok: info.is_some(),
        rules_version: info.as_ref().map(|info| info.version.clone()),
        rules_hash: info.as_ref().map(|info| info.hash.clone()),
        prices_version: info.map(|info| info.prices_version),
        problems,
        explanation,
    })
}
