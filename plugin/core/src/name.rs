//! Short names that many spans repeat, held once.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

use foldhash::HashSet;
use serde::{Deserialize, Deserializer, Serialize};

/// A model, provider, tool, agent or tenant name, cut to [`Name::MAX_BYTES`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Name(Rc<str>);

#[derive(Default)]
struct Pool {
    names: HashSet<Rc<str>>,
    sweep_at: usize,
}

thread_local! {
    static POOL: RefCell<Pool> = RefCell::default();
}

impl Name {
    /// Room for the longest Bedrock ARN in use, and too little to hold content.
    pub const MAX_BYTES: usize = 256;

    pub fn new(text: &str) -> Self {
        let text = &text[..text.floor_char_boundary(Self::MAX_BYTES)];
        POOL.with_borrow_mut(|pool| {
            if let Some(name) = pool.names.get(text) {
                return Self(name.clone());
            }
            if pool.names.len() >= pool.sweep_at {
                pool.names.retain(|name| Rc::strong_count(name) > 1);
                pool.sweep_at = 2 * pool.names.len() + 1024;
            }
            let name = Rc::<str>::from(text);
            pool.names.insert(name.clone());
            Self(name)
        })
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self::new(&text))
    }
}
