//! Serialized profiles.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::limits::{MAX_PLAYERS, MAX_PROFILE_BYTES};

/// Profiles by slot, or by their place among one machine's players. Its last entry is never empty,
/// so that equal lists compare as equal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProfileList(Vec<Option<Arc<[u8]>>>);

impl ProfileList {
    pub(crate) fn get(&self, index: usize) -> Option<&Arc<[u8]>> {
        self.0.get(index)?.as_ref()
    }

    pub(crate) fn set(&mut self, index: usize, profile: Option<Arc<[u8]>>) {
        if index < self.0.len() || profile.is_some() {
            self.0.resize(self.0.len().max(index + 1), None);
            self.0[index] = profile;
            while self.0.pop_if(|last| last.is_none()).is_some() {}
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &Arc<[u8]>)> {
        self.0.iter().enumerate().filter_map(|(index, profile)| Some((index, profile.as_ref()?)))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a list from the network is within the limits.
    pub(crate) fn is_sound(&self) -> bool {
        self.0.len() <= MAX_PLAYERS && self.iter().all(|(_, it)| it.len() <= MAX_PROFILE_BYTES)
    }
}

impl FromIterator<Option<Arc<[u8]>>> for ProfileList {
    fn from_iter<I: IntoIterator<Item = Option<Arc<[u8]>>>>(profiles: I) -> Self {
        let mut list = Self::default();
        profiles.into_iter().enumerate().for_each(|(index, profile)| list.set(index, profile));
        list
    }
}
