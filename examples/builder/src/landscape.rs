//! The map that a match starts with.

use std::collections::BTreeMap;

use rollstep::determinism::Rng;

use crate::grid::{Area, Cell, Heading};
use crate::map::{MAX_OBJECTS, Map, Piece};

/// Where the scripted editors work. It starts empty, and is small so that they get in each other's way.
pub const SITE: Area = Area { corner: Cell::new(496, 496), side: 32 };

/// A rail network of this many objects, up to [`MAX_OBJECTS`].
pub fn landscape(objects: usize, seed: u64) -> Map {
    let mut rng = Rng::new(seed);
    let mut pieces = BTreeMap::new();
    let (mut cell, mut heading) = (SITE.corner, Heading::East);
    while pieces.len() < objects.min(MAX_OBJECTS) {
        if !Area::MAP.contains(cell) || SITE.contains(cell) {
            (cell, heading) = (Area::MAP.random_cell(&mut rng), heading.turned(1));
            continue;
        }
        let piece =
            if rng.chance(0.005) { Piece::Station(place_name(&mut rng)) } else { Piece::Track };
        pieces.insert(cell, piece);
        if rng.chance(0.02) {
            heading = heading.turned(if rng.chance(0.5) { 1 } else { 3 });
        }
        cell = cell.towards(heading);
    }
    pieces.into_iter().collect()
}

pub(crate) fn place_name(rng: &mut Rng) -> String {
    const STARTS: [&str; 8] = ["Ash", "Elm", "Fern", "Mill", "Oak", "Salt", "Stone", "Wolf"];
    const ENDS: [&str; 8] = ["bury", "dale", "ford", "gate", "ham", "wick", " & Sea", " <West>"];
    [STARTS, ENDS].map(|parts| parts[rng.range(0..parts.len())]).concat()
}
