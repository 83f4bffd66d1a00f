use std::process::ExitCode;

fn main() -> ExitCode {
    runfold::cli::main()
}
