use std::f32::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::Vec2;

const FULL_TILT: f32 = 127.0;

/// What a player does in one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// A stick that is held. A length of 127 is full speed.
    pub walk: [i8; 2],
    /// A press that starts a sword swing.
    pub swing: Option<Aim>,
    /// A press that fires a bolt.
    pub shoot: Option<Aim>,
}

impl Input {
    /// Walks at full speed in `direction`, or stands if it has no length.
    pub fn walking(direction: Vec2) -> Self {
        let tilt = direction * (FULL_TILT / direction.length().max(1e-6));
        Self { walk: [tilt.x as i8, tilt.y as i8], ..Self::default() }
    }

    /// Keeps a stick that is pushed into a corner from outrunning the others.
    pub(crate) fn within_limits(self) -> Self {
        let stick = self.stick();
        if stick.length() > 1.0 { Self { walk: Self::walking(stick).walk, ..self } } else { self }
    }

    pub(crate) fn stick(self) -> Vec2 {
        Vec2::new(f32::from(self.walk[0]) / FULL_TILT, f32::from(self.walk[1]) / FULL_TILT)
    }
}

/// One of 256 directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Aim(i8);

impl Aim {
    /// The nearest one to `direction`.
    pub fn along(direction: Vec2) -> Self {
        // Through a wider integer, so that half a turn wraps round instead of saturating.
        Self((direction.angle() / TAU * 256.0).round() as i32 as i8)
    }

    pub(crate) fn angle(self) -> f32 {
        f32::from(self.0) / 256.0 * TAU
    }
}
