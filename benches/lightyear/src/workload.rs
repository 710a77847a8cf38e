//! The entities and their motion, computed beforehand so that it costs neither server anything.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub const ENTITIES: usize = 200;
/// The entities stop after this many ticks.
pub const MOVING_TICKS: usize = 480;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thing {
    pub x: f32,
    pub y: f32,
    pub counter: u16,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Workload {
    Moving,
    Resting,
    Empty,
}

impl Workload {
    pub fn at(self, tick: usize) -> &'static [Thing] {
        static TICKS: LazyLock<Vec<Vec<Thing>>> = LazyLock::new(wander);
        match self {
            Self::Moving => &TICKS[tick.min(MOVING_TICKS)],
            Self::Resting => &TICKS[0],
            Self::Empty => &[],
        }
    }
}

fn wander() -> Vec<Vec<Thing>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut between = |low: f32, high: f32| low + (high - low) * random.f32();
    let mut ticks = vec![Vec::new(); MOVING_TICKS + 1];
    for _ in 0..ENTITIES {
        let (mut x, mut y) = (between(-100.0, 100.0), between(-100.0, 100.0));
        let mut counter = between(0.0, 65536.0) as u16;
        let (speed, mut heading, mut turn) = (between(1.0, 6.0), between(0.0, TAU), 0.0);
        for (tick, things) in ticks.iter_mut().enumerate() {
            things.push(Thing { x, y, counter });
            if tick % 30 == 0 {
                turn = between(-1.5, 1.5);
            }
            heading += turn / 60.0;
            if x.abs().max(y.abs()) > 100.0 {
                heading = (-y).atan2(-x);
            }
            x += heading.cos() * speed / 60.0;
            y += heading.sin() * speed / 60.0;
            counter = counter.wrapping_add(between(1.0, 4.0) as u16);
        }
    }
    ticks
}
