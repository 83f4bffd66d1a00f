//! `runfold completions`

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use crate::cli::Cli;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  source <(runfold completions bash)
  runfold completions zsh > ~/.zfunc/_runfold
  runfold completions fish > ~/.config/fish/completions/runfold.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell to write for
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "runfold", &mut script);
    output::print(|out| Ok(out.write_all(&script)?))?;
    Ok(ExitCode::SUCCESS)
}
