//! The least that a rollback library can do: one copy and one hash per tick, and a load per rollback.

use std::collections::VecDeque;
use std::hint::black_box;

use rollstep::{Game, Save};

use crate::rig::{Plain, Workload};

/// The states that a machine holds while an input is on its way to it.
const UNCONFIRMED: usize = 4;

type World = <Plain as Workload>::Game;

/// Has as many worlds as a match has, so that they compete for the cache in the same way.
pub(crate) struct Floor {
    machines: Vec<(World, VecDeque<<World as Save>::Snapshot>)>,
    workload: Plain,
    tick: u64,
}

impl Floor {
    pub(crate) fn new(workload: &Plain, players: usize) -> Self {
        let machine = |_| {
            let world = workload.world();
            let saved = (0..UNCONFIRMED).map(|_| world.save()).collect();
            (world, saved)
        };
        Self { machines: (0..players).map(machine).collect(), workload: workload.clone(), tick: 0 }
    }

    /// Returns the ticks of all machines together.
    pub(crate) fn play(&mut self, frames: u64) -> u64 {
        let players = self.machines.len();
        for _ in 0..frames {
            self.tick += 1;
            let input = |player, tick| self.workload.input(player, tick);
            let has_changed = |player| input(player, self.tick) != input(player, self.tick - 1);
            for (me, (world, saved)) in self.machines.iter_mut().enumerate() {
                let mut oldest = saved.pop_front().unwrap();
                black_box(world.hash(&oldest));
                if (0..players).any(|player| player != me && has_changed(player)) {
                    world.load(&oldest);
                }
                world.save_into(&mut oldest);
                saved.push_back(oldest);
            }
        }
        frames * players as u64
    }
}
