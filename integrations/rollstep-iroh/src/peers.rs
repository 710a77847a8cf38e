//! Datagrams on top of connections: one for each peer, made when there is something to send.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use bytes::Bytes;
use iroh::EndpointId;
use iroh::endpoint::Connection;
use n0_future::future::now_or_never;
use tokio::sync::mpsc;

use crate::driver::Request;

/// As many as a session has connections.
pub(crate) const MAX_PEERS: usize = 1280;
/// A session sends to its peers ten times a second, so one that gets nothing is none of them.
const UNUSED_AFTER: Duration = Duration::from_secs(15);

enum Link {
    /// With the latest datagram, which spares the session a wait for its own repeat.
    Dialling(Bytes),
    Open(Connection),
}

struct Peer {
    link: Link,
    last_used: Duration,
}

pub(crate) struct Peers {
    me: EndpointId,
    now: Duration,
    peers: BTreeMap<EndpointId, Peer>,
    /// Those that may have more to read in this update. They take turns, so a flood starves nobody.
    unread: VecDeque<EndpointId>,
    driver: mpsc::Sender<Request>,
}

impl Peers {
    pub(crate) fn new(me: EndpointId, driver: mpsc::Sender<Request>) -> Self {
        Self { me, now: Duration::ZERO, peers: BTreeMap::new(), unread: [].into(), driver }
    }

    pub(crate) fn send(&mut self, to: EndpointId, datagram: &[u8]) {
        let datagram = Bytes::copy_from_slice(datagram);
        if let Some(peer) = self.peers.get_mut(&to) {
            peer.last_used = self.now;
            match &mut peer.link {
                Link::Dialling(waiting) => *waiting = datagram,
                // `receive` finds out if it is closed.
                Link::Open(connection) => _ = connection.send_datagram(datagram),
            }
        } else if self.peers.len() < MAX_PEERS && self.driver.try_send(Request::Dial(to)).is_ok() {
            self.peers.insert(to, Peer { link: Link::Dialling(datagram), last_used: self.now });
        }
    }

    pub(crate) fn receive(&mut self, buffer: &mut [u8]) -> Option<(EndpointId, usize)> {
        if self.unread.is_empty() {
            self.unread.extend(self.peers.keys());
        }
        while let Some(id) = self.unread.pop_front() {
            match self.connection(id).and_then(|it| now_or_never(it.read_datagram())) {
                Some(Ok(datagram)) => {
                    // An oversize one ends its sender's turns, so that this loop has an end.
                    let Some(room) = buffer.get_mut(..datagram.len()) else { continue };
                    room.copy_from_slice(&datagram);
                    self.unread.push_back(id);
                    return Some((id, datagram.len()));
                }
                Some(Err(_)) => _ = self.peers.remove(&id),
                None => {}
            }
        }
        None
    }

    /// A connection that is dropped here closes.
    pub(crate) fn on_connected(&mut self, new: Connection) {
        let id = new.remote_id();
        match self.peers.get(&id).map(|peer| &peer.link) {
            None if self.peers.len() >= MAX_PEERS => return,
            None => {}
            Some(Link::Dialling(waiting)) => _ = new.send_datagram(waiting.clone()),
            Some(Link::Open(old)) => {
                // When two dials cross, both sides keep the one from the lower id.
                let is_preferred = |it: &Connection| it.side().is_client() == (self.me < id);
                if old.close_reason().is_none() && is_preferred(old) && !is_preferred(&new) {
                    return;
                }
            }
        }
        self.peers.insert(id, Peer { link: Link::Open(new), last_used: self.now });
    }

    /// The next datagram for it dials again.
    pub(crate) fn on_no_answer(&mut self, id: EndpointId) {
        if self.connection(id).is_none() {
            self.peers.remove(&id);
        }
    }

    pub(crate) fn expire(&mut self, now: Duration) {
        self.now = now;
        self.peers.retain(|_, peer| now.saturating_sub(peer.last_used) < UNUSED_AFTER);
    }

    pub(crate) fn clear(&mut self) {
        self.peers.clear();
    }

    /// Whether there are peers, and none of them is relayed.
    pub(crate) fn are_direct(&self) -> bool {
        !self.peers.is_empty() && !self.peers.keys().any(|&id| self.is_relayed(id))
    }

    /// Without a connection, the relay is the only way.
    pub(crate) fn is_relayed(&self, id: EndpointId) -> bool {
        let is_direct =
            |it: &Connection| it.paths().iter().any(|it| it.is_selected() && it.is_ip());
        !self.connection(id).is_some_and(is_direct)
    }

    fn connection(&self, id: EndpointId) -> Option<&Connection> {
        match &self.peers.get(&id)?.link {
            Link::Open(connection) => Some(connection),
            Link::Dialling(_) => None,
        }
    }
}

impl Drop for Peers {
    fn drop(&mut self) {
        let open = self.peers.keys().filter_map(|&id| self.connection(id)).cloned().collect();
        _ = self.driver.try_send(Request::Close(open));
    }
}
