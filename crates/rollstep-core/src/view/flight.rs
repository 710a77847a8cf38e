//! The views that were sent, until they are acknowledged or too old for that.

use std::collections::VecDeque;

use super::WINDOW;
use super::slots::Slots;
use crate::Tick;
use crate::wire::view::{ACKED_VIEWS, Header, ViewAck};

/// Bounds what is kept for a viewer that answers, but acknowledges nothing.
const MAX_KEPT_BYTES: usize = 8 << 20;

/// One update of a view. Its numbers follow those of the one before.
#[derive(Clone, Copy)]
pub(super) struct Sent {
    pub(super) slot: u32,
    pub(super) section: u8,
    pub(super) fragment: u8,
    pub(super) len: u8,
}

#[derive(Default)]
pub(super) struct Contents {
    pub(super) updates: Vec<Sent>,
    pub(super) words: Vec<u64>,
}

impl Contents {
    fn size(&self) -> usize {
        size_of_val(&self.updates[..]) + size_of_val(&self.words[..])
    }
}

struct Flight {
    header: Header,
    contents: Contents,
    acked_fragments: u64,
}

#[derive(Default)]
pub(super) struct Flights {
    /// Oldest first, without gaps.
    list: VecDeque<Flight>,
    size: usize,
    spare: Vec<Contents>,
    /// The newest tick whose whole predicted part has arrived.
    pub(super) delivered: Option<Tick>,
}

impl Flights {
    /// Takes over the `contents`, and leaves an old buffer in their place.
    pub(super) fn push(&mut self, header: Header, contents: &mut Contents) {
        let contents = std::mem::replace(contents, self.spare.pop().unwrap_or_default());
        self.size += contents.size();
        self.list.push_back(Flight { header, contents, acked_fragments: 0 });
        while self.list.len() > WINDOW || self.size > MAX_KEPT_BYTES {
            self.drop_oldest();
        }
    }

    pub(super) fn on_ack(&mut self, ack: &ViewAck, slots: &mut [Slots; 2]) {
        for flight in self.list.iter_mut().take_while(|it| it.header.number <= ack.newest) {
            let Flight { header, contents, acked_fragments } = flight;
            let fragments = ack.fragments.get((ack.newest - header.number) as usize).unwrap_or(&0);
            let news = fragments & !*acked_fragments;
            if news == 0 {
                continue;
            }
            *acked_fragments |= news;
            if header.is_covered_by(*acked_fragments) {
                self.delivered = self.delivered.max(Some(header.tick));
            }
            let mut rest = &contents.words[..];
            for sent in &contents.updates {
                let words;
                (words, rest) = rest.split_at(sent.len.into());
                if news >> sent.fragment & 1 == 1 {
                    slots[usize::from(sent.section)].on_ack(sent.slot, header.number, words);
                }
            }
        }
        let is_past =
            |it: &Flight| ack.newest.saturating_sub(it.header.number) >= ACKED_VIEWS as u32;
        while self.list.front().is_some_and(is_past) {
            self.drop_oldest();
        }
    }

    fn drop_oldest(&mut self) {
        let Some(Flight { contents, .. }) = self.list.pop_front() else { return };
        self.size -= contents.size();
        if self.spare.len() < ACKED_VIEWS {
            self.spare.push(contents);
        }
    }
}
