//! What recent confirmed ticks have emitted. A repair brings the host's to a guest whose own were wrong.

use std::collections::VecDeque;

use crate::Tick;
use crate::game::Emitted;

/// Of each kind.
const MOST_KEPT: usize = 256;
/// Leaves room in a message for the rest of a repair's offer.
const MOST_BYTES: usize = 16 << 10;
/// What an effect takes at most besides its value.
const OVERHEAD_BYTES: usize = 22;

/// Held effects are kept apart, so that sparks and footsteps can't crowd out a reward.
#[derive(Default)]
pub(crate) struct Emissions {
    held: VecDeque<(Tick, Emitted)>,
    others: VecDeque<(Tick, Emitted)>,
}

impl Emissions {
    pub(super) fn push(&mut self, tick: Tick, emitted: &Emitted) {
        let list = if emitted.held { &mut self.held } else { &mut self.others };
        // All at once, so that steady play does not allocate.
        list.reserve_exact(MOST_KEPT - list.len());
        if list.len() == MOST_KEPT {
            list.pop_front();
        }
        list.push_back((tick, emitted.clone()));
    }

    /// Those that go with the state of `last`, to a guest that is right through `after`. Oldest first.
    pub(crate) fn for_guest(&self, after: Tick, last: Tick) -> Vec<(Tick, Emitted)> {
        let newest_first = self.held.iter().rev().chain(self.others.iter().rev());
        let (mut room, mut found) = (MOST_BYTES, Vec::new());
        for entry in newest_first.filter(|(tick, _)| after < *tick && *tick <= last) {
            if let Some(rest) = room.checked_sub(OVERHEAD_BYTES + entry.1.payload.len()) {
                room = rest;
                found.push(entry.clone());
            }
        }
        found.reverse();
        found.sort_by_key(|(tick, _)| *tick);
        found
    }

    /// Puts the host's, through `last`, in place of those after `agreed`.
    pub(super) fn correct(&mut self, agreed: Tick, last: Tick, hosts: &mut Vec<(Tick, Emitted)>) {
        hosts.retain(|(tick, _)| agreed < *tick && *tick <= last);
        hosts.truncate(2 * MOST_KEPT);
        for list in [&mut self.held, &mut self.others] {
            list.retain(|(tick, _)| *tick <= agreed.min(last));
        }
        hosts.iter().for_each(|(tick, emitted)| self.push(*tick, emitted));
    }
}
