//! One module for each subcommand, with its `Args` and its `run`. An error from `run` is exit code 2.

pub mod check;
pub mod completions;
pub mod diff;
pub mod init;
pub mod listen;
pub mod plugin;
pub mod replay;
pub mod report;
pub mod restore;
pub mod show;
pub mod test;
