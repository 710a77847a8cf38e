//! A bounded queue in which no sender can crowd out another.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};

use crate::PeerId;
use crate::limits::MAX_QUEUED_MESSAGES;

pub(crate) struct FairQueue<T> {
    /// Each sender's items, with their numbers in the order of arrival. No lane is empty.
    lanes: BTreeMap<PeerId, VecDeque<(u64, T)>>,
    len: usize,
    pushed: u64,
    last_served: PeerId,
}

impl<T> FairQueue<T> {
    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn is_full(&self) -> bool {
        self.len == MAX_QUEUED_MESSAGES
    }

    /// Whether an item from `sender` would find no room.
    pub(crate) fn is_full_for(&self, sender: PeerId) -> bool {
        let length = |sender| self.lanes.get(&sender).map_or(0, VecDeque::len);
        self.is_full() && Some(length(sender) + 1) >= self.busiest().map(length)
    }

    /// Returns false if an item had to go: the newest of whoever has the most.
    pub(crate) fn push(&mut self, sender: PeerId, item: T) -> bool {
        if self.is_full_for(sender) {
            return false;
        }
        let has_room = !self.is_full();
        if !has_room {
            self.take(self.busiest(), VecDeque::pop_back);
        }
        (self.len, self.pushed) = (self.len + 1, self.pushed + 1);
        self.lanes.entry(sender).or_default().push_back((self.pushed, item));
        has_room
    }

    pub(crate) fn pop_oldest(&mut self) -> Option<T> {
        let oldest = self.lanes.iter().min_by_key(|(_, lane)| lane[0].0);
        self.take(oldest.map(|(sender, _)| *sender), VecDeque::pop_front)
    }

    /// Serves the senders in turn, if `is_wanted` holds for the next item.
    pub(crate) fn pop_in_turn(&mut self, is_wanted: impl FnOnce(&T) -> bool) -> Option<T> {
        let mut turns =
            self.lanes.range((Excluded(self.last_served), Unbounded)).chain(&self.lanes);
        self.last_served = *turns.next().filter(|(_, lane)| is_wanted(&lane[0].1))?.0;
        self.take(Some(self.last_served), VecDeque::pop_front)
    }

    pub(crate) fn drop_oldest_while(&mut self, is_stale: impl Fn(&T) -> bool) {
        self.lanes.retain(|_, lane| {
            while lane.pop_front_if(|(_, item)| is_stale(item)).is_some() {
                self.len -= 1;
            }
            !lane.is_empty()
        });
    }

    fn busiest(&self) -> Option<PeerId> {
        self.lanes.iter().max_by_key(|(_, lane)| lane.len()).map(|(sender, _)| *sender)
    }

    fn take(
        &mut self,
        sender: Option<PeerId>,
        pop: impl FnOnce(&mut VecDeque<(u64, T)>) -> Option<(u64, T)>,
    ) -> Option<T> {
        let lane = self.lanes.get_mut(&sender?)?;
        let (_, item) = pop(lane)?;
        if lane.is_empty() {
            self.lanes.remove(&sender?);
        }
        self.len -= 1;
        Some(item)
    }
}

impl<T> Default for FairQueue<T> {
    fn default() -> Self {
        Self { lanes: BTreeMap::new(), len: 0, pushed: 0, last_served: PeerId::default() }
    }
}
