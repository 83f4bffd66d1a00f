//! Placeholder for `rules_file/`.

use std::path::{Path, PathBuf};

pub struct RulesFile;

impl RulesFile {
    pub fn load(_path: &Path) -> anyhow::Result<Self> {
        anyhow::bail!("reading rules is not written yet")
    }

    pub fn json(&self) -> &str {
        "{}"
    }

    pub fn files(&self) -> &[PathBuf] {
        &[]
    }

    pub fn explain(&self, _problems: &[crate::plugin::Problem]) -> String {
        String::new()
    }
}
