//! The table of connected machines.

use super::Peer;
use crate::PeerId;

/// Sorted by id, so that every run visits them in the same order.
pub(crate) struct Peers {
    list: Vec<Peer>,
    /// By an id's last byte, where its peer probably is. That spares most look-ups the search.
    hints: [u16; 256],
}

impl Peers {
    pub(crate) fn get(&self, id: PeerId) -> Option<&Peer> {
        self.find(id).ok().map(|index| &self.list[index])
    }

    pub(crate) fn get_mut(&mut self, id: PeerId) -> Option<&mut Peer> {
        self.find(id).ok().map(|index| &mut self.list[index])
    }

    /// Adds a peer, or replaces the one with its id.
    pub(crate) fn insert(&mut self, peer: Peer) {
        match self.find(peer.id) {
            Ok(index) => self.list[index] = peer,
            Err(index) => self.list.insert(index, peer),
        }
        self.renew_hints();
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&Peer) -> bool) {
        self.list.retain(keep);
        self.renew_hints();
    }

    #[inline]
    fn find(&self, id: PeerId) -> Result<usize, usize> {
        let hint = usize::from(self.hints[last_byte(id)]);
        if self.list.get(hint).is_some_and(|peer| peer.id == id) {
            Ok(hint)
        } else {
            self.search(id)
        }
    }

    #[cold]
    fn search(&self, id: PeerId) -> Result<usize, usize> {
        self.list.binary_search_by_key(&id, |peer| peer.id)
    }

    fn renew_hints(&mut self) {
        for (index, peer) in self.list.iter().enumerate() {
            self.hints[last_byte(peer.id)] = index as u16;
        }
    }
}

fn last_byte(id: PeerId) -> usize {
    <[u8; 16]>::from(id)[15].into()
}

impl Default for Peers {
    fn default() -> Self {
        Self { list: Vec::new(), hints: [0; 256] }
    }
}

impl std::ops::Deref for Peers {
    type Target = [Peer];

    fn deref(&self) -> &[Peer] {
        &self.list
    }
}

impl std::ops::DerefMut for Peers {
    fn deref_mut(&mut self) -> &mut [Peer] {
        &mut self.list
    }
}
