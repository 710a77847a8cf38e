//! How one entity is drawn in the past, and how it changes between that and its prediction.

use super::samples::Samples;
use crate::smoothing::policy::Decay;
use crate::smoothing::track::Track;
use crate::smoothing::transform::{Delta, Transform};
use crate::smoothing::{Entity, Policy, Pose};
use crate::{Moment, Tick};

/// What is the same for all entities in a frame.
pub(super) struct Frame<'a> {
    pub(super) policy: &'a Policy,
    pub(super) decay: &'a Decay,
    pub(super) present: Tick,
    pub(super) blend: f32,
    pub(super) moment: Moment,
    /// The last frame's moment, unless the clock has jumped since.
    pub(super) last_moment: Option<Moment>,
    /// How many ticks to extrapolate for.
    pub(super) reach: f32,
    /// The share of a change between past and prediction that this frame covers.
    pub(super) easing: f32,
}

pub(super) struct Trail<const N: usize> {
    pub(super) samples: Samples<N>,
    /// Whether the state that is being read has listed it.
    pub(super) listed: bool,
    /// Whether it came from a view when it was last listed.
    pub(super) is_viewed: bool,
    /// It has left the live world for a view, whose first sample of it the past has yet to reach.
    is_early: bool,
    /// `None` until the game has chosen.
    is_past: Option<bool>,
    /// Where it was drawn in the last frame, if that had it in the live world.
    live: Option<Transform<N>>,
    /// The last tick on which the live world's entity appeared, teleported or vanished.
    break_at: Tick,
    /// Its place at the drawn moment, while it is drawn in the past.
    place: Option<Transform<N>>,
    /// From there to where it is drawn, after an extrapolation or a repaired state was wrong.
    offset: Delta<N>,
    /// From its place to where it was drawn when it last changed sides, and how much is left of that.
    change: Delta<N>,
    change_left: f32,
}

impl<const N: usize> Trail<N> {
    pub(super) fn new(samples: Samples<N>) -> Self {
        Self {
            samples,
            listed: false,
            is_viewed: false,
            is_early: false,
            is_past: None,
            live: None,
            break_at: Tick::new(0),
            place: None,
            offset: Delta::ZERO,
            change: Delta::ZERO,
            change_left: 0.0,
        }
    }

    pub(super) fn is_past(&self) -> bool {
        self.is_past == Some(true)
    }

    /// Forgets what no moment from `moment` on needs. Returns whether it is still of any use.
    pub(super) fn forget_before(&mut self, moment: Moment) -> bool {
        self.samples.forget_before(moment) || self.live.is_some()
    }

    /// Takes in a confirmed state, which may lack the entity. `drawn` is the moment on the screen.
    /// Returns whether the entity teleported.
    pub(super) fn record<Id>(
        &mut self,
        tick: Tick,
        entity: Option<&Entity<Id, N>>,
        drawn: Moment,
        policy: &Policy,
    ) -> bool {
        let state = tick;
        let tick = entity.and_then(|it| it.viewed_on).unwrap_or(state);
        self.is_viewed = entity.map_or(self.is_viewed, |it| it.viewed_on.is_some());
        if tick < state && self.samples.has_reached(tick) {
            return false;
        }
        let (place, speed) = (entity.map(|it| it.place), entity.and_then(|it| it.speed));
        let has_teleported = self.samples.push(tick, place, speed, policy);
        if has_teleported && tick <= drawn.tick() {
            // The extrapolation has missed a teleport, which is nothing to glide along.
            (self.place, self.offset) = (self.samples.at(drawn, 0.0), Delta::ZERO);
        }
        has_teleported
    }

    /// `track` is the entity in the live world.
    pub(super) fn advance(
        &mut self,
        frame: &Frame<'_>,
        track: Option<&Track<N>>,
        wants_past: bool,
    ) {
        let track = track.filter(|track| !track.removed);
        let was_live = std::mem::replace(&mut self.live, track.map(|it| it.drawn(frame.blend)));
        // One that moves between a view's entities and its predicted part neither dies nor spawns.
        let is_handed_over = self.is_viewed
            && (self.samples.is_in_world() || track.is_some() && self.place.is_some());
        self.is_early |= is_handed_over && was_live.is_some() && track.is_none();
        // Between two views, the live world has it before its picture does.
        let is_unborn = |track: &Track<N>| frame.blend < 0.0 && track.jumped_at() == frame.present;
        let wants_past =
            wants_past || track.map_or(self.is_viewed, |it| self.is_past() && is_unborn(it));
        let vanished_at =
            if was_live.is_some() && !is_handed_over { frame.present } else { self.break_at };
        self.break_at = track.map_or(vanished_at, Track::jumped_at);
        self.change_left = (self.change_left - frame.easing).max(0.0);
        let was_past = *self.is_past.get_or_insert(wants_past);
        if !was_past && !wants_past {
            return;
        }
        self.follow_samples(frame);
        // Going back to before a spawn, a teleport or a death would show it twice.
        let is_unbroken = self.break_at <= frame.moment.tick()
            || is_handed_over && track.is_some() != was_live.is_some();
        if was_past == wants_past || !is_unbroken && (wants_past || track.is_none()) {
            self.place = self.place.filter(|_| was_past);
            return;
        }
        let past = self.place.map(|place| place.moved(&self.offset, 1.0));
        let live = self.live.or(was_live.filter(|_| is_handed_over));
        let (from, to) = if wants_past { (live, past) } else { (past, live) };
        let change = from.zip(to).map(|(from, to)| to.to(&self.eased(from)));
        let change = change.filter(|change| is_unbroken && change.distance().is_finite());
        (self.change, self.change_left) = (change.unwrap_or(Delta::ZERO), 1.0);
        (self.is_past, self.offset) = (Some(wants_past), Delta::ZERO);
        self.place = self.place.filter(|_| wants_past);
    }

    pub(super) fn pose(&self, track: Option<&Track<N>>, blend: f32) -> Option<Pose<N>> {
        if self.is_past() {
            return Some(self.eased(self.place?.moved(&self.offset, 1.0)).pose(1.0));
        }
        track.map(|track| self.eased(track.drawn(blend)).pose(track.opacity()))
    }

    pub(super) fn snap(&mut self, moment: Moment, reach: f32) {
        (self.offset, self.change_left) = (Delta::ZERO, 0.0);
        if self.is_past() {
            self.samples.stop_blending(moment);
            self.place = self.samples.at(moment, reach);
        }
    }

    fn eased(&self, place: Transform<N>) -> Transform<N> {
        place.moved(&self.change, self.change_left)
    }

    /// Where new states put it elsewhere than it was last drawn, it glides.
    fn follow_samples(&mut self, frame: &Frame<'_>) {
        let revised = frame.last_moment.and_then(|moment| self.samples.at(moment, frame.reach));
        match self.place.zip(revised) {
            Some((drawn, revised)) if drawn == revised => {}
            Some((drawn, revised)) => {
                let offset = revised.to(&drawn).then(&self.offset);
                let is_too_far = frame.policy.is_too_far(&offset, self.samples.speed());
                self.offset = if is_too_far { Delta::ZERO } else { offset };
            }
            None if self.is_early => {}
            None => self.offset = Delta::ZERO,
        }
        self.offset.decay(frame.decay);
        self.place = self.samples.at(frame.moment, frame.reach);
        self.is_early &= self.place.is_none();
        if self.is_early {
            self.place = self.samples.next_place(frame.moment);
        }
    }
}
