//! Those who were kicked, and may not come back. In a mesh everybody keeps the list, as anybody may
//! become the host.

use std::collections::VecDeque;

use crate::PeerId;
use crate::context::Context;
use crate::link::message::ToGuest;

const MOST_BANS: usize = 1024;

#[derive(Default)]
pub(crate) struct Bans(VecDeque<PeerId>);

impl Bans {
    pub(crate) fn add(&mut self, peer: PeerId) {
        if self.contains(peer) {
            return;
        }
        if self.0.len() == MOST_BANS {
            self.0.pop_front();
        }
        self.0.push_back(peer);
    }

    pub(crate) fn adopt(&mut self, peers: &[PeerId]) {
        peers.iter().take(MOST_BANS).for_each(|&peer| self.add(peer));
    }

    pub(crate) fn share(&self, cx: &mut Context, with: PeerId) {
        if !self.0.is_empty() {
            cx.send(with, ToGuest::Banned(self.0.iter().copied().collect()));
        }
    }

    pub(crate) fn contains(&self, peer: PeerId) -> bool {
        self.0.contains(&peer)
    }
}
