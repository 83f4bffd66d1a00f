//! Short names and byte strings that many runs repeat, held once.

use std::cell::RefCell;
use std::hash::Hash;
use std::ops::Deref;
use std::rc::Rc;

use foldhash::HashSet;
use serde::{Deserialize, Deserializer, Serialize};

/// A model, provider, tool, agent or tenant name, cut to [`Name::MAX_BYTES`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Name(Rc<Box<str>>);

/// A partition or an encoded resource.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Blob(Rc<Box<[u8]>>);

thread_local! {
    static NAMES: RefCell<Pool<str>> = RefCell::default();
    static BLOBS: RefCell<Pool<[u8]>> = RefCell::default();
}

impl Name {
    /// Room for the longest Bedrock ARN in use, and too little to hold content.
    pub const MAX_BYTES: usize = 256;

    pub fn new(text: &str) -> Self {
        Self(NAMES.with_borrow_mut(|pool| pool.share(&text[..text.floor_char_boundary(Self::MAX_BYTES)])))
    }
}

impl Blob {
    pub fn new(bytes: &[u8]) -> Self {
        Self(BLOBS.with_borrow_mut(|pool| pool.share(bytes)))
    }
}

/// The box inside the `Rc` makes a handle one word, which counts with millions of them.
#[derive(PartialEq, Eq, Hash)]
struct Pooled<T: ?Sized>(Rc<Box<T>>);

impl<T: ?Sized> std::borrow::Borrow<T> for Pooled<T> {
    fn borrow(&self) -> &T {
        &self.0
    }
}

struct Pool<T: ?Sized> {
    values: HashSet<Pooled<T>>,
    sweep_at: usize,
}

impl<T: ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self { values: HashSet::default(), sweep_at: 0 }
    }
}

impl<T: ?Sized + Eq + Hash> Pool<T>
where
    for<'a> Box<T>: From<&'a T>,
{
    fn share(&mut self, value: &T) -> Rc<Box<T>> {
        if let Some(pooled) = self.values.get(value) {
            return pooled.0.clone();
        }
        if self.values.len() >= self.sweep_at {
            self.values.retain(|pooled| Rc::strong_count(&pooled.0) > 1);
            self.sweep_at = 2 * self.values.len() + 256;
        }
        let shared = Rc::new(Box::from(value));
        self.values.insert(Pooled(shared.clone()));
        shared
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer).map(Self::new)
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Self::new)
    }
}
