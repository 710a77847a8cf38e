//! Walls and rocks. They follow from a seed, so they take no room in a snapshot.

use rollstep::determinism::Rng;
use serde::{Deserialize, Serialize};

use crate::Vec2;

/// The side of a plot. Each has at most one rock, which no body in another plot can touch.
const PLOT: f32 = 8.0;
const SQUARE_METRES_PER_MONSTER: f32 = 20.0;

/// A square field with its corner at the origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terrain {
    seed: u64,
    plots: u8,
}

/// Something to go around.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rock {
    /// Its centre.
    pub position: Vec2,
    /// Its radius.
    pub radius: f32,
}

impl Terrain {
    pub(crate) fn new(seed: u64, monsters: usize) -> Self {
        let side = (monsters as f32 * SQUARE_METRES_PER_MONSTER).sqrt();
        Self { seed: Rng::new(seed).next_u64(), plots: ((side / PLOT).ceil() as u8).max(4) }
    }

    /// The length of a side.
    pub fn size(self) -> f32 {
        f32::from(self.plots.max(1)) * PLOT
    }

    /// The middle of the field.
    pub fn centre(self) -> Vec2 {
        Vec2::new(self.size(), self.size()) * 0.5
    }

    /// The rocks in and around the rectangle between two corners.
    pub fn rocks(self, from: Vec2, to: Vec2) -> impl Iterator<Item = Rock> {
        let ([left, top], [right, bottom]) = (self.plot(from), self.plot(to));
        (top..=bottom).flat_map(move |y| (left..=right).filter_map(move |x| self.rock([x, y])))
    }

    /// The nearest place where a body of `radius` is clear of rocks and walls.
    pub(crate) fn clear(self, place: Vec2, radius: f32) -> Vec2 {
        let inside = |part: f32| part.max(radius).min(self.size() - radius);
        let place = Vec2::new(inside(place.x), inside(place.y));
        // Most bodies touch nothing, and finding that out first spares a branch that is a coin toss.
        let (rock, is_there) = self.site(self.plot(place));
        let moved = place.kept_from(rock.position, rock.radius + radius);
        if moved != place && is_there { moved } else { place }
    }

    /// `direction`, bent along the rock that it is about to run into.
    pub(crate) fn steer(self, place: Vec2, direction: Vec2) -> Vec2 {
        let Some(rock) = self.rock(self.plot(place)) else { return direction };
        let ahead = rock.position - place;
        let distance = ahead.length();
        if distance > rock.radius + 1.0 || ahead.dot(direction) <= 0.0 {
            return direction;
        }
        let along = ahead.sideways() * (1.0 / distance);
        if along.dot(direction) < 0.0 { along * -1.0 } else { along }
    }

    pub(crate) fn random_place(self, rng: &mut Rng, radius: f32) -> Vec2 {
        let direction = Vec2::from_angle(rng.unit_f32() * std::f32::consts::TAU);
        let distance = rng.unit_f32().sqrt() * self.size() / 2.0;
        self.clear(self.centre() + direction * distance, radius)
    }

    fn plot(self, place: Vec2) -> [u8; 2] {
        [place.x, place.y].map(|part| ((part / PLOT) as u8).min(self.plots.saturating_sub(1)))
    }

    fn rock(self, plot: [u8; 2]) -> Option<Rock> {
        let (rock, is_there) = self.site(plot);
        is_there.then_some(rock)
    }

    /// The rock that a plot would have, and whether it does.
    fn site(self, [x, y]: [u8; 2]) -> (Rock, bool) {
        let plot = u64::from(u16::from_le_bytes([x, y])).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let rolls = Rng::from_state(self.seed ^ plot).next_u32().to_le_bytes();
        let [presence, across, down, size] = rolls.map(|roll| f32::from(roll) / 256.0);
        let within = |plot: u8, roll: f32| f32::from(plot) * PLOT + 2.8 + roll * 2.4;
        let position = Vec2::new(within(x, across), within(y, down));
        (Rock { position, radius: 0.7 + size * 0.7 }, presence < 0.7)
    }
}
