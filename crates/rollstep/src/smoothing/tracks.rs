//! Matches the entities of a scene with their tracks.

use std::collections::HashMap;
use std::hash::Hash;

use super::policy::Decay;
use super::track::Track;
use super::{Entity, Policy};

/// What has happened to the world since it was last read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    Tick,
    Correction,
    /// Nothing, unless the smoother missed it. Either way there is nothing to smooth.
    Unobserved,
}

pub(super) struct Tracks<Id, const N: usize> {
    tracks: Vec<Track<Id, N>>,
    places: HashMap<Id, usize>,
}

impl<Id: Clone + Eq + Hash, const N: usize> Tracks<Id, N> {
    pub(super) fn new() -> Self {
        Self { tracks: Vec::new(), places: HashMap::new() }
    }

    pub(super) fn clear(&mut self) {
        self.tracks.clear();
        self.places.clear();
    }

    pub(super) fn get(&self, id: &Id) -> Option<&Track<Id, N>> {
        self.places.get(id).map(|&place| &self.tracks[place])
    }

    pub(super) fn get_mut(&mut self, id: &Id) -> Option<&mut Track<Id, N>> {
        self.places.get(id).map(|&place| &mut self.tracks[place])
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Track<Id, N>> {
        self.tracks.iter()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Track<Id, N>> {
        self.tracks.iter_mut()
    }

    pub(super) fn follow(&mut self, entities: &[Entity<Id, N>], change: Change, policy: &Policy) {
        let mut next = 0;
        for entity in entities {
            // Games list their entities in much the same order each time, which spares the hashing.
            let in_order = self.tracks.get(next).is_some_and(|track| track.id == entity.id);
            let place = if in_order { Some(next) } else { self.places.get(&entity.id).copied() };
            let Some(place) = place else {
                self.add(entity, change);
                continue;
            };
            next = place + 1;
            let track = &mut self.tracks[place];
            if std::mem::replace(&mut track.listed, true) {
                continue;
            }
            match change {
                Change::Tick => track.tick(entity),
                Change::Correction => track.correct(entity, policy),
                Change::Unobserved => track.place(entity),
            }
        }
        self.retain(|track| {
            if std::mem::take(&mut track.listed) || track.removed {
                return true;
            }
            if change == Change::Correction {
                track.fade_out();
            }
            track.removed
        });
    }

    pub(super) fn decay(&mut self, decay: &Decay) {
        self.retain(|track| {
            track.decay(decay);
            !track.is_gone()
        });
    }

    fn add(&mut self, entity: &Entity<Id, N>, change: Change) {
        let mut track = Track::new(entity);
        if change == Change::Correction {
            track.fade_in();
        }
        self.places.insert(entity.id.clone(), self.tracks.len());
        self.tracks.push(track);
    }

    /// Visits each track once. A removal moves one other track, so that few places change.
    fn retain(&mut self, mut keep: impl FnMut(&mut Track<Id, N>) -> bool) {
        let mut place = 0;
        while let Some(track) = self.tracks.get_mut(place) {
            if keep(track) {
                place += 1;
                continue;
            }
            self.places.remove(&self.tracks.swap_remove(place).id);
            if let Some(moved) = self.tracks.get(place).and_then(|it| self.places.get_mut(&it.id)) {
                *moved = place;
            }
        }
    }
}
