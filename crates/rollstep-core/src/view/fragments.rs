//! Chooses what goes into a view, and lays it out in fragments.

use super::flight::{Contents, Sent};
use super::slots::Slots;
use super::{ENTITIES, PIECES};
use crate::limits::MAX_DATAGRAM;
use crate::wire::bits::BitWriter;
use crate::wire::view::{MAX_FRAGMENTS, MAX_HEADER, MAX_UPDATE, Section};

/// What the ends of a fragment's sections take.
const END_BITS: usize = 4;
/// About what an update costs more once its neighbours are left out.
const GAP_BITS: u32 = 14;
/// However little room there is, entities get this share of what the predicted part takes,
const LEAST_SHARE: usize = 4;
/// and this many bytes.
const LEAST_BYTES: usize = 64;
/// A fragment is written until an update crosses its end.
const FRAGMENT_BUFFER: usize = MAX_DATAGRAM + MAX_UPDATE + BitWriter::SLACK;

/// A due slot, and the bits that its update takes.
type Choice = (u32, u32);

#[derive(Default)]
pub(crate) struct Fragments {
    buffer: Vec<u8>,
    /// What is written of it, in bits.
    len: usize,
    /// Where each finished fragment ends, in bytes.
    ends: Vec<usize>,
    /// The bits of one fragment, without its header.
    capacity: usize,
    pub(super) essential: u8,
    /// What the predicted part takes of those fragments.
    pub(crate) essential_bytes: usize,
    pub(super) contents: Contents,
    /// Whether something that was due had to wait.
    pub(super) is_short: bool,
    chosen: Vec<Choice>,
}

impl Fragments {
    /// Takes all that is due of the predicted part, and the most urgent entities up to `room` bytes in all.
    pub(super) fn fill(&mut self, slots: &mut [Slots; 2], view: u32, room: usize, datagram: usize) {
        (self.len, self.capacity) = (0, 8 * (datagram - MAX_HEADER) - END_BITS);
        self.ends.clear();
        self.contents.updates.clear();
        self.contents.words.clear();
        self.choose_all(&slots[PIECES]);
        self.write_chosen(&slots[PIECES], PIECES, view);
        self.end_section();
        (self.essential, self.essential_bytes) = (self.ends.len() as u8 + 1, self.len / 8);

        let (start, used) = (self.len, self.essential_bytes);
        let (updates, words) = (self.contents.updates.len(), self.contents.words.len());
        // Fragments can't be filled to the brim, so some are held in reserve.
        let most = (MAX_FRAGMENTS - 4) * self.capacity / 8;
        let room = room.min(most).saturating_sub(used).max(used / LEAST_SHARE).max(LEAST_BYTES);
        self.choose_all(&slots[ENTITIES]);
        self.write_chosen(&slots[ENTITIES], ENTITIES, view);
        self.is_short = self.len / 8 > used + room || self.ends.len() >= MAX_FRAGMENTS;
        if self.is_short {
            self.len = start;
            self.ends.truncate(usize::from(self.essential) - 1);
            self.contents.updates.truncate(updates);
            self.contents.words.truncate(words);
            self.keep_most_urgent(&slots[ENTITIES], 8 * room);
            self.write_chosen(&slots[ENTITIES], ENTITIES, view);
        }
        self.end_fragment(ENTITIES);
        self.ends.truncate(MAX_FRAGMENTS);
        for sent in &self.contents.updates {
            slots[usize::from(sent.section)].slots[sent.slot as usize].on_sent();
        }
    }

    /// Each without its header.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.buffer[start..end])
    }

    fn choose_all(&mut self, slots: &Slots) {
        let due = (0..).zip(&slots.slots).filter(|(_, slot)| slot.is_due());
        self.chosen.clear();
        self.chosen.extend(due.map(|(index, _)| (index, 0)));
    }

    fn keep_most_urgent(&mut self, slots: &Slots, bits: usize) {
        let urgency = |(index, _): &Choice| slots.slots[*index as usize].urgency;
        self.chosen.sort_unstable_by(|a, b| urgency(b).total_cmp(&urgency(a)).then(a.0.cmp(&b.0)));
        let mut used = 0;
        // The one that crosses the line still goes, or a large one would never get its turn.
        let has_room = |(_, cost): &&Choice| {
            let before = used;
            used += (cost + GAP_BITS) as usize;
            before < bits
        };
        self.chosen.truncate(self.chosen.iter().take_while(has_room).count());
        self.chosen.sort_unstable();
    }

    /// Also notes what each update costs.
    fn write_chosen(&mut self, slots: &Slots, kind: usize, view: u32) {
        let mut first = self.fill_fragment(0, slots, kind, view);
        while first < self.chosen.len() {
            self.end_fragment(kind);
            if kind == ENTITIES {
                self.end_section();
            }
            first = self.fill_fragment(first, slots, kind, view);
        }
    }

    /// Writes the chosen from `first` on. Returns the first that does not fit.
    fn fill_fragment(&mut self, first: usize, slots: &Slots, kind: usize, view: u32) -> usize {
        let (start, fragment) = (self.ends.last().copied().unwrap_or(0), self.ends.len());
        self.buffer.resize(self.buffer.len().max(start + FRAGMENT_BUFFER), 0);
        let mut out = BitWriter::new(&mut self.buffer, self.len);
        let mut section = Section::new(kind == PIECES);
        for (place, (index, cost)) in self.chosen.iter_mut().enumerate().skip(first) {
            let slot = &slots.slots[*index as usize];
            slot.write(*index, view, &mut section, &mut out);
            if out.len() > 8 * start + self.capacity {
                return place;
            }
            (*cost, self.len) = ((out.len() - self.len) as u32, out.len());
            if fragment < MAX_FRAGMENTS {
                let (section, fragment, len) = (kind as u8, fragment as u8, slot.words.len() as u8);
                self.contents.updates.push(Sent { slot: *index, section, fragment, len });
                self.contents.words.extend_from_slice(&slot.words);
            }
        }
        self.chosen.len()
    }

    fn end_section(&mut self) {
        let mut out = BitWriter::new(&mut self.buffer, self.len);
        Section::write_end(&mut out);
        self.len = out.len();
    }

    /// Ends the section `kind`, and any after it.
    fn end_fragment(&mut self, kind: usize) {
        (kind..=ENTITIES).for_each(|_| self.end_section());
        self.len = self.len.next_multiple_of(8);
        self.ends.push(self.len / 8);
    }
}
