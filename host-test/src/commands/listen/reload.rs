//! Rules that follow their file. Polling sees an editor's rename and a swapped link as well as a plain write.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

use crate::options::RulesOption;
use crate::plugin::RulesInfo;
use crate::rules_file::RulesFile;
use crate::session::Session;

/// When each file was changed, and its length; `None` for one that is missing.
type Versions = Vec<Option<(SystemTime, u64)>>;

pub struct WatchedRules {
    option: RulesOption,
    in_force: Option<RulesFile>,
    /// Those of the latest save that could be read, even if the plugin refused it.
    files: Vec<PathBuf>,
    tried: Versions,
    last_seen: Versions,
}

impl WatchedRules {
    pub fn load(option: RulesOption) -> Result<Self> {
        let in_force = option.load()?;
        let files = in_force.iter().flat_map(|rules| rules.files()).cloned().collect::<Vec<_>>();
        Ok(Self { option, in_force, tried: versions(&files), last_seen: versions(&files), files })
    }

    pub fn in_force(&self) -> Option<&RulesFile> {
        self.in_force.as_ref()
    }

    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Each save is tried once, when it has looked the same twice. A file that is being written is empty at first,
    /// and empty rules are valid.
    pub fn reload_if_saved(&mut self, session: &mut Session) -> Result<Option<RulesInfo>> {
        let seen = versions(&self.files);
        let is_steady = std::mem::replace(&mut self.last_seen, seen.clone()) == seen;
        if !is_steady || seen == self.tried {
            return Ok(None);
        }
        self.tried = seen;
        let Some(rules) = self.option.load()? else { return Ok(None) };
        if rules.files() != self.files {
            self.files = rules.files().to_vec();
            self.tried = versions(&self.files);
        }
        let info = session.configure(Some(&rules))?;
        self.in_force = Some(rules);
        Ok(Some(info))
    }
}

fn versions(files: &[PathBuf]) -> Versions {
    let version = |path| fs::metadata(path).and_then(|file| Ok((file.modified()?, file.len()))).ok();
    files.iter().map(version).collect()
}
