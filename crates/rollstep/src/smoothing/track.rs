//! How one entity of the live world is drawn.

use super::policy::Decay;
use super::transform::{Delta, Transform};
use super::{Correction, Entity, Policy, Pose, SnapReason, Treatment};
use crate::{Cause, Tick};

#[derive(Clone, Copy)]
struct Verdict {
    treatment: Treatment,
    distance: f32,
    turn: f32,
}

pub(super) struct Track<const N: usize> {
    /// Whether the scene that is being read has listed it.
    pub(super) listed: bool,
    /// Whether a correction took it out of the world.
    pub(super) removed: bool,
    /// Whether it is drawn in the past instead, so that nobody sees its corrections.
    is_hidden: bool,
    place: Transform<N>,
    /// The move of the last tick.
    motion: Delta<N>,
    /// Whether that move may have been a teleport, which is not blended and says nothing about its speed.
    has_jumped: bool,
    /// The last tick on which it appeared or teleported.
    jumped_at: Tick,
    /// A confirmed state has shown it teleport since the last tick, which a correction may be about.
    was_teleported: bool,
    speed_before: f32,
    stated_speed: Option<f32>,
    /// From the true place to the drawn one.
    offset: Delta<N>,
    opacity: f32,
    /// What the correction in progress has done to it.
    verdict: Option<Verdict>,
}

impl<const N: usize> Track<N> {
    /// An entity that is listed for the first time.
    pub(super) fn new<Id>(entity: &Entity<Id, N>, tick: Tick, fades_in: bool) -> Self {
        let verdict = Verdict { treatment: Treatment::FadeIn, distance: 0.0, turn: 0.0 };
        Self {
            listed: true,
            removed: false,
            is_hidden: false,
            place: entity.place,
            motion: Delta::ZERO,
            has_jumped: false,
            jumped_at: tick,
            was_teleported: false,
            speed_before: 0.0,
            stated_speed: entity.speed,
            offset: Delta::ZERO,
            opacity: if fades_in { 0.0 } else { 1.0 },
            verdict: fades_in.then_some(verdict),
        }
    }

    pub(super) fn position(&self) -> [f32; N] {
        self.place.position
    }

    pub(super) fn error(&self) -> f32 {
        self.offset.distance()
    }

    pub(super) fn jumped_at(&self) -> Tick {
        self.jumped_at
    }

    pub(super) fn opacity(&self) -> f32 {
        self.opacity
    }

    pub(super) fn is_gliding(&self) -> bool {
        self.offset != Delta::ZERO && !self.removed
    }

    pub(super) fn is_gone(&self) -> bool {
        self.removed && self.opacity == 0.0
    }

    pub(super) fn has_just_snapped(&self) -> bool {
        matches!(self.verdict, Some(Verdict { treatment: Treatment::Snap(_), .. }))
    }

    #[inline]
    pub(super) fn drawn(&self, blend: f32) -> Transform<N> {
        let blended =
            if self.has_jumped { self.place } else { self.place.moved(&self.motion, blend - 1.0) };
        blended.moved(&self.offset, 1.0)
    }

    #[inline]
    pub(super) fn pose(&self, blend: f32) -> Pose<N> {
        self.drawn(blend).pose(self.opacity)
    }

    pub(super) fn set_hidden(&mut self, is_hidden: bool) {
        self.is_hidden = is_hidden;
        if is_hidden {
            (self.offset, self.opacity) = (Delta::ZERO, if self.removed { 0.0 } else { 1.0 });
        }
    }

    pub(super) fn on_confirmed_teleport(&mut self) {
        self.was_teleported = true;
    }

    /// Follows the entity's own move to `tick`, which took `stride` ticks.
    pub(super) fn tick<Id>(
        &mut self,
        entity: &Entity<Id, N>,
        (tick, stride): (Tick, f32),
        policy: &Policy,
    ) {
        if self.removed {
            // A correction only put off its spawn, so it glides back from where it was fading.
            self.correct(entity, tick, policy);
            (self.motion, self.jumped_at, self.verdict) = (Delta::ZERO, tick, None);
            return;
        }
        let motion = self.place.to(&entity.place).scaled(1.0 / stride);
        (self.speed_before, self.was_teleported) = (self.speed(), false);
        self.has_jumped = policy.is_teleport(&motion, &self.motion, entity.speed);
        if self.has_jumped {
            (self.offset, self.jumped_at) = (Delta::ZERO, tick);
        }
        self.motion = motion;
        self.place(entity);
    }

    /// Follows a correction, and keeps drawing the entity where it was unless that is too far off.
    pub(super) fn correct<Id>(&mut self, entity: &Entity<Id, N>, tick: Tick, policy: &Policy) {
        if self.removed {
            self.judge(Treatment::FadeIn, &Delta::ZERO);
        }
        if entity.place == self.place {
            return self.place(entity);
        }
        let back = entity.place.to(&self.place);
        let old_speed = self.stated_speed.unwrap_or_else(|| self.speed());
        self.offset = back.then(&self.offset);
        let may_be_teleport = policy.is_teleport(&back, &Delta::ZERO, None);
        if may_be_teleport && self.was_teleported
            || policy.is_too_far(&self.offset, old_speed.max(entity.speed.unwrap_or(0.0)))
        {
            self.snap(SnapReason::TooFar);
            if may_be_teleport {
                self.jumped_at = tick;
            }
        } else if self.is_hidden {
            self.offset = Delta::ZERO;
        } else if !self.removed {
            self.judge(Treatment::Glide, &back);
        }
        self.place(entity);
    }

    fn speed(&self) -> f32 {
        if self.has_jumped { self.speed_before } else { self.motion.distance() }
    }

    pub(super) fn place<Id>(&mut self, entity: &Entity<Id, N>) {
        (self.place, self.stated_speed, self.removed) = (entity.place, entity.speed, false);
    }

    pub(super) fn fade_out(&mut self) {
        (self.removed, self.speed_before) = (true, self.speed());
        self.stop_blending();
        self.judge(Treatment::FadeOut, &Delta::ZERO);
    }

    pub(super) fn stop_blending(&mut self) {
        self.has_jumped = true;
    }

    pub(super) fn snap(&mut self, reason: SnapReason) {
        let offset = std::mem::replace(&mut self.offset, Delta::ZERO);
        self.judge(Treatment::Snap(reason), &offset);
    }

    pub(super) fn decay(&mut self, decay: &Decay) {
        let fade = if self.removed { -decay.fade } else { decay.fade };
        self.opacity = (self.opacity + fade).clamp(0.0, 1.0);
        if self.is_gliding() {
            self.offset.decay(decay);
        }
    }

    pub(super) fn take_correction<Id: Clone>(
        &mut self,
        id: &Id,
        cause: Option<Cause>,
    ) -> Option<Correction<Id>> {
        let Verdict { treatment, distance, turn } = self.verdict.take()?;
        Some(Correction { id: id.clone(), distance, turn, cause, treatment })
    }

    fn judge(&mut self, treatment: Treatment, change: &Delta<N>) {
        let verdict = Verdict { treatment, distance: change.distance(), turn: change.radians() };
        self.verdict = (!self.is_hidden).then_some(verdict);
    }
}
