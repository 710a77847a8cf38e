//! Whether the server may be allocated, as the game and the threads that talk to Agones see it.

use std::time::{Duration, Instant};

/// How long Agones may take to apply a label, so that an older value may still be on its way.
pub(super) const LABEL_DELAY: Duration = Duration::from_secs(1);
const WITHDRAWAL_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Offer {
    is_watched: bool,
    /// The free matches in the label, as the watch last showed it.
    shown: Option<usize>,
    /// Allocations that the game has not taken yet.
    unread: usize,
    /// Allocations that it has taken, and whose matches it may still be opening.
    taken: usize,
    withdrawn_at: Option<Instant>,
}

impl Offer {
    /// Both come in one call, or the reporter could undo the zero that an allocation has just set.
    pub(super) fn watched(&mut self, shown: Option<usize>, is_new_allocation: bool) {
        (self.is_watched, self.shown) = (true, shown);
        self.unread += usize::from(is_new_allocation);
    }

    pub(super) fn watch_ended(&mut self) {
        self.is_watched = false;
    }

    pub(super) fn allocation_taken(&mut self) {
        self.unread -= 1;
        self.taken += 1;
    }

    pub(super) fn allocations_handled(&mut self) {
        self.taken = 0;
    }

    pub(super) fn is_watched(&self) -> bool {
        self.is_watched
    }

    pub(super) fn shown(&self) -> Option<usize> {
        self.shown
    }

    /// Agones keeps only the last allocation's metadata, so the server takes one at a time, and
    /// none that it would not hear of.
    pub(super) fn is_open(&self) -> bool {
        self.is_watched && self.unread + self.taken == 0 && self.withdrawn_at.is_none()
    }

    /// Returns whether no allocation waits or can still come.
    pub(super) fn withdraw(&mut self) -> bool {
        let waited = self.withdrawn_at.get_or_insert_with(Instant::now).elapsed();
        let is_confirmed = self.is_watched && self.shown == Some(0) && waited >= LABEL_DELAY;
        self.unread == 0 && (is_confirmed || waited >= WITHDRAWAL_PATIENCE)
    }
}
