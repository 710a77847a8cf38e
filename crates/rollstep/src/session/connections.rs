//! Puts the connection layer on a transport, and the engine on the connection layer.

use std::io;
use std::time::Duration;

use rollstep_core::{Config, Engine, Error, Game, Network, PeerId, Refusal};
use rollstep_net::{Endpoint, Event, MAX_DATAGRAM, MAX_PAYLOAD};

use crate::transport::Transport;

/// Bounds the time that a flood can take of one update.
const DATAGRAMS_PER_UPDATE: usize = 16_384;
const LEAST_MAX_DATAGRAM: usize = 1150;
/// A refusal is not authenticated, so it is believed only once dialling has kept failing for this long.
const REFUSAL_DOUBT: Duration = Duration::from_millis(1500);

pub(super) struct Connections<T: Transport> {
    pub(super) endpoint: Endpoint<T::Address>,
    pub(super) transport: T,
    now: Duration,
    /// Whether the first connection has yet to be made.
    is_dialling: bool,
    /// The way to whoever answered it, who may close it before the engine has run. It is kept for
    /// that one update, after which it may be out of date.
    first_contact: Option<(PeerId, Vec<u8>)>,
    refusal: Option<(rollstep_net::Refusal, Duration)>,
    fault: Option<io::Error>,
    buffer: Box<[u8; MAX_DATAGRAM]>,
}

impl<T: Transport> Connections<T> {
    pub(super) fn new(transport: T, config: rollstep_net::Config, host: Vec<T::Address>) -> Self {
        let (mut endpoint, is_dialling) = (Endpoint::new(config), !host.is_empty());
        host.into_iter().for_each(|address| endpoint.connect(address));
        let buffer = Box::new([0; MAX_DATAGRAM]);
        Self {
            endpoint,
            transport,
            now: Duration::ZERO,
            is_dialling,
            first_contact: None,
            refusal: None,
            fault: None,
            buffer,
        }
    }

    pub(super) fn id(&self) -> PeerId {
        self.endpoint.id().to_bytes().into()
    }

    /// The engine's choices, with datagrams that fit the transport even when they are relayed.
    pub(super) fn fit(&self, mut config: Config) -> Result<Config, Error> {
        let limit = self.transport.max_datagram().min(MAX_DATAGRAM);
        if limit < LEAST_MAX_DATAGRAM {
            let problem = format!("it carries {limit} bytes, and {LEAST_MAX_DATAGRAM} are needed");
            return Err(Error::Transport(problem));
        }
        config.max_datagram = limit - (MAX_DATAGRAM - MAX_PAYLOAD);
        Ok(config)
    }

    pub(super) fn is_relayed(&self, peer: PeerId) -> bool {
        self.endpoint.is_relayed(lower(peer))
            || self.address(peer).is_some_and(|address| self.transport.is_relayed(address))
    }

    pub(super) fn address(&self, peer: PeerId) -> Option<&T::Address> {
        self.endpoint.address(lower(peer))
    }

    /// Hands the engine everything that has arrived.
    pub(super) fn receive<G: Game>(&mut self, now: Duration, engine: &mut Engine<G>) {
        (self.now, self.first_contact) = (now, None);
        if let Err(error) = self.drain(engine).and(self.fault.take().map_or(Ok(()), Err)) {
            engine.fail(Error::Transport(error.to_string()));
        }
        if let Some((refusal, _)) = self.refusal.filter(|(_, since)| now >= *since + REFUSAL_DOUBT)
        {
            engine.fail(match refusal {
                rollstep_net::Refusal::WrongPeer => Error::WrongHost,
                _ => Error::Refused(Refusal::Connection(refusal.to_string())),
            });
        }
    }

    /// Sends what the engine and the handshakes have queued.
    pub(super) fn flush(&mut self) {
        self.endpoint.poll(self.now, &mut sender(&mut self.transport, &mut self.fault));
        self.fault = self.transport.poll(self.now).err().or(self.fault.take());
    }

    fn drain<G: Game>(&mut self, engine: &mut Engine<G>) -> io::Result<()> {
        self.transport.poll(self.now)?;
        for _ in 0..DATAGRAMS_PER_UPDATE {
            self.read_events(engine);
            let Some((from, length)) = self.transport.receive(&mut self.buffer[..])? else { break };
            let out = &mut sender(&mut self.transport, &mut self.fault);
            let datagram = &self.buffer[..length.min(MAX_DATAGRAM)];
            if let Some((peer, payload)) = self.endpoint.receive(self.now, &from, datagram, out) {
                engine.receive(self.now, peer.to_bytes().into(), payload);
            }
        }
        Ok(())
    }

    fn read_events<G: Game>(&mut self, engine: &mut Engine<G>) {
        while let Some(event) = self.endpoint.next_event() {
            match event {
                Event::Connected { peer, is_dialled, .. } => {
                    let id = peer.to_bytes().into();
                    if is_dialled && self.is_dialling {
                        (self.is_dialling, self.refusal) = (false, None);
                        self.first_contact = Some(id).zip(self.endpoint.contact(peer));
                    }
                    engine.connected(self.now, id, is_dialled);
                }
                Event::Closed { peer, .. } => engine.disconnected(peer.to_bytes().into()),
                Event::Replaced { peer, .. } => engine.replaced(peer.to_bytes().into()),
                Event::Refused(refusal) if self.is_dialling => {
                    self.refusal =
                        Some((refusal, self.refusal.map_or(self.now, |(_, since)| since)));
                }
                _ => {}
            }
        }
    }
}

impl<T: Transport> Network for Connections<T> {
    fn send(&mut self, to: PeerId, datagram: &[u8]) {
        self.endpoint.send(
            self.now,
            lower(to),
            datagram,
            &mut sender(&mut self.transport, &mut self.fault),
        );
    }

    fn contact(&self, peer: PeerId) -> Option<Vec<u8>> {
        let first = self.first_contact.as_ref().filter(|(id, _)| *id == peer);
        self.endpoint.contact(lower(peer)).or_else(|| first.map(|(_, contact)| contact.clone()))
    }

    fn dial(&mut self, contact: &[u8]) {
        self.endpoint.dial(contact);
    }

    fn expect(&mut self, contact: &[u8]) {
        self.endpoint.expect(contact);
    }

    fn close(&mut self, peer: PeerId) {
        self.endpoint.close(lower(peer), &mut sender(&mut self.transport, &mut self.fault));
    }

    fn set_relay(&mut self, host: PeerId) {
        let is_host = host == self.id();
        self.endpoint.allow_relaying(is_host);
        self.endpoint.set_relay((!is_host).then(|| lower(host)));
    }
}

/// The connection layer's name for a peer.
pub(crate) fn lower(peer: PeerId) -> rollstep_net::PeerId {
    rollstep_net::PeerId::from_bytes(peer.into())
}

fn sender<'a, T: Transport>(
    transport: &'a mut T,
    fault: &'a mut Option<io::Error>,
) -> impl FnMut(&T::Address, &[u8]) + 'a {
    |to, datagram| {
        if let Err(error) = transport.send(to, datagram) {
            *fault = Some(error);
        }
    }
}
