//! `runfold init`

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::test::{Results, Runner};
use crate::cli::warn;
use crate::options::{Format, FormatOption, PluginOptions};
use crate::{output, text};

const RULES: (&str, &str) = ("rules.yaml", include_str!("rules.yaml"));
const TEST: (&str, &str) = ("rules.test.yaml", include_str!("rules.test.yaml"));
const SCHEMA: (&str, &str) = ("rules.schema.json", include_str!("../../../../plugin/core/rules.schema.json"));

const EXAMPLES: &str = "\
Examples:
  runfold init                                 Write rules.yaml, rules.test.yaml and rules.schema.json here
  runfold init observability/agents            The same, in that folder
  runfold init --schema > rules.schema.json    Renew the schema after an upgrade

It never overwrites a file.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write; it is made if need be
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,

    /// Only print the JSON Schema of the rules
    #[arg(long, conflicts_with = "folder")]
    schema: bool,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    plugin: PluginOptions,
}

#[derive(Serialize)]
struct Started {
    written: Vec<String>,
    #[serde(flatten)]
    results: Results,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.schema {
        output::print(|out| Ok(out.write_all(SCHEMA.1.as_bytes())?))?;
        return Ok(ExitCode::SUCCESS);
    }
    let folder = args.folder.strip_prefix(".").unwrap_or(&args.folder);
    // A link counts, even one to nothing.
    let exists = |name: &str| folder.join(name).symlink_metadata().is_ok();
    if let Some(name) = [RULES.0, TEST.0].into_iter().find(|name| exists(name)) {
        bail!("{} is there already, so nothing was written; name another folder", folder.join(name).display());
    }
    let plugin = args.plugin.load()?;

    fs::create_dir_all(&args.folder).with_context(|| format!("cannot make the folder {}", args.folder.display()))?;
    let mut written = vec![create(folder, RULES)?, create(folder, TEST)?];
    if exists(SCHEMA.0) {
        warn(format_args!("{} is there already, and was left as it is", folder.join(SCHEMA.0).display()));
    } else {
        written.push(create(folder, SCHEMA)?);
    }
    let mut runner = Runner::new(&plugin, None);
    runner.run_file(&folder.join(TEST.0));

    let started = Started { written, results: runner.results };
    output::print(|out| match args.format.format {
        Format::Table => started.write_text(out),
        Format::Json => output::write_json(out, &started),
    })?;
    Ok(started.results.exit_code())
}

fn create(folder: &Path, (name, content): (&str, &str)) -> Result<String> {
    let path = folder.join(name);
    let written = File::create_new(&path).and_then(|mut file| file.write_all(content.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path.display().to_string())
}

impl Started {
    fn write_text(&self, out: &mut dyn Write) -> Result<()> {
        writeln!(out, "Wrote {}\n", text::safe(&self.written.join(", ")))?;
        self.results.write_text(out)?;
        let rules = text::safe(&self.written[0]);
        Ok(writeln!(
            out,
            "\nEdit the rules and run `runfold test`, or try them: runfold replay TRACES --rules {rules}"
        )?)
    }
}
