//! What has arrived of views, and waits for the timeline to reach its tick.

use std::collections::VecDeque;

use super::mirror::size_of_version;
use crate::Tick;
use crate::game::{Emitted, Key, Sightings, Words};

/// A view whose whole predicted part is here.
pub(crate) struct Arrived {
    pub(crate) tick: Tick,
    pub(crate) predicted: Vec<u8>,
}

pub(super) struct Change {
    pub(super) tick: Tick,
    pub(super) key: Key,
    /// `None` for an entity that has left.
    pub(super) words: Option<Words>,
    pub(super) is_at_rest: bool,
}

impl Change {
    fn size(&self) -> usize {
        size_of::<Self>() + self.words.as_ref().map_or(0, size_of_version)
    }
}

/// Each list is in the order of its ticks.
#[derive(Default)]
pub(crate) struct Arrivals {
    views: VecDeque<Arrived>,
    changes: VecDeque<Change>,
    effects: VecDeque<(Tick, Emitted)>,
    /// How many batches of effects are here, and how many the ticks through each of these need.
    batches: u32,
    awaited: VecDeque<(Tick, u32)>,
    /// All effects through this tick are here.
    complete: Tick,
    /// The server has dropped effects.
    pub(crate) has_lost_effects: bool,
    /// The memory of all this, in bytes.
    pub(super) size: usize,
}

impl Arrivals {
    pub(super) fn add_view(&mut self, view: Arrived, batches: u32) {
        self.awaited.pop_back_if(|(_, last)| *last == batches);
        // Without one of these, effects are only confirmed later.
        if self.awaited.len() < super::WINDOW {
            self.awaited.push_back((view.tick, batches));
        }
        self.size += size_of::<Arrived>() + view.predicted.len();
        self.views.push_back(view);
    }

    pub(super) fn add_change(&mut self, change: Change) {
        self.size += change.size();
        self.changes.push_back(change);
    }

    pub(super) fn add_effects(&mut self, effects: Vec<(Tick, Emitted)>) {
        self.batches = self.batches.wrapping_add(1);
        self.size += effects.iter().map(size_of_effect).sum::<usize>();
        self.effects.extend(effects);
    }

    pub(crate) fn has_view(&self, tick: Tick) -> bool {
        self.views.back().is_some_and(|newest| newest.tick >= tick)
    }

    /// The oldest view, if its tick `is_wanted`.
    pub(crate) fn take_view(&mut self, is_wanted: impl FnOnce(Tick) -> bool) -> Option<Arrived> {
        let view = self.views.pop_front_if(|view| is_wanted(view.tick))?;
        self.size -= size_of::<Arrived>() + view.predicted.len();
        Some(view)
    }

    /// Brings `entities` up to `tick`. Returns whether there was news of any.
    pub(crate) fn show(&mut self, tick: Tick, entities: &mut Sightings) -> bool {
        let count = self.changes.len();
        while let Some(change) = self.changes.pop_front_if(|change| change.tick <= tick) {
            self.size -= change.size();
            match &change.words {
                Some(words) => entities.set(change.key, words, change.tick, change.is_at_rest),
                None => entities.remove(&change.key),
            }
        }
        self.changes.len() < count
    }

    /// The last tick whose effects are all here.
    pub(crate) fn effects_through(&mut self) -> Tick {
        let is_here = |(_, needed): &mut (Tick, u32)| self.batches.wrapping_sub(*needed) < 1 << 31;
        while let Some((tick, _)) = self.awaited.pop_front_if(is_here) {
            self.complete = tick;
        }
        self.complete
    }

    /// The oldest effect, if it is not after `tick`.
    pub(crate) fn take_effect(&mut self, tick: Tick) -> Option<(Tick, Emitted)> {
        let effect = self.effects.pop_front_if(|effect| effect.0 <= tick)?;
        self.size -= size_of_effect(&effect);
        Some(effect)
    }
}

fn size_of_effect(effect: &(Tick, Emitted)) -> usize {
    size_of_val(effect) + effect.1.payload.len()
}
