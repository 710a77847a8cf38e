//! The states that a guest keeps while it waits for a repair.

use crate::Tick;
use crate::game::world::World;
use crate::timeline::{Kept, Settled};

/// A further state is kept this often, which bounds the ticks to run from one.
const INTERVAL: u64 = 32;

/// Own states, from which to work out that of whichever tick the host offers.
pub(super) struct Bases {
    /// Oldest first: those that were at hand at the request, then the two newest.
    states: Vec<Kept>,
    at_request: usize,
}

impl Bases {
    /// The settled state, and the recent ones after `agreed`.
    pub(super) fn new(world: &mut dyn World, settled: &mut Settled, agreed: Tick) -> Self {
        let mut states: Vec<_> =
            settled.recent.iter().filter(|kept| kept.record.tick > agreed).cloned().collect();
        states.push(settled.keep(world));
        Self { at_request: states.len(), states }
    }

    pub(super) fn oldest(&self) -> Tick {
        self.states[0].record.tick
    }

    /// The newest state from which `tick` can be reached.
    pub(super) fn leading_to(&self, tick: Tick) -> Option<&Kept> {
        self.states.iter().rfind(|base| base.record.tick <= tick)
    }

    /// Keeps the settled state now and then, until it has passed the `offered` tick.
    pub(super) fn follow(
        &mut self,
        world: &mut dyn World,
        settled: &mut Settled,
        offered: Option<Tick>,
    ) {
        let tick = settled.tick();
        let is_due = self.states.last().is_none_or(|it| tick.since(it.record.tick) >= INTERVAL);
        if offered.map_or(is_due, |offered| tick == offered || is_due && tick < offered) {
            if self.states.len() >= self.at_request + 2 {
                self.states.remove(self.at_request);
            }
            self.states.push(settled.keep(world));
        }
    }
}
