//! An object store in memory, which several hosts may share and which can be down.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use runfold_core::{Action, Job, JobResult};

pub const STORE_URL: &str = "s3://traces";

/// Clones share the objects.
#[derive(Clone, Default)]
pub struct Store {
    objects: Rc<RefCell<BTreeMap<String, Vec<u8>>>>,
    is_down: Rc<Cell<bool>>,
}

impl Store {
    pub fn set_down(&self, is_down: bool) {
        self.is_down.set(is_down);
    }

    /// Says whether it worked.
    pub fn put(&self, key: &str, body: &[u8]) -> bool {
        if !self.is_down.get() {
            self.objects.borrow_mut().insert(key.into(), body.into());
        }
        !self.is_down.get()
    }

    /// Takes a key or a reference.
    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        self.objects.borrow().get(key.trim_start_matches(STORE_URL).trim_start_matches('/')).cloned()
    }

    pub fn keys(&self, prefix: &str) -> Vec<String> {
        self.objects.borrow().keys().filter(|key| key.starts_with(prefix)).cloned().collect()
    }

    pub fn run(&self, job: &Job) -> JobResult {
        match job.action {
            _ if self.is_down.get() => return JobResult::Failed,
            Action::Put => _ = self.put(&job.key, &job.body),
            Action::LookUp if self.get(&job.key).is_none() => return JobResult::Absent,
            Action::LookUp => {}
            Action::DeleteFolder => self.objects.borrow_mut().retain(|key, _| !key.starts_with(&job.key)),
        }
        JobResult::Done
    }
}
