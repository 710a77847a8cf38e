//! A view's datagrams, and their acknowledgement.
//!
//! A view goes in one or more *fragments*, each of which is of use without the others. After its header
//! a fragment has two *sections* of updates: to the pieces of the predicted part, and to entities.

use super::bits::{BitReader, BitWriter};
use super::bytes::{Reader, put_varint};
use crate::Tick;
use crate::limits::{MAX_ENTITY_ID_NUMBERS, MAX_ENTITY_NUMBERS};

/// The fragments of one view, which one number acknowledges.
pub(crate) const MAX_FRAGMENTS: usize = 64;
/// What a fragment's datagram takes at most besides its bits.
pub(crate) const MAX_HEADER: usize = 26;
/// How many views each acknowledgement covers.
pub(crate) const ACKED_VIEWS: usize = 4;
/// An update can't build on a version that is so many views old.
pub(crate) const MAX_AGE: u32 = 1 << 26;
/// What one update takes at most, in bytes.
pub(crate) const MAX_UPDATE: usize = 16 + 10 * MAX_WORDS;
const MAX_WORDS: usize = MAX_ENTITY_ID_NUMBERS + MAX_ENTITY_NUMBERS;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Header {
    /// Counts the states that the viewer has been sent over this connection.
    pub(crate) stay: u8,
    /// Counts the views since the last of those.
    pub(crate) number: u32,
    pub(crate) tick: Tick,
    /// How many batches of effects the stream has been given, through this tick.
    pub(crate) batches: u32,
    pub(crate) fragment: u8,
    /// How many fragments, from the first on, the predicted part needs. At least one.
    pub(crate) essential: u8,
}

impl Header {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.extend([self.stay, self.fragment, self.essential]);
        for value in [self.number.into(), self.tick.get(), self.batches.into()] {
            put_varint(out, value);
        }
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Option<Self> {
        let [stay, fragment, essential] = reader.array()?;
        let number = reader.varint()?.try_into().ok()?;
        let (tick, batches) = (Tick::new(reader.varint()?), reader.varint()?.try_into().ok()?);
        let is_sound = usize::from(fragment) < MAX_FRAGMENTS
            && (1..=MAX_FRAGMENTS).contains(&essential.into());
        is_sound.then_some(Self { stay, number, tick, batches, fragment, essential })
    }

    /// Whether these fragments, a bit for each, hold the whole predicted part.
    pub(crate) fn is_covered_by(&self, fragments: u64) -> bool {
        fragments.trailing_ones() >= self.essential.into()
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct ViewAck {
    pub(crate) stay: u8,
    pub(crate) newest: u32,
    /// The fragments that have arrived, a bit for each: of the newest view, and of those before it.
    pub(crate) fragments: [u64; ACKED_VIEWS],
}

impl ViewAck {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.push(self.stay);
        put_varint(out, self.newest.into());
        self.fragments.iter().for_each(|&fragments| put_varint(out, fragments));
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Option<Self> {
        let (stay, newest) = (reader.byte()?, reader.varint()?.try_into().ok()?);
        let fragments = [reader.varint()?, reader.varint()?, reader.varint()?, reader.varint()?];
        Some(Self { stay, newest, fragments })
    }
}

/// What an update says of its slot, besides the numbers.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Left,
    /// All of its numbers follow.
    Whole {
        is_at_rest: bool,
        id_len: u8,
        len: u8,
    },
    /// The differences from the version of `age` views ago follow, but for its id's. `len` is
    /// `None` if that version had as many.
    Changed {
        is_at_rest: bool,
        age: u32,
        len: Option<u8>,
    },
}

/// What the updates of a section so far let the next one leave out.
pub(crate) struct Section {
    /// All of its numbers are of one kind, as the predicted part's bytes are.
    is_uniform: bool,
    next_slot: u32,
    age: u32,
    /// The width of the last number at each place: in whole updates, and in the others.
    widths: [[u8; MAX_WORDS]; 2],
}

impl Section {
    pub(crate) fn new(is_uniform: bool) -> Self {
        Self { is_uniform, next_slot: 0, age: 0, widths: [[0; MAX_WORDS]; 2] }
    }

    /// Slots must rise.
    #[inline(always)]
    pub(crate) fn write_shape(&mut self, slot: u32, shape: Shape, out: &mut BitWriter<'_>) {
        let gap = slot - std::mem::replace(&mut self.next_slot, slot + 1);
        match shape {
            Shape::Changed { is_at_rest: false, age, len: None } if age == self.age && gap == 0 => {
                out.flag(true)
            }
            _ => self.write_unusual(gap, shape, out),
        }
    }

    #[inline(always)]
    fn write_unusual(&mut self, gap: u32, shape: Shape, out: &mut BitWriter<'_>) {
        out.flag(false);
        out.small(gap + 1);
        match shape {
            Shape::Changed { is_at_rest, age, len } => {
                out.flag(true);
                out.flag(is_at_rest);
                out.small(if std::mem::replace(&mut self.age, age) == age { 0 } else { age });
                out.small(len.map_or(0, |len| u32::from(len) + 1));
            }
            Shape::Whole { is_at_rest, id_len, len } => {
                out.put(0b10, 2);
                out.flag(is_at_rest);
                out.small(id_len.into());
                out.small(len.into());
            }
            Shape::Left => out.put(0, 2),
        }
    }

    pub(crate) fn write_end(out: &mut BitWriter<'_>) {
        out.flag(false);
        out.small(0);
    }

    /// The inner `None` is the section's end.
    pub(crate) fn read_shape(&mut self, bits: &mut BitReader<'_>) -> Option<Option<(u32, Shape)>> {
        let length = |len: u32| (len as usize <= MAX_WORDS).then_some(len as u8);
        let (gap, shape) = if bits.flag()? {
            (0, Shape::Changed { is_at_rest: false, age: self.age, len: None })
        } else {
            let Some(gap) = bits.small()?.checked_sub(1) else { return Some(None) };
            let shape = if bits.flag()? {
                let is_at_rest = bits.flag()?;
                self.age = Some(bits.small()?).filter(|&age| age > 0).unwrap_or(self.age);
                let len =
                    bits.small()?.checked_sub(1).map_or(Some(None), |it| length(it).map(Some));
                Shape::Changed { is_at_rest, age: self.age, len: len? }
            } else if bits.flag()? {
                let is_at_rest = bits.flag()?;
                let id_len = bits.small().filter(|&it| it as usize <= MAX_ENTITY_ID_NUMBERS)? as u8;
                let len = length(bits.small()?).filter(|&len| len >= id_len)?;
                Shape::Whole { is_at_rest, id_len, len }
            } else {
                Shape::Left
            };
            (gap, shape)
        };
        let slot = self.next_slot.checked_add(gap)?;
        self.next_slot = slot.checked_add(1)?;
        Some(Some((slot, shape)))
    }

    /// Writes `new` as differences from `old`, or for `None` as it is.
    #[inline(always)]
    pub(crate) fn write_words(
        &mut self,
        old: Option<&[u64]>,
        new: &[u64],
        out: &mut BitWriter<'_>,
    ) {
        let (widths, stride) = self.widths(old);
        let old = old.unwrap_or_default();
        for (index, word) in new.iter().enumerate() {
            let difference = word.wrapping_sub(old.get(index).copied().unwrap_or(0));
            out.difference(difference, &mut widths[index * stride]);
        }
    }

    pub(crate) fn read_words(
        &mut self,
        old: Option<&[u64]>,
        new: &mut [u64],
        bits: &mut BitReader<'_>,
    ) -> Option<()> {
        let (widths, stride) = self.widths(old);
        let old = old.unwrap_or_default();
        for (index, word) in new.iter_mut().enumerate() {
            let difference = bits.difference(&mut widths[index * stride])?;
            *word = difference.wrapping_add(old.get(index).copied().unwrap_or(0));
        }
        Some(())
    }

    #[inline(always)]
    fn widths(&mut self, old: Option<&[u64]>) -> (&mut [u8; MAX_WORDS], usize) {
        (&mut self.widths[usize::from(old.is_some())], usize::from(!self.is_uniform))
    }
}
