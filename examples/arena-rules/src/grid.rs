use std::iter;

use crate::{Vec2, World};

const CELL: f32 = 4.0;
/// The largest monster's radius, plus the most that one moves after the grid is built.
const SLACK: f32 = 1.5;
const END: u32 = u32::MAX;

/// Finds the monsters near a place without looking at the others.
#[derive(Default)]
pub(crate) struct Grid {
    side: usize,
    /// By cell, the first monster of a chain through `next`.
    first: Vec<u32>,
    next: Vec<u32>,
}

impl Grid {
    pub(crate) fn rebuild(&mut self, world: &World) {
        // A client with a view has no monsters, however large the field is.
        self.side =
            if world.monsters.is_empty() { 1 } else { (world.terrain.size() / CELL) as usize };
        self.first.clear();
        self.first.resize(self.side * self.side, END);
        self.next.resize(world.monsters.len(), END);
        for (index, monster) in world.monsters.iter().enumerate() {
            let cell = self.line(monster.position.y) * self.side + self.line(monster.position.x);
            self.next[index] = std::mem::replace(&mut self.first[cell], index as u32);
        }
    }

    /// The index of every monster that reaches to within `range` of `place`, and some more.
    pub(crate) fn near(&self, place: Vec2, range: f32) -> impl Iterator<Item = usize> {
        let span = move |part| self.line(part - range - SLACK)..=self.line(part + range + SLACK);
        let cells = span(place.y).flat_map(move |y| span(place.x).map(move |x| y * self.side + x));
        let link = |index: u32| (index != END).then_some(index as usize);
        cells.flat_map(move |cell| {
            iter::successors(link(self.first[cell]), move |&index| link(self.next[index]))
        })
    }

    fn line(&self, part: f32) -> usize {
        ((part / CELL) as usize).min(self.side - 1)
    }
}
