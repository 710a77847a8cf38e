//! What a viewer should have, and what it is known to have.

use std::collections::BTreeMap;

use super::MAX_SLOTS;
use crate::game::{Key, Listing, Words, key_of};
use crate::wire::bits::BitWriter;
use crate::wire::view::{MAX_AGE, Section, Shape};

#[derive(Clone, Copy, Default, PartialEq)]
enum Tenancy {
    #[default]
    Free,
    Listed,
    /// Its entity has left the view, and the viewer may not know.
    Leaving,
}

/// Plain numbers are those of views.
#[derive(Default)]
pub(super) struct Slot {
    /// As it was listed last.
    pub(super) words: Words,
    id_len: u8,
    tenancy: Tenancy,
    was_sent: bool,
    /// The newest version that the viewer has acknowledged.
    acked: Words,
    acked_in: Option<u32>,
    /// Acknowledgements from before this are of another tenant.
    entered_in: u32,
    /// From this view on it is sent as being at rest, until one of those is acknowledged.
    rests_from: u32,
    /// The listing that had it last, and its place in that.
    listing: u32,
    place: u32,
    /// Its priority, summed over the views that it has waited for.
    pub(super) urgency: f32,
}

impl Slot {
    #[inline]
    pub(super) fn is_due(&self) -> bool {
        self.tenancy != Tenancy::Free && self.acked_in.is_none_or(|it| it < self.rests_from)
    }

    #[inline(always)]
    pub(super) fn write(
        &self,
        slot: u32,
        view: u32,
        section: &mut Section,
        out: &mut BitWriter<'_>,
    ) {
        let (is_at_rest, id_len, len) = (view >= self.rests_from, self.id_len, self.words.len());
        if self.tenancy == Tenancy::Leaving {
            section.write_shape(slot, Shape::Left, out);
        } else if let Some(acked_in) = self.acked_in.filter(|it| view - it < MAX_AGE) {
            let len = (len != self.acked.len()).then_some(len as u8);
            section.write_shape(
                slot,
                Shape::Changed { is_at_rest, age: view - acked_in, len },
                out,
            );
            let values = usize::from(id_len)..;
            section.write_words(Some(&self.acked[values.clone()]), &self.words[values], out);
        } else {
            section.write_shape(slot, Shape::Whole { is_at_rest, id_len, len: len as u8 }, out);
            section.write_words(None, &self.words, out);
        }
    }

    #[inline]
    pub(super) fn on_sent(&mut self) {
        self.was_sent = true;
        if self.tenancy == Tenancy::Listed {
            self.urgency = 0.0;
        }
    }

    fn id(&self) -> &[u64] {
        &self.words[..self.id_len.into()]
    }
}

#[derive(Default)]
pub(super) struct Slots {
    pub(super) slots: Vec<Slot>,
    by_id: BTreeMap<Key, u32>,
    free: Vec<u32>,
    /// The slots of the last listing in its order, and a buffer for the next.
    order: Vec<u32>,
    spare: Vec<u32>,
    /// Counts the listings.
    listing: u32,
}

impl Slots {
    /// Takes in what the viewer should have from `view` on.
    pub(super) fn update(&mut self, listing: &Listing, view: u32) {
        self.listing = self.listing.wrapping_add(1);
        let last_order = std::mem::replace(&mut self.order, std::mem::take(&mut self.spare));
        self.order.clear();
        let (mut expected, mut kept) = (0, 0);
        for row in &listing.rows {
            let words = listing.words_of(row);
            let id = &words[..row.id_len.into()];
            // Games list their entities in much the same order each time, which spares the search.
            let in_order = last_order.get(expected).copied();
            let in_order = in_order.filter(|&it| is_same(self.slots[it as usize].id(), id));
            let Some(index) = in_order.or_else(|| self.find_or_add(id)) else { continue };
            let slot = &mut self.slots[index as usize];
            if slot.tenancy != Tenancy::Listed {
                (slot.tenancy, slot.id_len, slot.acked_in) = (Tenancy::Listed, row.id_len, None);
                (slot.entered_in, slot.rests_from, slot.urgency) = (view, view, 0.0);
                copy(words, &mut slot.words);
            } else if slot.listing == self.listing {
                continue;
            } else {
                (expected, kept) = (slot.place as usize + 1, kept + 1);
                if copy(words, &mut slot.words) {
                    slot.rests_from = view + 1;
                }
            }
            (slot.listing, slot.place) = (self.listing, self.order.len() as u32);
            slot.urgency = if slot.is_due() { slot.urgency + row.priority } else { 0.0 };
            self.order.push(index);
        }
        if kept < last_order.len() {
            last_order.iter().for_each(|&index| self.leave_if_unlisted(index, view));
        }
        self.spare = last_order;
    }

    /// The viewer has the version that was sent in `view`.
    #[inline]
    pub(super) fn on_ack(&mut self, index: u32, view: u32, words: &[u64]) {
        let slot = &mut self.slots[index as usize];
        match slot.tenancy {
            Tenancy::Listed if view >= slot.entered_in && Some(view) > slot.acked_in => {
                slot.acked_in = Some(view);
                copy(words, &mut slot.acked);
            }
            Tenancy::Leaving if view >= slot.rests_from => self.release(index),
            _ => {}
        }
    }

    pub(super) fn is_any_due(&self) -> bool {
        self.slots.iter().any(Slot::is_due)
    }

    /// An entity has to wait while all slots are taken.
    #[cold]
    fn find_or_add(&mut self, id: &[u64]) -> Option<u32> {
        let key = key_of(id);
        if let Some(&index) = self.by_id.get(&key) {
            return Some(index);
        }
        if self.free.is_empty() && self.slots.len() < MAX_SLOTS {
            self.free.push(self.slots.len() as u32);
            self.slots.push(Slot::default());
        }
        self.free.pop().inspect(|&index| _ = self.by_id.insert(key, index))
    }

    fn leave_if_unlisted(&mut self, index: u32, view: u32) {
        let slot = &mut self.slots[index as usize];
        if slot.listing == self.listing {
            return;
        }
        if slot.was_sent {
            // Until the viewer hears of it, it draws something that is not there.
            (slot.tenancy, slot.acked_in, slot.rests_from) = (Tenancy::Leaving, None, view);
            slot.urgency = f32::INFINITY;
        } else {
            self.release(index);
        }
    }

    fn release(&mut self, index: u32) {
        let slot = &mut self.slots[index as usize];
        (slot.tenancy, slot.was_sent) = (Tenancy::Free, false);
        self.by_id.remove(&key_of(slot.id()));
        self.free.push(index);
    }
}

/// For a few numbers, these two are several times as fast as the library's calls.
#[inline(always)]
fn is_same(a: &[u64], b: &[u64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b)
}

/// Returns whether that has changed anything.
#[inline(always)]
fn copy(from: &[u64], to: &mut Words) -> bool {
    if from.len() != to.len() {
        *to = Words::from_slice(from);
        return true;
    }
    to.iter_mut().zip(from).fold(0, |bits, (to, &from)| bits | (std::mem::replace(to, from) ^ from))
        != 0
}
