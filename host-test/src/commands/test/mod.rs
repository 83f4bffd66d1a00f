//! `runfold test`

mod check;
mod expect;
mod file;
mod inline;
mod observe;
mod results;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;

use self::file::TestFile;
pub use self::results::Results;
use self::results::Verdict;
use crate::options::{Format, FormatOption, PluginOptions};
use crate::output::{self, OutputFile};
use crate::plugin::Plugin;
use crate::rules_file::RulesFile;

const EXAMPLES: &str = "\
Examples:
  runfold test                                  Every *.test.yaml under this folder
  runfold test tests/ --junit results.xml       For CI
  runfold test tests/ --rules proposed.yaml     The same tests, on other rules

A test file:
  rules: rules.yaml
  tests:
    - name: a recorded refund is flagged
      trace: traces/refund.jsonl
      expect: {outcome: completed, anomalies: [refund], cost_usd: {max: 0.01}}
    - name: a failed tool is an anomaly
      spans:
        - name: agent.run
          children:
            - {name: llm.call, attributes: {model: gpt-4o, tokens.in: 1000, tokens.out: 100}}
            - {name: tool.call, attributes: {tool.name: search}, error: timed out}
      expect: {turns: 1, tool_sequence: [search], anomalies: [tool_error]}

Exit codes: 0 when all pass; 1 when one fails, expects nothing, or a PATH has none; 2 for bad input.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Test files, or folders to find them in
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,

    /// Rules to use in place of those that the tests name
    #[arg(long, short, value_name = "FILE.yaml")]
    rules: Option<PathBuf>,

    /// Also write the results as JUnit XML; - for standard output
    #[arg(long, value_name = "FILE.xml")]
    junit: Option<PathBuf>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    plugin: PluginOptions,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let found: Vec<_> = args.paths.iter().map(|path| file::find(path)).collect::<Result<_>>()?;
    let rules = args.rules.as_deref().map(RulesFile::load).transpose()?;
    let plugin = args.plugin.load()?;

    let mut runner = Runner::new(&plugin, rules.as_ref());
    for (path, files) in args.paths.iter().zip(&found) {
        if files.is_empty() {
            let verdict = Verdict::because("no tests found: a test file's name ends in .test.yaml");
            runner.results.add(path, None, Instant::now(), Ok(verdict));
        }
        files.iter().for_each(|file| runner.run_file(file));
    }
    let Runner { results, mut read, .. } = runner;

    if let Some(path) = &args.junit {
        read.extend(args.plugin.plugin.iter().chain(rules.iter().flat_map(RulesFile::files)).cloned());
        let mut file = OutputFile::create(path, &read)?;
        file.write_all(results.junit()?.as_bytes())?;
        file.finish()?;
    }
    output::print_beside(args.junit.as_deref(), |out| match args.format.format {
        Format::Table => results.write_text(out),
        Format::Json => output::write_json(out, &results),
    })?;
    Ok(results.exit_code())
}

/// Runs test files. A bad file or test is reported, and the rest still run.
pub struct Runner<'a> {
    plugin: &'a Plugin,
    /// In place of the tests' own.
    rules: Option<&'a RulesFile>,
    pub results: Results,
    /// Every file that was an input.
    read: Vec<PathBuf>,
}

impl<'a> Runner<'a> {
    pub fn new(plugin: &'a Plugin, rules: Option<&'a RulesFile>) -> Self {
        Self { plugin, rules, results: Results::default(), read: Vec::new() }
    }

    pub fn run_file(&mut self, path: &Path) {
        let started = Instant::now();
        self.read.push(path.to_owned());
        let file = match TestFile::load(path) {
            Ok(file) => file,
            Err(error) => return self.results.add(path, None, started, Err(error)),
        };
        if file.names.is_empty() {
            self.results.add(path, None, started, Ok(Verdict::because("no tests found: list them under `tests`")));
        }
        for (index, name) in file.names.iter().enumerate() {
            let started = Instant::now();
            let verdict = self.run_test(&file, index);
            self.results.add(path, Some(name), started, verdict);
        }
    }

    fn run_test(&mut self, file: &TestFile, index: usize) -> Result<Verdict> {
        let test = file.test(index)?;
        let own_rules = if self.rules.is_none() { file.rules(index)? } else { None };
        self.read.extend(own_rules.iter().flat_map(RulesFile::files).chain(test.input.files()).cloned());
        if test.expect.is_empty() {
            return Ok(Verdict::because(
                "it expects nothing: add a value under `expect`, such as `outcome: completed`",
            ));
        }
        let rules = self.rules.or(own_rules.as_ref());
        let observed = observe::run(self.plugin, rules, test.input, test.setting, &test.expect)?;
        Ok(Verdict::of(test.expect.mismatches(&observed)))
    }
}
