//! The pages of a state's paged buffers, which a repair handles by their hashes.
//!
//! The state is serialized with hashes in place of pages. A guest names the pages that it has, by
//! the top four bytes of their hashes, and the host puts all others in front of its delta.

use std::collections::BTreeSet;

use rollstep_determinism::__private::PageSet;

use super::delta::{put_number, take_number};

/// A guest names no more than fill the largest state, and this many in each message.
const MOST_NAMES: usize = 1 << 18;
const NAMES_PER_MESSAGE: usize = 1 << 14;
/// The most that a page's length takes.
const PREFIX_BYTES: u64 = 8;

pub(crate) type Name = [u8; 4];

fn name_of(hash: u64) -> Name {
    ((hash >> 32) as u32).to_le_bytes()
}

/// The most bytes that it takes to send them all.
pub(crate) fn size(pages: &PageSet) -> u64 {
    pages.iter().map(|(_, bytes)| PREFIX_BYTES + bytes.len() as u64).sum()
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
        put_number(&mut out, lacking().count());
        for (_, bytes) in lacking() {
            put_number(&mut out, bytes.len());
            out.extend_from_slice(bytes);
        }
        out
    }
}

/// Adds what [`Lacking::pack`] has written to `pages`, and returns the bytes after it.
pub(crate) fn unpack<'a>(mut bytes: &'a [u8], pages: &mut PageSet) -> Option<&'a [u8]> {
    for _ in 0..take_number(&mut bytes)? {
        let len = take_number(&mut bytes)?;
        pages.insert(bytes.split_off(..len)?);
    }
    Some(bytes)
}
