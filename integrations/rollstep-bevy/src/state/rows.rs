//! A value for each of some entities.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::plain;
use crate::SimId;

/// They are in the world's order, which differs between machines. A save is far more frequent than
/// serializing, so only that sorts.
pub(super) struct Rows<V> {
    pub(super) all: Vec<(SimId, V)>,
}

impl<V: Serialize> Rows<V> {
    pub(super) fn hash(&self) -> u64 {
        self.all.iter().map(|(id, value)| plain::hash(id.get(), value)).fold(0, u64::wrapping_add)
    }
}

impl<V> Default for Rows<V> {
    fn default() -> Self {
        Self { all: Vec::new() }
    }
}

impl<V: Serialize> Serialize for Rows<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut rows = Vec::from_iter(self.all.iter().map(|(id, value)| (*id, value)));
        rows.sort_unstable_by_key(|(id, _)| *id);
        serializer.collect_map(rows)
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Rows<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(deserializer).map(|rows| Self { all: Vec::from_iter(rows) })
    }
}
