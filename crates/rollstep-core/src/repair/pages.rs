//! The pages of a state's paged buffers, which a repair handles by their hashes.
//!
//! The state is serialized with hashes in place of pages. A guest names the pages that it has, by
//! the top four bytes of their hashes, and the host puts all others in front of its delta.

use std::collections::BTreeSet;

use rollstep_determinism::__private::PageSet;

use crate::wire::{Reader, put_varint};

/// So many pages fill the largest state, of 1 GiB.
const MOST_NAMES: usize = 1 << 18;
/// They take 64 KiB, which is half of the largest message.
const NAMES_PER_MESSAGE: usize = 1 << 14;
/// About what a page takes in memory beside its bytes. Counting it bounds the number of tiny pages.
const OVERHEAD: u64 = 128;

pub(crate) type Name = [u8; 4];

fn name_of(hash: u64) -> Name {
    ((hash >> 32) as u32).to_le_bytes()
}

/// The bytes that it takes to hold them all, which is more than it takes to send them.
pub(crate) fn size(pages: &PageSet) -> u64 {
    pages.iter().map(|(_, bytes)| OVERHEAD + bytes.len() as u64).sum()
}

/// The contents of the messages that name these pages.
pub(crate) fn names(pages: &PageSet) -> Vec<Vec<Name>> {
    let names: Vec<_> = pages.iter().take(MOST_NAMES).map(|(hash, _)| name_of(hash)).collect();
    names.chunks(NAMES_PER_MESSAGE).map(<[Name]>::to_vec).collect()
}

/// The host's pages that a guest has not named. It only shrinks, whatever the guest says.
pub(crate) struct Lacking(BTreeSet<Name>);

impl Lacking {
    pub(crate) fn all(pages: &PageSet) -> Self {
        Self(pages.iter().map(|(hash, _)| name_of(hash)).collect())
    }

    pub(crate) fn remove(&mut self, names: &[Name]) {
        for name in names {
            self.0.remove(name);
        }
    }

    /// Their number, then each one's length and bytes.
    pub(crate) fn pack(&self, pages: &PageSet) -> Vec<u8> {
        let lacking = || pages.iter().filter(|(hash, _)| self.0.contains(&name_of(*hash)));
        let mut out = Vec::new();
        put_varint(&mut out, lacking().count() as u64);
        for (_, bytes) in lacking() {
            put_varint(&mut out, bytes.len() as u64);
            out.extend_from_slice(bytes);
        }
        out
    }
}

/// Adds what [`Lacking::pack`] has written to `pages`, up to a [`size`] of `room`, and returns the bytes after it.
pub(crate) fn unpack<'a>(bytes: &'a [u8], mut room: u64, pages: &mut PageSet) -> Option<&'a [u8]> {
    let mut reader = Reader(bytes);
    for _ in 0..reader.varint()? {
        let page = reader.varint().and_then(|len| reader.take(len))?;
        room = room.checked_sub(OVERHEAD + page.len() as u64)?;
        pages.insert(page);
    }
    Some(reader.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_gets_no_more_tiny_pages_in_than_it_has_announced() {
        let mut pages = PageSet::default();
        (0..1000_u32).for_each(|number| pages.insert(&number.to_le_bytes()));
        let packed = Lacking::all(&pages).pack(&pages);
        let fits = |room| unpack(&packed, room, &mut PageSet::default()).is_some();
        assert!(fits(size(&pages)) && !fits(size(&pages) - 1) && !fits(20 * packed.len() as u64));
    }
}
