//! Those who were kicked, and may not come back.

use std::collections::VecDeque;

use crate::PeerId;

const MOST_BANS: usize = 1024;

#[derive(Default)]
pub(crate) struct Bans(VecDeque<PeerId>);

impl Bans {
    pub(crate) fn add(&mut self, peer: PeerId) {
        if self.0.len() == MOST_BANS {
            self.0.pop_front();
        }
        self.0.push_back(peer);
    }

    pub(crate) fn contains(&self, peer: PeerId) -> bool {
        self.0.contains(&peer)
    }
}
