//! `runfold check`, and rules files as users save them.

mod files;
mod messages;

use crate::support::{Folder, Ran};

fn check(rules: impl AsRef<[u8]>) -> Ran {
    Folder::default().write("rules.yaml", rules).run("check rules.yaml")
}
