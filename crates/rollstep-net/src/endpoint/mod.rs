mod accept;
mod dial;
mod introduce;
mod traffic;

use crate::connection::Connection;
use crate::connections::Connections;
use crate::crypto::Secrets;
use crate::drops::Dropped;
use crate::path::Path;
use crate::wire::{Buffer, Control, Header, Kind, Step, VERSION};
use crate::{Config, Drops, Event, Identity, Key, MAX_DATAGRAM, PeerId};
use serde::{Serialize, de::DeserializeOwned};
use std::collections::VecDeque;
use std::{fmt, time::Duration};

/// Handshakes wait while this many events are unread, so none is ever lost.
const MAX_EVENTS: usize = 1024;
const CLOSE_COPIES: usize = 3;

/// One peer's connections, over a transport whose addresses are of type `A`.
///
/// Methods that send pass each datagram and its destination to `out`. `now` is the time since any
/// fixed moment. Connections have no time-out: they last until one side closes or replaces them.
pub struct Endpoint<A> {
    secrets: Secrets,
    match_id: u64,
    max_connections: usize,
    /// Who must answer a `connect`.
    pin: Option<PeerId>,
    connections: Connections<A>,
    dials: Vec<dial::Dial<A>>,
    /// Oldest first.
    incoming: VecDeque<accept::Incoming<A>>,
    expected: Vec<introduce::Expected<A>>,
    /// Orders the starts of incoming handshakes and of connections.
    serial: u64,
    next_timer: Duration,
    relaying: bool,
    events: VecDeque<Event>,
    drops: Drops,
    inbox: Box<Buffer>,
}

impl<A: Clone + Ord + fmt::Debug + Serialize + DeserializeOwned> Endpoint<A> {
    /// An endpoint without connections. It accepts handshakes from the start.
    pub fn new(config: Config) -> Self {
        Self {
            secrets: Secrets::new(&config),
            match_id: config.match_id,
            max_connections: config.max_connections,
            pin: config.expected_peer,
            connections: Connections::new(config.connection_ids),
            dials: Vec::new(),
            incoming: VecDeque::new(),
            expected: Vec::new(),
            serial: 0,
            next_timer: Duration::MAX,
            relaying: false,
            events: VecDeque::new(),
            drops: Drops::default(),
            inbox: Box::new([0; MAX_DATAGRAM]),
        }
    }

    /// The id under which others know this peer.
    pub fn id(&self) -> PeerId {
        self.secrets.id
    }

    /// The secret behind [`id`](Self::id).
    pub fn identity(&self) -> &Identity {
        &self.secrets.identity
    }

    /// The key that its peers must hold.
    pub fn key(&self) -> Option<&Key> {
        self.secrets.key.as_ref()
    }

    /// Names the connected peer through which to reach others when there is no direct path.
    /// Both ends must name the same one: relayed datagrams from anybody else are dropped.
    pub fn set_relay(&mut self, relay: Option<PeerId>) {
        self.connections.set_relay(relay);
    }

    /// Whether to pass datagrams on between connected peers. It is off at first.
    pub fn allow_relaying(&mut self, allow: bool) {
        self.relaying = allow;
    }

    /// Whether payloads for `peer` go through the relay at present.
    pub fn is_relayed(&self, peer: PeerId) -> bool {
        self.connections.id_of(peer).is_some_and(|id| self.connections.is_relayed(id))
    }

    /// Where `peer` has proved to be. One that was only ever reached through the relay has none.
    pub fn address(&self, peer: PeerId) -> Option<&A> {
        self.connections.with_peer(peer)?.paths.proved()
    }

    /// Tells `peer` that the connection is over, forgets it and stops dialling it.
    /// Only the other side gets [`Event::Closed`].
    pub fn close(&mut self, peer: PeerId, out: &mut impl FnMut(&A, &[u8])) {
        self.stop_reaching(peer);
        self.end(peer, Control::Close, out);
    }

    /// Closes every connection and abandons every handshake.
    pub fn close_all(&mut self, out: &mut impl FnMut(&A, &[u8])) {
        let mut peers: Vec<_> = self.connections.peers().collect();
        // The relay goes last, because it carries the others' goodbyes.
        peers.sort_by_key(|&peer| Some(peer) == self.connections.relay());
        for peer in peers {
            self.close(peer, out);
        }
        self.dials.clear();
        self.incoming.clear();
        self.expected.clear();
    }

    /// Starts, repeats and expires handshakes. Call it every frame or tick.
    #[inline]
    pub fn poll(&mut self, now: Duration, out: &mut impl FnMut(&A, &[u8])) {
        if now >= self.next_timer {
            self.next_timer = Duration::MAX;
            self.poll_dials(now, out);
            self.poll_expected(now, out);
            self.expire_incoming(now);
        }
    }

    /// The oldest unread event.
    ///
    /// A call to [`receive`](Self::receive) raises events or returns a payload, never both. Read
    /// the events between calls to see [`Event::Connected`] before that connection's payloads.
    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// What has been dropped so far.
    pub fn drops(&self) -> Drops {
        self.drops
    }

    fn end(&mut self, peer: PeerId, last_word: Control, out: &mut impl FnMut(&A, &[u8])) {
        let Some(id) = self.connections.id_of(peer) else { return };
        for _ in 0..CLOSE_COPIES {
            self.connections.send(id, Kind::Control, &last_word.encode(), out);
        }
        self.connections.remove(peer);
    }

    fn wake_at(&mut self, time: Duration) {
        self.next_timer = self.next_timer.min(time);
    }

    fn on_handshake(
        &mut self,
        now: Duration,
        from: Path<&A>,
        header: Header,
        body: &[u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Result<(), Dropped> {
        if self.events.len() >= MAX_EVENTS {
            return Err(Dropped::HandshakeLimit);
        }
        match header.step {
            Step::Hello => self.on_hello(now, from, header, body, out),
            Step::Refusal => self.on_refusal(header, body),
            _ if header.version != VERSION || header.match_id != self.match_id => {
                Err(Dropped::Malformed)
            }
            Step::Cookie => self.on_cookie(now, header, body, out),
            Step::Welcome => self.on_welcome(now, header, body, out),
            Step::Finish => self.on_finish(now, from, header, body, out),
            Step::Ready => self.on_ready(header, body),
            Step::Punch => Ok(()),
        }
    }

    /// The id for a new connection with `peer`, if there is room. A known peer always fits.
    fn id_for(&self, peer: PeerId) -> Option<u16> {
        let reserved = || self.dials.iter().filter_map(dial::Dial::reservation);
        let own = reserved().find(|&(other, _)| other == peer).map(|(_, id)| id);
        self.connections.id_of(peer).or(own).or_else(|| {
            let new = reserved().filter(|&(other, _)| self.connections.id_of(other).is_none());
            if self.connections.len() + new.count() >= self.max_connections {
                return None;
            }
            self.connections.free_ids().find(|&id| reserved().all(|(_, taken)| taken != id))
        })
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn establish(&mut self, id: u16, connection: Connection<A>, is_dialled: bool) {
        let peer = connection.peer;
        self.stop_reaching(peer);
        self.connections.insert(id, connection);
        self.events.push_back(Event::Connected { peer, is_dialled });
    }

    fn stop_reaching(&mut self, peer: PeerId) {
        self.stop_dialling(peer);
        self.expected.retain(|expected| expected.peer != peer);
    }
}

impl<A> fmt::Debug for Endpoint<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("id", &self.secrets.id)
            .field("drops", &self.drops)
            .finish_non_exhaustive()
    }
}
