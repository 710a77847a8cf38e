//! Interpolation: entities that are drawn between confirmed states, and so need no prediction.

mod clock;
mod samples;
mod trail;

use std::hash::Hash;
use std::mem;
use std::time::Duration;

use self::clock::Clock;
use self::samples::Samples;
use self::trail::{Frame, Trail};
use super::table::Table;
use super::track::Track;
use super::{Entity, Policy, Pose};
use crate::{ConfirmedState, Moment, Tick};

/// A change between past and prediction takes so many times the time between them, so that the
/// entity runs at half or at one and a half times its speed, and never backwards.
const EASING: f64 = 2.0;
const SHORTEST_EASING: Duration = Duration::from_millis(100);

/// The moment that is `blend` of the way to `present`, or for a `blend` below 0 whole ticks earlier.
pub(super) fn moment_of(present: Tick, blend: f32) -> Moment {
    let whole = blend.floor().min(0.0);
    Moment::new(present - (-whole) as u64, blend - whole)
}

pub(super) struct Past<Id, const N: usize> {
    /// `None` until there has been a state.
    clock: Option<Clock>,
    /// For every entity, since any may be wanted in the past on the next frame.
    trails: Table<Id, Trail<N>>,
    /// The buffers of entities that are gone.
    spare: Vec<Samples<N>>,
}

impl<Id: Clone + Eq + Hash, const N: usize> Past<Id, N> {
    pub(super) fn new() -> Self {
        Self { clock: None, trails: Table::new(), spare: Vec::new() }
    }

    pub(super) fn clear(&mut self) {
        self.clock = None;
        self.retain(|_, _| false);
    }

    pub(super) fn moment(&self) -> Option<Moment> {
        self.clock.as_ref().map(Clock::moment)
    }

    /// Takes in the entities of a confirmed state, and tells the `tracks` of those that teleported.
    pub(super) fn record<G>(
        &mut self,
        state: &ConfirmedState<'_, G>,
        entities: &[Entity<Id, N>],
        policy: &Policy,
        tracks: &mut Table<Id, Track<N>>,
    ) {
        let tick = state.tick();
        let clock = self.clock.get_or_insert_with(|| Clock::new(tick, state.tick_rate()));
        clock.on_state(tick, state.is_halted());
        let (drawn, horizon) = (clock.moment(), clock.horizon().into());
        for entity in entities {
            let trail = self.trail(&entity.id);
            if !mem::replace(&mut trail.listed, true)
                && trail.record(tick, Some(entity), drawn, policy)
            {
                tracks.get_mut(&entity.id).into_iter().for_each(Track::on_confirmed_teleport);
            }
        }
        self.retain(|_, trail| {
            if !mem::take(&mut trail.listed) {
                trail.record::<Id>(tick, None, drawn, policy);
            }
            trail.forget_before(horizon)
        });
    }

    /// Moves on by a frame, and hides the `tracks` of the entities that are drawn here instead.
    /// `is_past` is told whether an entity comes from a view.
    pub(super) fn advance(
        &mut self,
        elapsed: Duration,
        (present, blend): (Tick, f32),
        policy: &Policy,
        tracks: &mut Table<Id, Track<N>>,
        mut is_past: impl FnMut(&Id, bool) -> bool,
    ) {
        let Some(clock) = &mut self.clock else { return };
        let last_moment = clock.moment();
        let has_jumped = clock.advance(elapsed, (present, blend), policy.extrapolation);
        let apart = f64::from(moment_of(present, blend).since(clock.moment()));
        let frame = Frame {
            policy,
            decay: &policy.decay_over(elapsed),
            present,
            blend,
            moment: clock.moment(),
            last_moment: (!has_jumped).then_some(last_moment),
            reach: clock.reach(policy.extrapolation) as f32,
            easing: (clock.ticks(elapsed) / clock.ticks(SHORTEST_EASING).max(EASING * apart))
                as f32,
        };
        tracks.iter().for_each(|(id, _)| _ = self.trail(id));
        self.retain(|id, trail| {
            let mut track = tracks.get_mut(id);
            // A new one takes over from the past as it is, and does not fade in.
            track.iter_mut().filter(|_| trail.is_past()).for_each(|track| track.set_hidden(true));
            trail.advance(&frame, track.as_deref(), is_past(id, trail.is_viewed));
            track.into_iter().for_each(|track| track.set_hidden(trail.is_past()));
            trail.forget_before(frame.moment)
        });
    }

    /// Where to draw an entity, which has this `track` if it is in the live world or fading out of it.
    #[inline]
    pub(super) fn pose(&self, id: &Id, track: Option<&Track<N>>, blend: f32) -> Option<Pose<N>> {
        match self.trails.get(id) {
            Some(trail) => trail.pose(track, blend),
            None => track.map(|track| track.pose(blend)),
        }
    }

    /// The entities that are drawn in the past.
    pub(super) fn poses(&self) -> impl Iterator<Item = (&Id, Pose<N>)> {
        self.trails.iter().filter_map(|(id, trail)| Some((id, trail.pose(None, 1.0)?)))
    }

    pub(super) fn is_past(&self, id: &Id) -> bool {
        self.trails.get(id).is_some_and(Trail::is_past)
    }

    /// Ends the glides of one entity, or for `None` of all.
    pub(super) fn snap(&mut self, id: Option<&Id>, policy: &Policy) {
        let Some(clock) = &self.clock else { return };
        let snap = |trail: &mut Trail<N>| {
            trail.snap(clock.moment(), clock.reach(policy.extrapolation) as f32)
        };
        match id {
            Some(id) => self.trails.get_mut(id).into_iter().for_each(snap),
            None => self.trails.iter_mut().for_each(|(_, trail)| snap(trail)),
        }
    }

    fn trail(&mut self, id: &Id) -> &mut Trail<N> {
        self.trails.entry(id, || Trail::new(self.spare.pop().unwrap_or_default()))
    }

    fn retain(&mut self, mut keep: impl FnMut(&Id, &mut Trail<N>) -> bool) {
        self.trails.retain(|id, trail| {
            let is_kept = keep(id, trail);
            if !is_kept {
                trail.samples.clear();
                self.spare.push(mem::take(&mut trail.samples));
            }
            is_kept
        });
    }
}
