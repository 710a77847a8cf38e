use crate::connection::Connection;
use crate::path::Path;
use crate::wire::{Buffer, Control, Kind};
use crate::{MAX_DATAGRAM, PeerId};
use std::collections::BTreeMap;
use std::ops::Range;

/// The established connections by id, and the ways to send on them.
pub(crate) struct Connections<A> {
    ids: Range<u16>,
    /// Indexed by id, less the first id.
    slots: Vec<Option<Box<Connection<A>>>>,
    by_peer: BTreeMap<u128, u16>,
    relay: Option<PeerId>,
    outbox: Box<Buffer>,
}

impl<A: Clone + Eq> Connections<A> {
    pub(crate) fn new(ids: Range<u16>) -> Self {
        let outbox = Box::new([0; MAX_DATAGRAM]);
        Self { ids, slots: Vec::new(), by_peer: BTreeMap::new(), relay: None, outbox }
    }

    pub(crate) fn len(&self) -> usize {
        self.by_peer.len()
    }

    pub(crate) fn peers(&self) -> impl Iterator<Item = PeerId> {
        self.slots.iter().flatten().map(|connection| connection.peer)
    }

    pub(crate) fn free_ids(&self) -> impl Iterator<Item = u16> {
        self.ids.clone().filter(|&id| self.get(id).is_none())
    }

    pub(crate) fn id_of(&self, peer: PeerId) -> Option<u16> {
        self.by_peer.get(&peer.number()).copied()
    }

    pub(crate) fn id_of_prefix(&self, prefix: u64) -> Option<u16> {
        let first = u128::from(prefix) << 64;
        self.by_peer.range(first..=first | u128::from(u64::MAX)).next().map(|(_, &id)| id)
    }

    fn index(&self, id: u16) -> usize {
        usize::from(id.wrapping_sub(self.ids.start))
    }

    pub(crate) fn get(&self, id: u16) -> Option<&Connection<A>> {
        self.slots.get(self.index(id))?.as_deref()
    }

    pub(crate) fn get_mut(&mut self, id: u16) -> Option<&mut Connection<A>> {
        let index = self.index(id);
        self.slots.get_mut(index)?.as_deref_mut()
    }

    pub(crate) fn with_peer(&self, peer: PeerId) -> Option<&Connection<A>> {
        self.get(self.id_of(peer)?)
    }

    /// Replaces any connection with the same peer. `id` must be free, or that connection's.
    pub(crate) fn insert(&mut self, id: u16, connection: Connection<A>) {
        self.remove(connection.peer);
        let index = self.index(id);
        self.slots.resize_with(self.slots.len().max(index + 1), || None);
        self.by_peer.insert(connection.peer.number(), id);
        self.slots[index] = Some(Box::new(connection));
    }

    pub(crate) fn remove(&mut self, peer: PeerId) {
        if let Some(id) = self.by_peer.remove(&peer.number()) {
            let index = self.index(id);
            self.slots[index] = None;
        }
    }

    pub(crate) fn relay(&self) -> Option<PeerId> {
        self.relay
    }

    pub(crate) fn set_relay(&mut self, relay: Option<PeerId>) {
        self.relay = relay;
    }

    pub(crate) fn has_relay_to(&self, peer: PeerId) -> bool {
        let relay = self.relay.filter(|&relay| relay != peer);
        relay.and_then(|relay| self.with_peer(relay)?.paths.proved()).is_some()
    }

    pub(crate) fn is_relayed(&self, id: u16) -> bool {
        self.get(id).is_some_and(|it| it.paths.wants_relay() && self.has_relay_to(it.peer))
    }

    /// Sends on the path that the connection uses at present.
    pub(crate) fn send(
        &mut self,
        id: u16,
        kind: Kind,
        body: &[u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) {
        if self.is_relayed(id) {
            self.send_relayed(id, kind, body, out);
        } else {
            self.send_direct(id, kind, body, out);
        }
    }

    pub(crate) fn send_direct(
        &mut self,
        id: u16,
        kind: Kind,
        body: &[u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) {
        let index = self.index(id);
        let Some(Some(connection)) = self.slots.get_mut(index) else { return };
        let datagram = connection.seal(kind, body, &mut self.outbox);
        if let Some(address) = connection.paths.proved() {
            out(address, datagram);
        }
    }

    pub(crate) fn send_relayed(
        &mut self,
        id: u16,
        kind: Kind,
        body: &[u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) {
        let Some(connection) = self.get_mut(id) else { return };
        let mut inner = [0; MAX_DATAGRAM];
        let inner = connection.seal(kind, body, &mut inner);
        let path = Path::Relayed(connection.peer.prefix());
        self.emit(path, inner, out);
    }

    /// Sends on a given path, which need not be proved.
    pub(crate) fn send_control(
        &mut self,
        id: u16,
        path: Path<&A>,
        control: Control,
        out: &mut impl FnMut(&A, &[u8]),
    ) {
        let Some(connection) = self.get_mut(id) else { return };
        let mut buffer = [0; MAX_DATAGRAM];
        let datagram = connection.seal(Kind::Control, &control.encode(), &mut buffer);
        self.emit(path, datagram, out);
    }

    /// Sends a finished datagram.
    pub(crate) fn emit(
        &mut self,
        path: Path<&A>,
        datagram: &[u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) {
        match path {
            Path::Direct(address) => out(address, datagram),
            Path::Relayed(prefix) => {
                let Some(relay) = self.relay.and_then(|relay| self.id_of(relay)) else { return };
                let mut body = [0; MAX_DATAGRAM];
                body[..8].copy_from_slice(&prefix.to_be_bytes());
                body[8..][..datagram.len()].copy_from_slice(datagram);
                self.send_direct(relay, Kind::Forward, &body[..8 + datagram.len()], out);
            }
        }
    }
}
