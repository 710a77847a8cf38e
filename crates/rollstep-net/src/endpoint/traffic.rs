//! Sending and receiving on established connections.

use super::Endpoint;
use crate::drops::Dropped;
use crate::path::Path;
use crate::wire::{Control, Datagram, Kind, Sealed};
use crate::{Event, MAX_DATAGRAM, MAX_PAYLOAD, PeerId};
use serde::{Serialize, de::DeserializeOwned};
use std::{fmt::Debug, time::Duration};

/// The size of an encrypted ping, which an unencrypted one stays below.
const PING_SIZE: usize = 37;

/// The sender and the length of a payload that is now in the inbox.
type Received = Result<Option<(PeerId, usize)>, Dropped>;

impl<A: Clone + Ord + Debug + Serialize + DeserializeOwned> Endpoint<A> {
    /// Sends `payload` to `peer`, if it is connected. A payload above [`MAX_PAYLOAD`] is dropped
    /// and counted.
    pub fn send(
        &mut self,
        now: Duration,
        peer: PeerId,
        payload: &[u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) {
        if payload.len() > MAX_PAYLOAD {
            return self.drops.count(Dropped::PayloadTooLarge);
        }
        let Some(id) = self.connections.id_of(peer) else { return };
        let has_relay = self.connections.has_relay_to(peer);
        let Some(connection) = self.connections.get_mut(id) else { return };
        let checks = connection.paths.on_send(now, has_relay);
        let resync = connection.resync_after_silence(now);
        if checks.probe
            && let Some((address, nonce)) = connection.paths.probe()
        {
            self.connections.send_control(id, Path::Direct(&address), Control::Ping(nonce), out);
        }
        if checks.ask_for_relay && has_relay {
            self.connections.send_relayed(id, Kind::Control, &Control::UseRelay.encode(), out);
        }
        if resync {
            self.resync(id, out);
        }
        self.connections.send(id, Kind::Payload, payload, out);
    }

    /// Takes in a datagram from the transport, and returns the payload in it with its sender.
    pub fn receive<'a>(
        &'a mut self,
        now: Duration,
        from: &A,
        datagram: &'a [u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Option<(PeerId, &'a [u8])> {
        match self.on_datagram(now, Path::Direct(from), datagram, out) {
            Ok(payload) => payload.map(|(peer, len)| (peer, &self.inbox[..len])),
            Err(reason) => {
                self.drops.count(reason);
                None
            }
        }
    }

    fn on_datagram(
        &mut self,
        now: Duration,
        from: Path<&A>,
        datagram: &[u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Received {
        match Datagram::parse(datagram).ok_or(Dropped::Malformed)? {
            Datagram::Sealed(sealed) => self.on_sealed(now, from, &sealed, out),
            Datagram::Handshake(header, body) => {
                self.on_handshake(now, from, header, body, out).map(|()| None)
            }
        }
    }

    fn on_sealed(
        &mut self,
        now: Duration,
        from: Path<&A>,
        sealed: &Sealed<'_>,
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Received {
        let id = sealed.connection;
        let connection = self.connections.get_mut(id).ok_or(Dropped::UnknownConnection)?;
        let (len, is_newest) = match connection.open(now, sealed, &mut self.inbox) {
            Ok(opened) => opened,
            Err(reason) => {
                if connection.resync_after_failure(now) {
                    self.resync(id, out);
                }
                return Err(reason);
            }
        };
        let (peer, size) = (connection.peer, sealed.header.len() + sealed.body.len());
        connection.paths.on_receive(from, size, is_newest, || self.secrets.random());
        if sealed.kind == Kind::Control {
            let control = Control::parse(&self.inbox[..len]).ok_or(Dropped::Malformed)?;
            self.on_control(id, from, control, size, out);
            return Ok(None);
        }
        if let Path::Direct(address) = from
            && let Some(nonce) = connection.paths.challenge(now, address, PING_SIZE)
        {
            self.connections.send_control(id, from, Control::Ping(nonce), out);
        }
        match (sealed.kind, from) {
            (Kind::Payload, _) if len > MAX_PAYLOAD => Err(Dropped::PayloadTooLarge),
            (Kind::Payload, _) => Ok(Some((peer, len))),
            (Kind::Forward, Path::Direct(_)) if self.relaying => self.forward(now, id, len, out),
            (Kind::Deliver, Path::Direct(_)) if self.connections.relay() == Some(peer) => {
                self.unwrap_relayed(now, len, out)
            }
            _ => Err(Dropped::RelayDenied),
        }
    }

    fn on_control(
        &mut self,
        id: u16,
        from: Path<&A>,
        control: Control,
        size: usize,
        out: &mut impl FnMut(&A, &[u8]),
    ) {
        let Some(connection) = self.connections.get_mut(id) else { return };
        let (peer, paths) = (connection.peer, &mut connection.paths);
        match (control, from) {
            (Control::Ping(nonce), Path::Direct(address)) => {
                paths.on_direct_ping();
                if paths.spend(address, size) {
                    self.connections.send_control(id, from, Control::Pong(nonce), out);
                }
            }
            (Control::Ping(nonce), Path::Relayed(_)) => {
                self.connections.send_relayed(
                    id,
                    Kind::Control,
                    &Control::Pong(nonce).encode(),
                    out,
                );
            }
            (Control::Pong(nonce), Path::Direct(_)) => {
                paths.on_direct_pong(nonce);
                connection.last_pong = Some(nonce);
            }
            (Control::Pong(_), Path::Relayed(_)) => {}
            (Control::UseRelay, _) => paths.fall_back(),
            (Control::Close, _) => {
                self.connections.remove(peer);
                self.events.push_back(Event::Closed { peer });
            }
            (Control::Replaced, _) => {
                // Otherwise it was this endpoint's own new handshake.
                if !self.is_finishing_with(peer) {
                    self.connections.remove(peer);
                    self.events.push_back(Event::Replaced { peer });
                }
            }
        }
    }

    /// A ping and its pong tell each side the other's whole counter.
    fn resync(&mut self, id: u16, out: &mut impl FnMut(&A, &[u8])) {
        self.connections.send(id, Kind::Control, &Control::Ping(0).encode(), out);
    }

    /// Passes on the datagram in the inbox, with its sender's name in place of its receiver's.
    fn forward(
        &mut self,
        now: Duration,
        sender: u16,
        len: usize,
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Received {
        let body = &mut self.inbox[..len];
        let name = body.first_chunk_mut().ok_or(Dropped::Malformed)?;
        let receiver = self.connections.id_of_prefix(u64::from_be_bytes(*name));
        let receiver = receiver.filter(|&id| id != sender).ok_or(Dropped::RelayDenied)?;
        let sender = self.connections.get_mut(sender).ok_or(Dropped::UnknownConnection)?;
        if !sender.pay_for_relay(now, len) {
            return Err(Dropped::RelayLimit);
        }
        *name = sender.peer.prefix().to_be_bytes();
        self.connections.send_direct(receiver, Kind::Deliver, body, out);
        Ok(None)
    }

    fn unwrap_relayed(
        &mut self,
        now: Duration,
        len: usize,
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Received {
        let mut body = [0; MAX_DATAGRAM];
        body[..len].copy_from_slice(&self.inbox[..len]);
        let (name, datagram) = body[..len].split_first_chunk().ok_or(Dropped::Malformed)?;
        self.on_datagram(now, Path::Relayed(u64::from_be_bytes(*name)), datagram, out)
    }
}
