//! The command line: its subcommands, and how an error becomes a message and an exit code.

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::{check, completions, diff, init, listen, plugin, replay, report, restore, show, test};
use crate::output;
use crate::text::{self, Diagnostic};

const BAD_INPUT: u8 = 2;
/// What a shell reports for a program that SIGPIPE ended.
const READER_LEFT: u8 = 141;

const EXAMPLES: &str = "\
Examples:
  runfold replay traces.jsonl                       List the runs in a file
  runfold init                                      Start a rules file and a test
  runfold diff --old a.yaml --new b.yaml traces/    See what a change of rules would do
  runfold listen --record fixture.jsonl             Watch an agent on this machine

Exit codes: 0 fine, 1 a test failed or a difference was found, 2 bad input.";

/// Folds AI agent traces: payloads to an object store, totals on the root span, tags on anomalies.
#[derive(Parser)]
#[command(name = "runfold", version, after_help = EXAMPLES, max_term_width = 120)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run recorded traces through the plugin, and list the runs
    Replay(replay::Args),
    /// Draw a run as a tree, with the cost of each call and the rule behind each decision
    Show(show::Args),
    /// Write one self-contained web page about the runs
    Report(report::Args),
    /// Put stored payloads back into spans
    Restore(restore::Args),
    /// Take OTLP on this machine, and show each run as it ends
    Listen(listen::Args),
    /// Write commented rules and one passing test
    Init(init::Args),
    /// Find the faults in a rules file
    Check(check::Args),
    /// Run tests of rules
    Test(test::Args),
    /// Compare two rules files or two plugin builds on the same traces
    Diff(diff::Args),
    /// Write out the built-in plugin, for a Collector to load
    Plugin(plugin::Args),
    /// Print completions for a shell
    Completions(completions::Args),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Replay(args) => replay::run(args),
        Command::Show(args) => show::run(args),
        Command::Report(args) => report::run(args),
        Command::Restore(args) => restore::run(args),
        Command::Listen(args) => listen::run(args),
        Command::Init(args) => init::run(args),
        Command::Check(args) => check::run(args),
        Command::Test(args) => test::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Plugin(args) => plugin::run(args),
        Command::Completions(args) => completions::run(args),
    };
    result.unwrap_or_else(|error| {
        if output::is_broken_pipe(&error) {
            return ExitCode::from(READER_LEFT);
        }
        print_error(&error);
        ExitCode::from(BAD_INPUT)
    })
}

pub fn print_error(error: &anyhow::Error) {
    match error.downcast_ref::<Diagnostic>() {
        Some(diagnostic) => note(diagnostic),
        None => note(format_args!("error: {}", text::safe_lines(&format!("{error:#}")))),
    }
}

pub fn warn(message: impl std::fmt::Display) {
    note(format_args!("warning: {}", text::safe(&message.to_string())));
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
pub fn note(message: impl std::fmt::Display) {
    let _ = writeln!(anstream::stderr(), "{message}");
}
