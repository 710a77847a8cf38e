//! What a viewer may know of the records: who is in the match, and what it did itself.

use std::sync::Arc;

use crate::context::Context;
use crate::record::{Feed, RawRecord, SlotInput};
use crate::wire::{Entries, Entry, Op};
use crate::{PeerId, Players, Tick};

/// The record that `peer` starts from.
pub(super) fn redact(record: &RawRecord, peer: PeerId) -> RawRecord {
    let mut record = record.clone();
    let roster = Arc::make_mut(&mut record.roster);
    roster.seats.iter_mut().filter(|seat| seat.peer != peer).for_each(|seat| seat.next_command = 0);
    let idle = SlotInput { bytes: roster.idle_input, ..SlotInput::default() };
    let others = Players::first_slots(record.inputs.len()) - roster.players_of(peer);
    others.iter().for_each(|player| record.inputs[player.index()] = idle);
    record
}

/// The records after that one.
#[derive(Default)]
pub(super) struct OwnRecords {
    feed: Feed,
    entries: Vec<u8>,
}

impl OwnRecords {
    pub(super) fn after(tick: Tick) -> Self {
        let mut records = Self::default();
        records.feed.restart(tick + 1);
        records
    }

    pub(super) fn feed(&self) -> &Feed {
        &self.feed
    }

    /// Follows the log.
    pub(super) fn update(&mut self, cx: &Context, peer: PeerId) {
        let seat = cx.roster().active_seat(peer);
        while let Some(entries) = cx.log.feed().get(self.feed.end()) {
            // Until it joined, its slots were somebody else's.
            let seat = seat.filter(|seat| seat.joined < self.feed.end());
            let is_own = |player| seat.is_some_and(|seat| seat.players.contains(player));
            self.entries.clear();
            for (entry, bytes) in Entries(entries) {
                let is_allowed = match entry {
                    Entry::Input(player, _) | Entry::Op(Op::RewindLimit { player, .. }) => {
                        is_own(player)
                    }
                    Entry::Op(Op::Command { id, .. } | Op::LargeCommand { id, .. }) => {
                        seat.is_some_and(|seat| seat.id == id.seat)
                    }
                    Entry::Op(
                        Op::Join { .. }
                        | Op::Leave { .. }
                        | Op::Elected(_)
                        | Op::Mode(_)
                        | Op::Pause(_)
                        | Op::End
                        | Op::Bots(_)
                        | Op::Profile { .. },
                    ) => true,
                };
                if is_allowed {
                    self.entries.extend_from_slice(bytes);
                }
            }
            self.feed.push(&self.entries);
        }
        self.feed.drop_before(cx.log.feed().first());
    }
}
