//! Picks the effects that a game has not seen yet out of ticks that ggrs runs again and again.

use std::collections::{BTreeMap, VecDeque};

use rollstep::{Effects, StepOutcome, Tick};

/// Steps whose effects wait for the game to read them.
const MAX_UNREAD: usize = 4096;
/// ggrs keeps the inputs of so many frames, and can't roll back further.
const DEEPEST_ROLLBACK: u64 = 128;

pub(crate) struct Sieve<G> {
    unread: VecDeque<(Tick, StepOutcome<G>)>,
    /// Serialized, to compare them.
    seen: BTreeMap<Tick, Vec<Vec<u8>>>,
}

impl<G> Sieve<G> {
    pub(crate) fn new() -> Self {
        Self { unread: VecDeque::new(), seen: BTreeMap::new() }
    }

    pub(crate) fn add(&mut self, tick: Tick, outcome: StepOutcome<G>) {
        if self.unread.len() == MAX_UNREAD {
            self.unread.pop_front();
        }
        self.unread.push_back((tick, outcome));
    }
}

impl<G: Effects> Sieve<G> {
    pub(crate) fn take_new(&mut self) -> Vec<G::Effect> {
        let mut new = Vec::new();
        for (tick, outcome) in self.unread.drain(..) {
            self.seen.retain(|&old, _| old + DEEPEST_ROLLBACK >= tick);
            let mut earlier = self.seen.remove(&tick).unwrap_or_default();
            let mut seen = Vec::new();
            for effect in outcome.effects() {
                let bytes = postcard::to_stdvec(&effect).unwrap_or_default();
                match earlier.iter().position(|old| *old == bytes) {
                    Some(index) => drop(earlier.swap_remove(index)),
                    None => new.push(effect),
                }
                seen.push(bytes);
            }
            seen.append(&mut earlier);
            if !seen.is_empty() {
                self.seen.insert(tick, seen);
            }
        }
        new
    }
}
