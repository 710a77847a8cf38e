use std::time::Duration;

use super::transform::Delta;
use crate::motion::is_teleport;

/// The share of the snap distance below which a glide is over.
const INVISIBLE: f32 = 1e-6;
const LONGEST_EXTRAPOLATION: Duration = Duration::from_secs(1);

/// When a corrected entity glides, how fast, and when it snaps instead.
///
/// Distances are in the game's own units. A negative or NaN value counts as 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Policy {
    snap_distance: f32,
    snap_ticks: f32,
    teleport_distance: f32,
    half_life: Duration,
    fade: Duration,
    pub(super) extrapolation: Duration,
    pub(super) neighbour_radius: f32,
    pub(super) budget: f32,
    pub(super) budget_radius: f32,
}

impl Policy {
    /// A standing entity snaps once it is drawn more than `snap_distance` from its true place.
    /// Twice a character's width is a good start. Those of neighbours and the budget default to
    /// multiples of it.
    pub fn new(snap_distance: f32) -> Self {
        let snap_distance = snap_distance.max(0.0);
        Self {
            snap_distance,
            snap_ticks: 15.0,
            teleport_distance: f32::INFINITY,
            extrapolation: Duration::from_millis(100),
            half_life: Duration::from_millis(70),
            fade: Duration::from_millis(150),
            neighbour_radius: snap_distance,
            budget: snap_distance * 8.0,
            budget_radius: snap_distance * 4.0,
        }
    }

    /// Shows every correction at once. Poses are still blended between ticks.
    pub fn off() -> Self {
        Self::new(0.0).snap_ticks(0.0).half_life(Duration::ZERO).fade(Duration::ZERO)
    }

    /// The time in which half of an error disappears, at any frame rate. Default: 70 ms.
    pub fn half_life(self, half_life: Duration) -> Self {
        Self { half_life, ..self }
    }

    /// Adds to a moving entity's snap distance what it covers in this many ticks. Default: 15.
    pub fn snap_ticks(self, ticks: f32) -> Self {
        Self { snap_ticks: ticks.max(0.0), ..self }
    }

    /// A move of more than this in one tick is a teleport, and is not blended, unless the entity was
    /// going much the same way in the tick before. The snap distance is a good start.
    /// Default: no limit, so every move is blended.
    pub fn teleport_distance(self, distance: f32) -> Self {
        Self { teleport_distance: distance.max(0.0), ..self }
    }

    /// How long an entity that is drawn in the past goes on as it was when no more states arrive,
    /// up to 1 s. Then it stands still. Default: 100 ms.
    pub fn extrapolation(self, limit: Duration) -> Self {
        Self { extrapolation: limit.min(LONGEST_EXTRAPOLATION), ..self }
    }

    /// Entities this close to one that snaps do so too, but don't pass it on. 0 turns that off.
    /// Default: the snap distance.
    pub fn neighbour_radius(self, radius: f32) -> Self {
        Self { neighbour_radius: radius.max(0.0), ..self }
    }

    /// Snaps everything once the errors within `radius` of an entity in
    /// [focus](super::Smoother::set_focus) add up to more than `total`. Default: 8 snap distances
    /// within 4.
    pub fn budget(self, total: f32, radius: f32) -> Self {
        Self { budget: total.max(0.0), budget_radius: radius.max(0.0), ..self }
    }

    /// How long an entity takes to appear or vanish when a correction creates or removes it.
    /// Default: 150 ms.
    pub fn fade(self, fade: Duration) -> Self {
        Self { fade, ..self }
    }

    pub(super) fn is_too_far<const N: usize>(&self, error: &Delta<N>, speed: f32) -> bool {
        // `max` drops the NaN of an endless allowance for an entity that stands still.
        let limit = self.snap_distance + (speed * self.snap_ticks).max(0.0);
        !error.distance().is_finite() || error.distance() > limit
    }

    /// `stated` is how far the game has said that the entity moves in that time.
    pub(super) fn is_teleport<const N: usize>(
        &self,
        moved: &Delta<N>,
        before: &Delta<N>,
        stated: Option<f32>,
    ) -> bool {
        let limit = self.teleport_distance + stated.unwrap_or(0.0).max(0.0);
        is_teleport(moved.shift, before.shift, limit)
    }

    pub(super) fn decay_over(&self, elapsed: Duration) -> Decay {
        let share_of = |span: Duration| {
            if span.is_zero() { f32::INFINITY } else { elapsed.div_duration_f32(span) }
        };
        Decay {
            kept: (-share_of(self.half_life)).exp2(),
            fade: share_of(self.fade),
            invisible: (self.snap_distance * INVISIBLE).min(1e-4),
        }
    }
}

/// What the time of one frame does to every entity.
pub(super) struct Decay {
    /// The share of an error that is left.
    pub(super) kept: f32,
    /// The change in opacity.
    pub(super) fade: f32,
    /// An error below this is dropped.
    pub(super) invisible: f32,
}
