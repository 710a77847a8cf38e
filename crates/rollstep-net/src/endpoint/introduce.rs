//! How a peer that knows two others brings them together.

use super::{Endpoint, dial::GIVE_UP_AFTER};
use crate::PeerId;
use crate::drops::Dropped;
use crate::path::Path;
use crate::wire::{Header, Step};
use serde::{Serialize, de::DeserializeOwned};
use std::{fmt::Debug, time::Duration};

const MAX_CONTACT: usize = 256;
const PUNCHES: u8 = 5;
const PUNCH_INTERVAL: Duration = Duration::from_millis(100);

/// A peer that is about to dial.
pub(super) struct Expected<A> {
    pub(super) peer: PeerId,
    address: A,
    punches_left: u8,
    /// The time of the next punch, or after the last one, of forgetting the peer.
    due: Duration,
}

impl<A: Clone + Ord + Debug + Serialize + DeserializeOwned> Endpoint<A> {
    /// Introduces a connected peer: at most 256 bytes for another's [`dial`](Self::dial) or
    /// [`expect`](Self::expect). An address that does not fit is left out, leaving the relay.
    pub fn contact(&self, peer: PeerId) -> Option<Vec<u8>> {
        let address = self.connections.with_peer(peer)?.paths.proved();
        let encode = |address: Option<&A>| postcard::to_stdvec(&(peer.to_bytes(), address)).ok();
        encode(address).filter(|contact| contact.len() <= MAX_CONTACT).or_else(|| encode(None))
    }

    /// Connects to exactly the peer in a [`contact`](Self::contact), directly or through the
    /// relay, unless it is connected or being dialled. Gives up after 30 seconds.
    ///
    /// Returns that peer, or `None` if the contact is malformed.
    pub fn dial(&mut self, contact: &[u8]) -> Option<PeerId> {
        let (peer, address) = self.parse_contact(contact)?;
        let has_moved = address.is_some() && self.dialled_address(peer) != address.as_ref();
        if has_moved && !self.is_finishing_with(peer) {
            self.stop_dialling(peer);
        }
        if !self.is_new(peer) || self.is_dialling(peer) {
            return Some(peer);
        }
        if self.dials.len() / 2 >= self.max_connections {
            self.drops.count(Dropped::HandshakeLimit);
            return Some(peer);
        }
        if let Some(address) = address {
            self.add_dial(Some(peer), Path::Direct(address));
        }
        self.add_dial(Some(peer), Path::Relayed(peer.prefix()));
        Some(peer)
    }

    /// Prepares to be dialled by the peer in a [`contact`](Self::contact): a few small datagrams
    /// to it open a NAT on this side.
    ///
    /// Returns that peer, or `None` if the contact is malformed.
    pub fn expect(&mut self, contact: &[u8]) -> Option<PeerId> {
        let (peer, address) = self.parse_contact(contact)?;
        let Some(address) = address.filter(|_| self.is_new(peer)) else { return Some(peer) };
        self.expected.retain(|expected| expected.peer != peer);
        if self.expected.len() < self.max_connections {
            self.expected.push(Expected {
                peer,
                address,
                punches_left: PUNCHES,
                due: Duration::ZERO,
            });
            self.wake_at(Duration::ZERO);
        } else {
            self.drops.count(Dropped::HandshakeLimit);
        }
        Some(peer)
    }

    fn is_new(&self, peer: PeerId) -> bool {
        peer != self.id() && self.connections.id_of(peer).is_none()
    }

    fn parse_contact(&mut self, contact: &[u8]) -> Option<(PeerId, Option<A>)> {
        if contact.len() <= MAX_CONTACT
            && let Ok(((peer, address), [])) = postcard::take_from_bytes(contact)
        {
            return Some((PeerId::from_bytes(peer), address));
        }
        self.drops.count(Dropped::BadContact);
        None
    }

    pub(super) fn introduced_address(&self, peer: PeerId) -> Option<A> {
        let expected = self.expected.iter().find(|expected| expected.peer == peer);
        self.dialled_address(peer).or(expected.map(|expected| &expected.address)).cloned()
    }

    pub(super) fn poll_expected(&mut self, now: Duration, out: &mut impl FnMut(&A, &[u8])) {
        self.expected.retain(|expected| expected.punches_left > 0 || now < expected.due);
        for expected in &mut self.expected {
            if now >= expected.due {
                out(&expected.address, &Header::new(self.match_id, 0).datagram(Step::Punch, &[]));
                expected.punches_left -= 1;
                let wait = if expected.punches_left > 0 { PUNCH_INTERVAL } else { GIVE_UP_AFTER };
                expected.due = now + wait;
            }
            self.next_timer = self.next_timer.min(expected.due);
        }
    }
}
