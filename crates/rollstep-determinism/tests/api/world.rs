//! A state that uses every serde shape and every attribute.

use std::collections::{HashMap, HashSet};

use rollstep_determinism::{Rng, Shared, SharedMap, field};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Order {
    Idle,
    Follow(u32),
    Go(i16, i16),
    Say { text: String, loud: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Monster {
    pub(crate) hp: u32,
    pub(crate) position: [f32; 2],
    pub(crate) order: Option<Order>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct World {
    pub(crate) monsters: Vec<Monster>,
    pub(crate) scores: HashMap<String, i64>,
    #[serde(with = "field::unordered")]
    pub(crate) visited: HashSet<u32>,
    #[serde(with = "field::unordered")]
    pub(crate) loot: Vec<char>,
    #[serde(with = "field::Rounded::<2>")]
    pub(crate) camera: (f32, f64),
    #[serde(with = "field::unhashed")]
    pub(crate) frames: u128,
    #[serde(with = "field::pod")]
    pub(crate) heights: Vec<[u16; 2]>,
    pub(crate) terrain: Shared<Vec<u8>>,
    pub(crate) stations: SharedMap<u64, Monster>,
}

pub(crate) fn monster(rng: &mut Rng) -> Monster {
    let orders = [
        Order::Idle,
        Order::Follow(9),
        Order::Go(-3, 400),
        Order::Say { text: "hé".into(), loud: true },
    ];
    let order = orders.into_iter().nth(rng.range(0..5));
    Monster { hp: rng.range(0..1000), position: [rng.unit_f32(), rng.unit_f32()], order }
}

/// Each call builds new hash maps, so two worlds from one seed iterate in different orders.
pub(crate) fn world(seed: u64, size: u32) -> World {
    let rng = &mut Rng::new(seed);
    World {
        monsters: (0..size).map(|_| monster(rng)).collect(),
        scores: (0..size).map(|index| (format!("p{index}"), rng.range(-99..99))).collect(),
        visited: (0..size).map(|_| rng.next_u32()).collect(),
        loot: vec!['a', 'b', 'b'],
        camera: (1.0, 0.0),
        frames: 0,
        heights: (0..size).map(|_| [rng.range(0..999), 1]).collect(),
        terrain: Shared::new((0..size).map(|_| rng.range(0..200)).collect()),
        stations: (0..size).map(|index| (u64::from(index) << 32, monster(rng))).collect(),
    }
}
