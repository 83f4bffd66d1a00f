//! `runfold plugin`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::output::OutputFile;
use crate::plugin;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  runfold plugin --out runfold.wasm")]
pub struct Args {
    /// Where to write the WebAssembly component; - for standard output
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut file = OutputFile::create(&args.out, &[])?;
    file.write_all(plugin::BUILT_IN)?;
    file.finish()?;
    Ok(ExitCode::SUCCESS)
}
