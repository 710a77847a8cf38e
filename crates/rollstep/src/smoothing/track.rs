//! How one entity is drawn.

use super::policy::Decay;
use super::vector::{add_scaled, difference, length, shortest};
use super::{Correction, Entity, Policy, SnapReason, Treatment};
use crate::Cause;

/// An error in an angle below this many radians is dropped.
const INVISIBLE_TURN: f32 = 1e-5;

/// Where to draw an entity in this frame.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pose<const N: usize = 2> {
    /// Its place between the last two ticks, plus what is left of its corrections.
    pub position: [f32; N],
    /// Its angle, likewise, in radians from -π to π.
    pub angle: f32,
    /// From 0 to 1. Below 1 only after a correction has created or removed it.
    pub opacity: f32,
}

#[derive(Clone, Copy)]
struct Verdict {
    treatment: Treatment,
    distance: f32,
    turn: f32,
}

pub(super) struct Track<Id, const N: usize> {
    pub(super) id: Id,
    /// Whether the scene that is being read has listed it.
    pub(super) listed: bool,
    /// Whether a correction took it out of the world.
    pub(super) removed: bool,
    position: [f32; N],
    /// The move of the last tick.
    motion: [f32; N],
    /// Whether that move may have been a teleport, which says nothing about its speed.
    has_jumped: bool,
    speed_before: f32,
    /// From the true place to the drawn one.
    offset: [f32; N],
    angle: f32,
    spin: f32,
    angle_offset: f32,
    stated_speed: Option<f32>,
    opacity: f32,
    /// What the correction in progress has done to it.
    verdict: Option<Verdict>,
}

impl<Id: Clone, const N: usize> Track<Id, N> {
    pub(super) fn new(entity: &Entity<Id, N>) -> Self {
        Self {
            id: entity.id.clone(),
            listed: true,
            removed: false,
            position: entity.position,
            motion: [0.0; N],
            has_jumped: false,
            speed_before: 0.0,
            offset: [0.0; N],
            angle: entity.angle,
            spin: 0.0,
            angle_offset: 0.0,
            stated_speed: entity.speed,
            opacity: 1.0,
            verdict: None,
        }
    }

    pub(super) fn position(&self) -> [f32; N] {
        self.position
    }

    pub(super) fn error(&self) -> f32 {
        length(self.offset)
    }

    pub(super) fn is_gliding(&self) -> bool {
        (self.offset != [0.0; N] || self.angle_offset != 0.0) && !self.removed
    }

    pub(super) fn is_gone(&self) -> bool {
        self.removed && self.opacity == 0.0
    }

    pub(super) fn has_just_snapped(&self) -> bool {
        matches!(self.verdict, Some(Verdict { treatment: Treatment::Snap(_), .. }))
    }

    pub(super) fn pose(&self, blend: f32) -> Pose<N> {
        let blended = add_scaled(self.position, self.motion, blend - 1.0);
        Pose {
            position: add_scaled(blended, self.offset, 1.0),
            angle: shortest(self.angle + self.spin * (blend - 1.0) + self.angle_offset),
            opacity: self.opacity,
        }
    }

    /// Follows the entity's own move in a tick.
    pub(super) fn tick(&mut self, entity: &Entity<Id, N>) {
        if self.removed {
            // The correction only put off its spawn.
            *self = Self { opacity: self.opacity, ..Self::new(entity) };
        }
        (self.speed_before, self.has_jumped) = (self.speed(), false);
        let motion = difference(entity.position, self.position);
        self.motion = if motion.iter().all(|part| part.is_finite()) { motion } else { [0.0; N] };
        self.spin = shortest(entity.angle - self.angle);
        self.place(entity);
    }

    /// Follows a correction, and keeps drawing the entity where it was unless that is too far off.
    pub(super) fn correct(&mut self, entity: &Entity<Id, N>, policy: &Policy) {
        if self.removed {
            self.judge(Treatment::FadeIn, 0.0, 0.0);
        }
        if entity.position == self.position && entity.angle == self.angle {
            return self.place(entity);
        }
        let back = difference(self.position, entity.position);
        let turn_back = shortest(self.angle - entity.angle);
        let old_speed = self.stated_speed.unwrap_or_else(|| self.speed());
        let speed = old_speed.max(entity.speed.unwrap_or(0.0));
        self.offset = add_scaled(self.offset, back, 1.0);
        self.angle_offset = shortest(self.angle_offset + turn_back);
        if !self.error().is_finite() || self.error() > policy.snap_distance_at(speed) {
            self.snap(SnapReason::TooFar);
        } else if !self.removed {
            self.judge(Treatment::Glide, length(back), turn_back);
        }
        self.place(entity);
    }

    fn speed(&self) -> f32 {
        if self.has_jumped { self.speed_before } else { length(self.motion) }
    }

    pub(super) fn place(&mut self, entity: &Entity<Id, N>) {
        self.position = entity.position;
        self.angle = entity.angle;
        self.stated_speed = entity.speed;
        self.removed = false;
    }

    pub(super) fn fade_in(&mut self) {
        self.opacity = 0.0;
        self.judge(Treatment::FadeIn, 0.0, 0.0);
    }

    pub(super) fn fade_out(&mut self) {
        self.removed = true;
        self.stop_blending();
        self.judge(Treatment::FadeOut, 0.0, 0.0);
    }

    pub(super) fn stop_blending(&mut self) {
        (self.motion, self.spin, self.has_jumped) = ([0.0; N], 0.0, true);
    }

    pub(super) fn snap(&mut self, reason: SnapReason) {
        self.judge(Treatment::Snap(reason), self.error(), self.angle_offset);
        self.offset = [0.0; N];
        self.angle_offset = 0.0;
    }

    pub(super) fn decay(&mut self, decay: &Decay) {
        let fade = if self.removed { -decay.fade } else { decay.fade };
        self.opacity = (self.opacity + fade).clamp(0.0, 1.0);
        if self.is_gliding() {
            let shrink = |error: f32, invisible: f32| {
                if error.abs() * decay.kept > invisible { error * decay.kept } else { 0.0 }
            };
            self.offset = self.offset.map(|part| shrink(part, decay.invisible));
            self.angle_offset = shrink(self.angle_offset, INVISIBLE_TURN);
        }
    }

    pub(super) fn take_correction(&mut self, cause: Option<Cause>) -> Option<Correction<Id>> {
        let Verdict { treatment, distance, turn } = self.verdict.take()?;
        Some(Correction { id: self.id.clone(), distance, turn, cause, treatment })
    }

    fn judge(&mut self, treatment: Treatment, distance: f32, turn: f32) {
        self.verdict = Some(Verdict { treatment, distance, turn: turn.abs() });
    }
}
