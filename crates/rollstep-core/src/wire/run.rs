//! The items of consecutive ticks, with the empty ones run-length coded.

use super::bytes::{Reader, put_varint};
use crate::Tick;

/// A nibble with this value is followed by a varint that holds the rest.
const LONG: u64 = 15;

/// A run that is known to be well formed.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub(crate) first: Tick,
    /// The tick after its last one.
    pub(crate) end: Tick,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Run<'a> {
    pub(crate) fn write<'i>(items: impl Iterator<Item = &'i [u8]>, out: &mut Vec<u8>) {
        let mut gap = 0;
        for item in items {
            if item.is_empty() {
                gap += 1;
            } else {
                write_token(std::mem::take(&mut gap), item, out);
            }
        }
        write_token(gap, &[], out);
    }

    pub(crate) fn read(first: Tick, reader: &mut Reader<'a>) -> Option<Self> {
        let start = reader.0;
        let mut end = first;
        loop {
            let (gap, item) = read_token(reader)?;
            end = end + gap;
            if item.is_empty() {
                return Some(Self { first, end, bytes: &start[..start.len() - reader.0.len()] });
            }
            end = end + 1;
        }
    }

    /// Every item from `from` on, the empty ones too. The caller bounds how many it takes.
    pub(crate) fn items_from(self, from: Tick) -> impl Iterator<Item = &'a [u8]> {
        let mut reader = Reader(self.bytes);
        let mut next_token = move |after: Tick| {
            read_token(&mut reader).map_or((self.end, &[][..]), |(gap, item)| (after + gap, item))
        };
        let mut upcoming = next_token(self.first);
        (from.get()..self.end.get()).map(Tick::new).map(move |tick| {
            while upcoming.0 < tick {
                upcoming = next_token(upcoming.0 + 1);
            }
            if upcoming.0 == tick { upcoming.1 } else { &[] }
        })
    }
}

/// Writes `gap` empty ticks and then `item`. An empty item ends the run.
fn write_token(gap: u64, item: &[u8], out: &mut Vec<u8>) {
    let length = item.len() as u64;
    out.push((gap.min(LONG) << 4 | length.min(LONG)) as u8);
    for value in [gap, length] {
        if value >= LONG {
            put_varint(out, value - LONG);
        }
    }
    if !item.is_empty() {
        out.extend_from_slice(item);
    }
}

#[inline(always)]
fn read_token<'a>(reader: &mut Reader<'a>) -> Option<(u64, &'a [u8])> {
    let token = u64::from(reader.byte()?);
    let mut widen = |nibble| match nibble {
        LONG => reader.varint()?.checked_add(LONG),
        short => Some(short),
    };
    let (gap, length) = (widen(token >> 4)?, widen(token & LONG)?);
    Some((gap, reader.take(length)?))
}
