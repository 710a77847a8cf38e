//! Where one entity was in recent confirmed states, and so at any moment between them.

use std::collections::VecDeque;

use crate::smoothing::Policy;
use crate::smoothing::transform::{Delta, Transform};
use crate::{Moment, Tick};

struct Sample<const N: usize> {
    tick: Tick,
    /// `None` once it is out of the world.
    place: Option<Transform<N>>,
    /// For each tick since the sample before.
    motion: Delta<N>,
    /// It spawned, died or teleported, which shows as this tick begins.
    is_jump: bool,
}

/// Oldest first. Their ticks may have gaps, which need not be those of other entities.
#[derive(Default)]
pub(super) struct Samples<const N: usize>(VecDeque<Sample<N>>);

impl<const N: usize> Samples<N> {
    /// Takes the place of any from `tick` on. Returns whether the entity teleported.
    pub(super) fn push(
        &mut self,
        tick: Tick,
        place: Option<Transform<N>>,
        speed: Option<f32>,
        policy: &Policy,
    ) -> bool {
        self.0.truncate(self.0.partition_point(|sample| sample.tick < tick));
        let last = self.0.back().and_then(|last| Some((last, last.place?)));
        let Some(((last, from), to)) = last.zip(place) else {
            if last.is_some() || place.is_some() {
                self.0.push_back(Sample { tick, place, motion: Delta::ZERO, is_jump: true });
            }
            return false;
        };
        let (ticks, moved) = (tick.since(last.tick) as f32, from.to(&to));
        let speed = speed.map(|speed| speed * ticks);
        let is_jump = policy.is_teleport(&moved, &last.motion.scaled(ticks), speed);
        self.0.push_back(Sample { tick, place, motion: moved.scaled(1.0 / ticks), is_jump });
        is_jump
    }

    /// Beyond the last sample, it goes on for `reach` ticks and then holds.
    pub(super) fn at(&self, moment: Moment, reach: f32) -> Option<Transform<N>> {
        let index = self.next_index(moment);
        let last = index.checked_sub(1).map(|index| &self.0[index]);
        match self.0.get(index) {
            Some(next) if !next.is_jump => {
                Some(next.place?.moved(&next.motion, -Moment::from(next.tick).since(moment)))
            }
            Some(next) if next.tick == moment.tick() => next.place,
            None if !last?.is_jump => {
                let Sample { tick, place, motion, .. } = last?;
                Some((*place)?.moved(motion, moment.since((*tick).into()).min(reach)))
            }
            _ => last?.place,
        }
    }

    pub(super) fn has_reached(&self, tick: Tick) -> bool {
        self.0.back().is_some_and(|last| last.tick >= tick)
    }

    /// Whether the newest state has it.
    pub(super) fn is_in_world(&self) -> bool {
        self.0.back().is_some_and(|last| last.place.is_some())
    }

    /// How far it moved in its last tick.
    pub(super) fn speed(&self) -> f32 {
        self.0.back().filter(|last| !last.is_jump).map_or(0.0, |last| last.motion.distance())
    }

    pub(super) fn stop_blending(&mut self, moment: Moment) {
        let index = self.next_index(moment);
        if let Some(next) = self.0.get_mut(index).filter(|next| next.tick == moment.tick()) {
            next.is_jump = true;
        }
    }

    /// Forgets what no moment from `moment` on needs. Returns whether any of them has the entity.
    pub(super) fn forget_before(&mut self, moment: Moment) -> bool {
        self.0.drain(..self.next_index(moment).saturating_sub(1));
        self.0.iter().any(|sample| sample.place.is_some())
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    fn next_index(&self, moment: Moment) -> usize {
        self.0.partition_point(|sample| sample.tick < moment.tick())
    }
}
