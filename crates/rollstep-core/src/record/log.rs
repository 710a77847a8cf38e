//! The confirmed records.

use super::{Bodies, Feed, RawRecord, Reorder};
use crate::Tick;
use crate::limits::{MAX_BACKLOG_BYTES, MAX_BACKLOG_TICKS, MAX_RECORD};
use crate::wire::{Entries, Run};

/// The recent confirmed records, as entries, and the newest one decoded.
#[derive(Default)]
pub(crate) struct Log {
    head: RawRecord,
    feed: Feed,
    reorder: Reorder,
    history: u64,
    pub(crate) bodies: Bodies,
}

impl Log {
    /// Starts over from `head`, with room for `history` ticks.
    pub(crate) fn restart(&mut self, head: RawRecord, history: u64) {
        self.feed.restart(head.tick + 1);
        self.feed.reserve(history.min(4096) as usize, head.inputs.len());
        self.reorder.clear();
        (self.head, self.history) = (head, history);
    }

    /// The last confirmed tick's record.
    pub(crate) fn head(&self) -> &RawRecord {
        &self.head
    }

    pub(crate) fn feed(&self) -> &Feed {
        &self.feed
    }

    /// Confirms the next tick, unless the match is over, the entries are malformed or the log is full.
    pub(crate) fn append(&mut self, entries: &[u8]) -> bool {
        let has_room = entries.len() <= MAX_RECORD
            && self.feed.size() < 2 * MAX_BACKLOG_BYTES
            && self.head.tick.since(self.feed.first()) < 2 * MAX_BACKLOG_TICKS;
        let is_accepted = has_room && !self.head.is_last() && Entries(entries).are_well_formed();
        if is_accepted {
            self.head.advance(entries);
            self.feed.push(entries);
        }
        is_accepted
    }

    /// Takes in records that somebody else confirmed.
    pub(crate) fn accept(&mut self, run: Run<'_>) {
        let mut reorder = std::mem::take(&mut self.reorder);
        reorder.accept(run, self.feed.end(), |entries| self.append(entries));
        self.reorder = reorder;
    }

    /// Whether records wait behind one that is missing.
    pub(crate) fn has_gap(&self) -> bool {
        self.reorder.has_gap(self.feed.end())
    }

    /// Drops records that wait behind a gap, because an election may have voided them.
    pub(crate) fn forget_early_runs(&mut self) {
        self.reorder.clear();
    }

    /// The oldest record that the limits allow keeping for others.
    pub(crate) fn backlog_floor(&self) -> Tick {
        let shortened = self.feed.first() + self.head.tick.since(self.feed.first()) / 8;
        if self.feed.size() > MAX_BACKLOG_BYTES {
            shortened
        } else if self.bodies.size() > MAX_BACKLOG_BYTES {
            // One player's bodies must not cost the others their history.
            shortened.min(self.head.tick - self.history)
        } else {
            self.head.tick - MAX_BACKLOG_TICKS
        }
    }

    pub(crate) fn drop_before(&mut self, tick: Tick) {
        self.feed.drop_before(tick);
        self.bodies.sweep(&self.head, self.feed.first());
    }
}
