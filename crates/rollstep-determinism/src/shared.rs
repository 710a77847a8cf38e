//! A copy-on-write value that remembers its hash.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::hash::ARE_SETS_ORDERED;
use crate::{hash, marks};

/// A part of a state that seldom changes. Until it is [edited](Self::edit), cloning and hashing it cost next to
/// nothing.
///
/// It is encoded and compared as the plain value. The value must not change through a `Cell` or a lock, which the
/// remembered hash would miss.
///
/// ```
/// use rollstep_determinism::Shared;
///
/// let mut terrain = Shared::new(vec![0u8; 4096]);
/// let snapshot = terrain.clone();
/// terrain.edit()[7] = 1;
/// assert_eq!((terrain[7], snapshot[7]), (1, 0));
/// ```
#[derive(Default)]
pub struct Shared<T>(Cached<T, u64>);

impl<T> Shared<T> {
    /// Wraps a value.
    pub fn new(value: T) -> Self {
        Self(Cached::new(value))
    }

    /// The value, to change. This copies it if a clone still holds it, and forgets its hash.
    pub fn edit(&mut self) -> &mut T
    where
        T: Clone,
    {
        self.0.edit()
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get()
    }
}

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: fmt::Debug> fmt::Debug for Shared<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.get().fmt(formatter)
    }
}

impl<T: PartialEq> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

impl<T: Eq> Eq for Shared<T> {}

impl<T: Serialize> Serialize for Shared<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        marks::serialize_cached(marks::CACHED, self.0.get(), || self.0.summary(hash), serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Shared<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        marks::deserialize_marked(marks::CACHED, deserializer).map(Self::new)
    }
}

/// A value and a summary of it, which all clones share until one edits.
#[derive(Default)]
pub(crate) struct Cached<T, S>(Arc<(T, OnceLock<S>)>);

impl<T, S: Copy> Cached<T, S> {
    pub(crate) fn new(value: T) -> Self {
        Self(Arc::new((value, OnceLock::new())))
    }

    pub(crate) fn get(&self) -> &T {
        &self.0.0
    }

    pub(crate) fn summary(&self, summarise: impl FnOnce(&T) -> S) -> S {
        if ARE_SETS_ORDERED.get() {
            return summarise(self.get());
        }
        *self.0.1.get_or_init(|| summarise(self.get()))
    }

    pub(crate) fn edit(&mut self) -> &mut T
    where
        T: Clone,
    {
        let (value, summary) = Arc::make_mut(&mut self.0);
        summary.take();
        value
    }
}

impl<T, S> Clone for Cached<T, S> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}
