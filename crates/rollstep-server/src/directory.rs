//! Finds a match by its name or by one of its connections.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::gate::Headcount;
use crate::log::MatchSpan;
use crate::mailbox::Mailbox;
use crate::plan::FinishHook;
use crate::{Ending, Error};

/// The part of a match that can be reached while a worker runs it.
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) slot: usize,
    pub(crate) span: MatchSpan,
    pub(crate) mailbox: Arc<Mailbox>,
    pub(crate) headcount: Arc<Headcount>,
    /// Why it is to close, and what its players are told.
    pub(crate) order: Mutex<Option<(Ending, String)>>,
    /// Taken by whoever declares the match finished.
    pub(crate) on_finish: Mutex<Option<FinishHook>>,
}

/// Each slot owns an equal range of connection ids.
pub(crate) struct Directory {
    slots: Vec<Option<Arc<Entry>>>,
    /// The longest unused first, so that an old match's stragglers seldom reach a new one.
    free: VecDeque<usize>,
    by_id: HashMap<u64, usize>,
    ids_per_slot: usize,
}

impl Directory {
    pub(crate) fn new(slots: usize) -> Self {
        Self {
            slots: vec![None; slots],
            free: (0..slots).collect(),
            by_id: HashMap::new(),
            ids_per_slot: usize::from(u16::MAX) / slots,
        }
    }

    /// Sets a slot aside for a new match.
    pub(crate) fn reserve(&mut self, name: &str) -> Result<(usize, Range<u16>), Error> {
        let id = rollstep_net::match_id(name);
        if self.by_id.contains_key(&id) {
            return Err(Error::NameTaken(name.to_owned()));
        }
        let slot = self.free.pop_front().ok_or(Error::Full { matches: self.slots.len() })?;
        self.by_id.insert(id, slot);
        let first_id = |slot: usize| (slot * self.ids_per_slot) as u16;
        Ok((slot, first_id(slot)..first_id(slot + 1)))
    }

    pub(crate) fn list(&mut self, entry: Arc<Entry>) {
        let slot = entry.slot;
        self.slots[slot] = Some(entry);
    }

    /// Frees the name, but not the slot: a match that hangs still holds its connections.
    pub(crate) fn unlist(&mut self, name: &str, slot: usize) {
        let id = rollstep_net::match_id(name);
        if self.by_id.get(&id) == Some(&slot) {
            self.by_id.remove(&id);
        }
    }

    pub(crate) fn release(&mut self, name: &str, slot: usize) {
        self.unlist(name, slot);
        self.slots[slot] = None;
        self.free.push_back(slot);
    }

    pub(crate) fn free_slots(&self) -> usize {
        self.free.len()
    }

    pub(crate) fn with_id(&self, match_id: u64) -> Option<&Arc<Entry>> {
        self.slots[*self.by_id.get(&match_id)?].as_ref()
    }

    pub(crate) fn with_connection(&self, connection: u16) -> Option<&Arc<Entry>> {
        self.slots.get(usize::from(connection) / self.ids_per_slot)?.as_ref()
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.by_id.values().filter_map(|&slot| self.slots[slot].as_ref())
    }
}
