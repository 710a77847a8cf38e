//! A time between two ticks.

use serde::{Deserialize, Serialize};

use crate::Tick;

/// The parts of a tick that are told apart.
const PARTS: u64 = 256;

/// The time that a frame shows: a tick, and how far the picture has come towards it from the tick
/// before, in 256ths. A shot carries one, to say what its shooter saw.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Moment(u64);

impl Moment {
    /// The moment that is `blend` of the way from the tick before `tick` to `tick`, as a session's
    /// `tick` and `blend` give it. A blend outside 0 to 1 counts as the nearer of the two.
    pub fn new(tick: Tick, blend: f32) -> Self {
        let short = ((1.0 - blend.clamp(0.0, 1.0)) * PARTS as f32).round() as u64;
        Self(tick.get().saturating_mul(PARTS).saturating_sub(short))
    }

    /// The first tick that is not before it.
    pub const fn tick(self) -> Tick {
        Tick::new(self.0.div_ceil(PARTS))
    }

    /// How far it is from the tick before its [`tick`](Self::tick): above 0, and at most 1.
    pub fn blend(self) -> f32 {
        (self.0.wrapping_sub(1) % PARTS + 1) as f32 / PARTS as f32
    }

    /// How many ticks this is after `earlier`, or 0 if it is not after it.
    pub fn since(self, earlier: Self) -> f32 {
        self.0.saturating_sub(earlier.0) as f32 / PARTS as f32
    }
}

impl From<Tick> for Moment {
    fn from(tick: Tick) -> Self {
        Self::new(tick, 1.0)
    }
}
