//! The entities that are in a machine's view.

use std::collections::BTreeMap;

use rollstep_determinism::__private::{read_words, write_words};
use serde::de::DeserializeOwned;
use smallvec::SmallVec;

use super::{Entities, Listing};
use crate::Tick;
use crate::limits::MAX_ENTITY_ID_NUMBERS;

/// An entity's numbers: first its id's, and then its value's.
pub(crate) type Words = SmallVec<[u64; 8]>;

/// An id's numbers, filled up with zeros. No id of a type begins with another, so none is lost.
pub(crate) type Key = [u64; MAX_ENTITY_ID_NUMBERS];

pub(crate) fn key_of(id: &[u64]) -> Key {
    std::array::from_fn(|index| id.get(index).copied().unwrap_or(0))
}

/// A change to which entities are in a machine's view.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum EntityEvent<Id, E> {
    /// It has spawned, or come into sight.
    #[non_exhaustive]
    Entered {
        /// Which.
        id: Id,
        /// What it is like now.
        entity: E,
    },
    /// It has died, or gone out of sight.
    #[non_exhaustive]
    Left {
        /// Which.
        id: Id,
        /// What it was last seen like.
        entity: E,
    },
}

/// One of the entities of a [`ConfirmedState`](super::ConfirmedState).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ViewEntity<Id, E> {
    /// Which.
    pub id: Id,
    /// What the server has said of it.
    pub entity: E,
    /// The tick that it was like this on. That is an earlier one than the state's if news of it was
    /// lost, or had to wait.
    pub tick: Tick,
}

struct Sighting {
    words: Words,
    /// The tick that it was like this on.
    tick: Tick,
    /// It stays so until there is news of it.
    is_at_rest: bool,
    /// The game has been told that it entered.
    is_told: bool,
}

#[derive(Default)]
pub(crate) struct Sightings {
    by_id: BTreeMap<Key, Sighting>,
    /// Those that have left since the game was told of them.
    left: Vec<Words>,
    has_untold: bool,
}

impl Sightings {
    pub(crate) fn set(&mut self, key: Key, words: &[u64], tick: Tick, is_at_rest: bool) {
        let new = || Sighting { words: Words::new(), tick, is_at_rest, is_told: false };
        let sighting = self.by_id.entry(key).or_insert_with(new);
        sighting.words.clear();
        sighting.words.extend_from_slice(words);
        (sighting.tick, sighting.is_at_rest) = (tick, is_at_rest);
        self.has_untold |= !sighting.is_told;
    }

    pub(crate) fn remove(&mut self, key: &Key) {
        self.left.extend(self.by_id.remove(key).filter(|it| it.is_told).map(|it| it.words));
    }

    pub(crate) fn clear(&mut self) {
        self.retain(|_| false);
    }

    /// Holds just these entities from now on.
    pub(crate) fn replace(&mut self, listing: &Listing, tick: Tick) {
        self.by_id.values_mut().for_each(|sighting| sighting.is_at_rest = false);
        // Backwards, so that the first of two with one id counts.
        for row in listing.rows.iter().rev() {
            let words = listing.words_of(row);
            self.set(key_of(&words[..row.id_len.into()]), words, tick, true);
        }
        self.retain(|sighting| sighting.is_at_rest);
    }

    fn retain(&mut self, keep: impl Fn(&Sighting) -> bool) {
        let gone = self.by_id.extract_if(.., |_, sighting| !keep(sighting));
        self.left.extend(gone.filter(|(_, it)| it.is_told).map(|(_, it)| it.words));
    }

    /// Each with the last tick, up to `now`, that it is known for.
    pub(crate) fn iter<G: Entities>(
        &self,
        now: Tick,
    ) -> impl Iterator<Item = ViewEntity<G::EntityId, G::Entity>> + use<'_, G> {
        self.by_id.values().filter_map(move |sighting| {
            let (id, entity) = decode(&sighting.words)?;
            let tick = if sighting.is_at_rest { now } else { sighting.tick };
            Some(ViewEntity { id, entity, tick })
        })
    }

    pub(crate) fn get<G: Entities>(&self, id: &G::EntityId) -> Option<G::Entity> {
        let mut id_words = Vec::new();
        write_words(id, &mut id_words).ok()?;
        let sighting = self.by_id.get(&key_of(&id_words))?;
        decode(sighting.words.strip_prefix(&id_words[..])?)
    }

    /// What has changed since the last call. So nothing piles up for a game that never asks.
    pub(crate) fn take_events<G: Entities>(&mut self) -> Vec<EntityEvent<G::EntityId, G::Entity>> {
        let left = self.left.drain(..).filter_map(|words| decode(&words));
        let mut events: Vec<_> =
            left.map(|(id, entity)| EntityEvent::Left { id, entity }).collect();
        if std::mem::take(&mut self.has_untold) {
            for sighting in self.by_id.values_mut().filter(|it| !it.is_told) {
                sighting.is_told = true;
                let entered = |(id, entity)| EntityEvent::Entered { id, entity };
                events.extend(decode(&sighting.words).map(entered));
            }
        }
        events
    }
}

fn decode<T: DeserializeOwned>(numbers: &[u64]) -> Option<T> {
    let report = |error: &_| tracing::error!(%error, "an entity can't be deserialized");
    read_words(numbers).inspect_err(report).ok()
}
