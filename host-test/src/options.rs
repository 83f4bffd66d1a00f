//! Options that several subcommands share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::plugin::{Caps, Plugin};
use crate::replay::Timing;
use crate::rules_file::RulesFile;

#[derive(clap::Args, Clone, Debug)]
pub struct PluginOptions {
    /// A build of the plugin to use in place of the built-in one
    #[arg(long, value_name = "FILE.wasm", help_heading = "Plugin")]
    pub plugin: Option<PathBuf>,

    /// The most memory that the plugin may use, in MiB
    #[arg(long, value_name = "MIB", help_heading = "Plugin", default_value_t = Caps::default().memory_mib,
          value_parser = clap::value_parser!(u32).range(1..=4096))]
    plugin_memory: u32,

    /// The longest that one call of the plugin may take
    #[arg(long, value_name = "TIME", help_heading = "Plugin", default_value_t = Caps::default().call_time.into())]
    plugin_timeout: humantime::Duration,
}

impl PluginOptions {
    pub fn caps(&self) -> Caps {
        Caps { memory_mib: self.plugin_memory, call_time: Duration::from(self.plugin_timeout) }
    }

    pub fn load(&self) -> Result<Plugin> {
        Ok(self.plugin.as_deref().map_or_else(Plugin::built_in, Plugin::load)?.with_caps(self.caps()))
    }
}

#[derive(clap::Args, Clone, Debug)]
pub struct RulesOption {
    /// The rules; without it, the defaults
    #[arg(long, short, value_name = "FILE.yaml")]
    pub rules: Option<PathBuf>,
}

impl RulesOption {
    pub fn load(&self) -> Result<Option<RulesFile>> {
        self.rules.as_deref().map(RulesFile::load).transpose()
    }
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct FormatOption {
    /// How to report
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    #[value(alias = "text")]
    Table,
    Json,
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct TimedOption {
    /// Drive the plugin's clock from the spans, to show what settle, idle and grace would do
    #[arg(long)]
    timed: bool,
}

impl TimedOption {
    pub fn timing(self) -> Timing {
        if self.timed { Timing::Timed } else { Timing::Untimed }
    }
}
