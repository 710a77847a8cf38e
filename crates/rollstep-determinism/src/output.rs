//! Where the encoder's bytes go.

use std::mem;

use crate::hash_bytes;

/// Which collections are written in the order of their keys.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sorting {
    None,
    /// Only those that have no order to lose.
    HashTables,
    /// Every map but an `IndexMap`, and hash sets.
    Canonical,
}

pub(crate) trait Output {
    const SORTING: Sorting;
    /// Whether to leave out the parts that clones share.
    const SKIPS_SHARED: bool = false;
    fn write(&mut self, bytes: &[u8]);
    /// The iterator knows its length.
    fn write_each(&mut self, bytes: impl Iterator<Item = u8>);
    /// The next write is of a value that takes this many bytes in memory.
    #[inline]
    fn on_scalar(&mut self, _size: usize) {}
    fn on_variant(&mut self, _name: &str) {}
    fn on_field(&mut self, _name: &str) {}
}

/// Counts the bytes.
pub(crate) struct Size(pub(crate) usize);

impl Output for Size {
    const SORTING: Sorting = Sorting::None;

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn write_each(&mut self, bytes: impl Iterator<Item = u8>) {
        self.0 += bytes.size_hint().0;
    }
}

/// Counts the bytes in memory, where a small number is no shorter than a large one.
#[derive(Default)]
pub(crate) struct Memory {
    pub(crate) bytes: usize,
    next_scalar: usize,
}

impl Output for Memory {
    const SORTING: Sorting = Sorting::None;
    const SKIPS_SHARED: bool = true;

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len().max(mem::take(&mut self.next_scalar));
    }

    fn write_each(&mut self, bytes: impl Iterator<Item = u8>) {
        self.bytes += bytes.size_hint().0;
    }

    #[inline]
    fn on_scalar(&mut self, size: usize) {
        self.next_scalar = size;
    }
}

impl Output for Vec<u8> {
    const SORTING: Sorting = Sorting::Canonical;

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        match bytes {
            [byte] => self.push(*byte),
            _ => self.extend_from_slice(bytes),
        }
    }

    fn write_each(&mut self, bytes: impl Iterator<Item = u8>) {
        self.extend(bytes);
    }
}

/// Fills a slice. It holds the room that is left, or `None` if that was too little.
pub(crate) struct Fill<'a>(pub(crate) Option<&'a mut [u8]>);

impl<'a> Fill<'a> {
    #[inline]
    fn take(&mut self, len: usize) -> Option<&'a mut [u8]> {
        let (room, rest) = mem::take(&mut self.0)?.split_at_mut_checked(len)?;
        self.0 = Some(rest);
        Some(room)
    }
}

impl Output for Fill<'_> {
    const SORTING: Sorting = Sorting::HashTables;

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        match (self.take(bytes.len()), bytes) {
            (Some([slot]), [byte]) => *slot = *byte,
            (Some(room), _) => room.copy_from_slice(bytes),
            (None, _) => {}
        }
    }

    fn write_each(&mut self, bytes: impl Iterator<Item = u8>) {
        let room = self.take(bytes.size_hint().0).unwrap_or_default();
        room.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = byte);
    }
}

/// Holds the bytes that are still expected, or `None` once others have come.
pub(crate) struct Compare<'a>(pub(crate) Option<&'a [u8]>);

impl Output for Compare<'_> {
    const SORTING: Sorting = Fill::SORTING;

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = match (self.0, bytes) {
            (Some([next, rest @ ..]), [byte]) => (next == byte).then_some(rest),
            (expected, _) => expected.and_then(|expected| expected.strip_prefix(bytes)),
        };
    }

    fn write_each(&mut self, bytes: impl Iterator<Item = u8>) {
        let split = self.0.and_then(|expected| expected.split_at_checked(bytes.size_hint().0));
        self.0 = split.and_then(|(next, rest)| {
            // With no early exit, the loop vectorises.
            (next.iter().zip(bytes).fold(0, |bits, (a, b)| bits | (a ^ b)) == 0).then_some(rest)
        });
    }
}

/// Sums up the names in a value.
#[derive(Default)]
pub(crate) struct Names {
    pub(crate) variants: u64,
    /// The [`name_bit`] of each field.
    pub(crate) fields: u128,
}

pub(crate) fn name_bit(name: &str) -> u128 {
    1 << (hash_bytes(name.as_bytes()) % 128)
}

impl Output for Names {
    const SORTING: Sorting = Sorting::None;

    fn write(&mut self, _: &[u8]) {}

    fn write_each(&mut self, _: impl Iterator<Item = u8>) {}

    fn on_variant(&mut self, name: &str) {
        self.variants = self.variants.wrapping_add(hash_bytes(name.as_bytes()));
    }

    fn on_field(&mut self, name: &str) {
        self.fields |= name_bit(name);
    }
}
