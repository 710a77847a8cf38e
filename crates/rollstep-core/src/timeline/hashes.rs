//! The hashes of recent confirmed states.

use std::collections::VecDeque;

use crate::Tick;

#[derive(Clone, Copy, Default)]
pub(crate) struct Hashed {
    pub(crate) tick: Tick,
    pub(crate) hash: u64,
    /// Covers this hash and all before it, so that comparing one compares them all.
    pub(crate) chain: u64,
}

#[derive(Default)]
pub(crate) struct Hashes {
    list: VecDeque<Hashed>,
    /// The chain before the first of the list.
    base: u64,
}

impl Hashes {
    /// Forgets everything, and goes on from `chain`.
    pub(super) fn restart(&mut self, chain: u64, room: u64) {
        self.list.clear();
        self.list.reserve(room.min(4096) as usize);
        self.base = chain;
    }

    pub(super) fn push(&mut self, tick: Tick, hash: u64) {
        let mixed = (self.chain_through(tick) ^ hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.list.push_back(Hashed { tick, hash, chain: mixed ^ mixed >> 32 });
    }

    pub(crate) fn get(&self, tick: Tick) -> Option<Hashed> {
        self.latest_through(tick).filter(|hashed| hashed.tick == tick)
    }

    /// The newest that is not after `tick`.
    pub(crate) fn latest_through(&self, tick: Tick) -> Option<Hashed> {
        let newest = self.list.back()?;
        // With a hash on every tick, the place is known without a search.
        let guess = (self.list.len() as u64 - 1).checked_sub(newest.tick.since(tick));
        match guess.map(|index| self.list[index as usize]) {
            Some(hashed) if hashed.tick == tick.min(newest.tick) => Some(hashed),
            _ => {
                let after = self.list.partition_point(|hashed| hashed.tick <= tick);
                after.checked_sub(1).map(|index| self.list[index])
            }
        }
    }

    pub(crate) fn chain_through(&self, tick: Tick) -> u64 {
        self.latest_through(tick).map_or(self.base, |hashed| hashed.chain)
    }

    pub(crate) fn after(&self, tick: Tick) -> impl Iterator<Item = &Hashed> {
        self.list.range(self.list.partition_point(|hashed| hashed.tick <= tick)..)
    }

    /// Forgets those before `tick`, but for the newest of them.
    pub(crate) fn drop_before(&mut self, tick: Tick) {
        while self.list.get(1).is_some_and(|second| second.tick < tick)
            && let Some(dropped) = self.list.pop_front()
        {
            self.base = dropped.chain;
        }
    }
}
