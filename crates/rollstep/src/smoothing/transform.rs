//! Where an entity is and how it is turned, and the change from one such place to another.

use std::f32::consts::{PI, TAU};

use super::policy::Decay;
use super::quaternion::{self, IDENTITY};
use crate::motion::{add_scaled, difference, length};

/// An error in an angle below this many radians is dropped.
const INVISIBLE_TURN: f32 = 1e-5;

/// Where to draw an entity in this frame.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pose<const N: usize = 2> {
    /// Its place between two ticks, plus what is left of its corrections.
    pub position: [f32; N],
    /// Its angle, likewise, in radians from -π to π.
    pub angle: f32,
    /// From 0 to 1. Below 1 only after a correction has created or removed it.
    pub opacity: f32,
    /// Its rotation, as a unit quaternion in the order x, y, z, w.
    pub rotation: [f32; 4],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Transform<const N: usize> {
    pub(super) position: [f32; N],
    pub(super) angle: f32,
    pub(super) rotation: [f32; 4],
}

impl<const N: usize> Transform<N> {
    pub(super) fn at(position: [f32; N]) -> Self {
        Self { position, angle: 0.0, rotation: IDENTITY }
    }

    /// The change that leads to `other`, turning the short way round.
    #[inline]
    pub(super) fn to(&self, other: &Self) -> Delta<N> {
        let (from, to) = (self.rotation, other.rotation);
        Delta {
            shift: difference(other.position, self.position),
            turn: shortest(other.angle - self.angle),
            twist: if from == to { [0.0; 3] } else { quaternion::between(from, to) },
        }
    }

    #[inline]
    pub(super) fn moved(&self, delta: &Delta<N>, factor: f32) -> Self {
        let turned = || quaternion::turned(self.rotation, delta.twist.map(|part| part * factor));
        Self {
            position: add_scaled(self.position, delta.shift, factor),
            angle: self.angle + delta.turn * factor,
            rotation: if delta.twist == [0.0; 3] { self.rotation } else { turned() },
        }
    }

    pub(super) fn pose(self, opacity: f32) -> Pose<N> {
        let Self { position, angle, rotation } = self;
        Pose { position, angle: shortest(angle), opacity, rotation }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Delta<const N: usize> {
    pub(super) shift: [f32; N],
    turn: f32,
    /// A rotation vector.
    twist: [f32; 3],
}

impl<const N: usize> Delta<N> {
    pub(super) const ZERO: Self = Self { shift: [0.0; N], turn: 0.0, twist: [0.0; 3] };

    pub(super) fn distance(&self) -> f32 {
        length(self.shift)
    }

    /// The larger of the turns of the angle and of the rotation, in radians.
    pub(super) fn radians(&self) -> f32 {
        self.turn.abs().max(length(self.twist))
    }

    pub(super) fn scaled(&self, factor: f32) -> Self {
        let scale = |part: f32| part * factor;
        Self { shift: self.shift.map(scale), turn: scale(self.turn), twist: self.twist.map(scale) }
    }

    /// This change, and then `next`.
    pub(super) fn then(&self, next: &Self) -> Self {
        let origin = Transform::at([0.0; N]);
        origin.to(&origin.moved(self, 1.0).moved(next, 1.0))
    }

    /// Lets a frame's time pass over an error.
    pub(super) fn decay(&mut self, decay: &Decay) {
        let shrink = |error: f32, invisible: f32| {
            if error.abs() * decay.kept > invisible { error * decay.kept } else { 0.0 }
        };
        self.shift = self.shift.map(|part| shrink(part, decay.invisible));
        self.turn = shrink(self.turn, INVISIBLE_TURN);
        self.twist = self.twist.map(|part| shrink(part, INVISIBLE_TURN));
    }
}

/// The same turn, the short way round. What is not a number is no turn.
#[inline]
fn shortest(turn: f32) -> f32 {
    if turn.abs() <= PI {
        turn
    } else if turn.is_finite() {
        (turn + PI).rem_euclid(TAU) - PI
    } else {
        0.0
    }
}
