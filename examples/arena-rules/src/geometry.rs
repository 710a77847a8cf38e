//! Vectors and angles that come out the same on every platform.

use std::ops::{Add, AddAssign, Mul, Sub};

#[cfg(not(feature = "std-trig"))]
use rollstep::determinism::math;
use serde::{Deserialize, Serialize};

#[cfg(feature = "std-trig")]
#[allow(clippy::disallowed_methods, reason = "this feature exists to be unportable")]
mod math {
    pub(super) fn sin_cos(angle: f32) -> (f32, f32) {
        angle.sin_cos()
    }

    pub(super) fn atan2(y: f32, x: f32) -> f32 {
        y.atan2(x)
    }
}

/// A place or a direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vec2 {
    /// To the right.
    pub x: f32,
    /// Down.
    pub y: f32,
}

impl Vec2 {
    /// The vector with these parts.
    pub const fn new(x: f32, y: f32) -> Self {
        Self { x, y }
    }

    /// The direction of an angle in radians, with length 1.
    pub fn from_angle(angle: f32) -> Self {
        let (y, x) = math::sin_cos(angle);
        Self { x, y }
    }

    /// Its angle, from -π to π.
    pub fn angle(self) -> f32 {
        math::atan2(self.y, self.x)
    }

    /// Its length.
    pub fn length(self) -> f32 {
        self.dot(self).sqrt()
    }

    /// How far it is from `other`.
    pub fn distance(self, other: Self) -> f32 {
        (self - other).length()
    }

    pub(crate) fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y
    }

    /// A quarter turn.
    pub(crate) fn sideways(self) -> Self {
        Self::new(-self.y, self.x)
    }

    /// The nearest place that is at least `gap` from `obstacle`.
    pub(crate) fn kept_from(self, obstacle: Self, gap: f32) -> Self {
        let away = self - obstacle;
        if away.dot(away) >= gap * gap {
            return self;
        }
        let length = away.length();
        obstacle + if length > 1e-4 { away * (gap / length) } else { Self::new(gap, 0.0) }
    }
}

impl From<Vec2> for [f32; 2] {
    fn from(vector: Vec2) -> Self {
        [vector.x, vector.y]
    }
}

impl Add for Vec2 {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl AddAssign for Vec2 {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Vec2 {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f32> for Vec2 {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self::new(self.x * factor, self.y * factor)
    }
}
