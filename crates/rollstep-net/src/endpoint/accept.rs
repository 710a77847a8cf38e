//! The answering side of a handshake.

use super::Endpoint;
use crate::connection::Connection;
use crate::crypto::{Cipher, Exchange, macs_match};
use crate::drops::Dropped;
use crate::path::{Path, Paths};
use crate::wire::{Control, Header, Hello, Kind, Mac, Step, VERSION};
use crate::{PeerId, Refusal};
use serde::{Serialize, de::DeserializeOwned};
use std::{fmt::Debug, time::Duration};

/// A cookie is good in the period of its making and in the next.
const COOKIE_PERIOD_SECS: u64 = 10;
const LIFETIME: Duration = Duration::from_secs(5);
const MAX_INCOMING: usize = 256;
const MAX_PER_ADDRESS: usize = 8;
/// A full table gives up its oldest handshake at this age, which also bounds the rate.
const EVICTION_AGE: Duration = Duration::from_secs(1);
/// A relay that has been silent for this long may be replaced.
const RELAY_SILENCE: Duration = Duration::from_millis(400);

/// A handshake from a proved address. It outlives its end, to answer repeats and to count
/// against the limits.
pub(super) struct Incoming<A> {
    path: Path<A>,
    attempt: u64,
    started: Duration,
    serial: u64,
    /// Present until the handshake ends.
    exchange: Option<Exchange>,
    /// The peer, its connection id and the keys, while its old connection is being watched.
    finished: Option<(PeerId, u16, Cipher)>,
    /// Sent again whenever the dialler repeats itself.
    answer: Option<(Step, Vec<u8>)>,
}

impl<A: Clone + Ord + Debug + Serialize + DeserializeOwned> Endpoint<A> {
    pub(super) fn on_hello(
        &mut self,
        now: Duration,
        from: Path<&A>,
        header: Header,
        body: &[u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Result<(), Dropped> {
        if header.version != VERSION && !body.is_empty() {
            let reason = Refusal::Version { ours: VERSION, theirs: header.version };
            return self.turn_away(from, header, reason, out);
        }
        let hello = Hello::parse(body).ok_or(Dropped::Malformed)?;
        if header.match_id != self.match_id {
            return self.turn_away(from, header, Refusal::NoSuchMatch, out);
        }
        if hello.encrypted != self.secrets.encrypted {
            return self.turn_away(from, header, Refusal::EncryptionMismatch, out);
        }
        let period = now.as_secs() / COOKIE_PERIOD_SECS;
        let cookie = self.cookie(period, from, header)?;
        if !macs_match(hello.cookie, cookie)
            && !macs_match(hello.cookie, self.cookie(period.wrapping_sub(1), from, header)?)
        {
            self.connections.emit(from, &header.datagram(Step::Cookie, &cookie), out);
            return Ok(());
        }
        if !macs_match(hello.key_proof, self.secrets.key_proof(hello.cookie)) {
            return self.turn_away(from, header, Refusal::WrongKey, out);
        }
        self.expire_incoming(now);
        let index = match self.find_incoming(from, header) {
            Some(index) => index,
            None => self.begin_incoming(now, from, header, hello.opening)?,
        };
        self.answer(index, Step::Hello, out)
    }

    pub(super) fn on_finish(
        &mut self,
        now: Duration,
        from: Path<&A>,
        header: Header,
        body: &[u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Result<(), Dropped> {
        let index = self.find_incoming(from, header).ok_or(Dropped::StaleHandshake)?;
        let incoming = &mut self.incoming[index];
        if let Some(exchange) = &mut incoming.exchange {
            let remote_id = u16::from_le_bytes(exchange.read(body).ok_or(Dropped::Forged)?);
            let peer = exchange.peer().ok_or(Dropped::Forged)?;
            let cipher = incoming.exchange.take().and_then(Exchange::into_cipher);
            incoming.finished = Some((peer, remote_id, cipher.ok_or(Dropped::Forged)?));
            incoming.answer = None;
        }
        let serial = incoming.serial;
        let Some((peer, remote_id, cipher)) = incoming.finished.take() else {
            return self.answer(index, Step::Finish, out);
        };
        if peer == self.id() || matches!(from, Path::Relayed(prefix) if prefix != peer.prefix()) {
            return Err(Dropped::Forged);
        }
        let overtaken = self.connections.with_peer(peer).is_some_and(|it| it.serial > serial);
        // When two dials cross, both sides keep the one from the lower id.
        if overtaken || (self.id() < peer && self.is_finishing_with(peer)) {
            return Err(Dropped::StaleHandshake);
        }
        // A relay that is still running keeps its place: the other peers would not know of the new one.
        let relay =
            self.connections.with_peer(peer).filter(|_| self.connections.relay() == Some(peer));
        if let Some(relay) = relay.filter(|relay| now < relay.last_heard + RELAY_SILENCE) {
            // Being heard proves nothing: a queue may still be delivering a dead relay's datagrams.
            if relay.last_pong == Some(header.attempt) {
                return self.refuse_finish(index, header, Refusal::IdentityInUse, out);
            }
            if let Some(id) = self.connections.id_of(peer) {
                let ping = Control::Ping(header.attempt).encode();
                self.connections.send(id, Kind::Control, &ping, out);
            }
            self.incoming[index].finished = Some((peer, remote_id, cipher));
            return Ok(());
        }
        let Some(id) = self.id_for(peer) else {
            return self.refuse_finish(index, header, Refusal::Full, out);
        };

        let mut ready = [0; 32];
        let len = cipher.seal(0, &[], &id.to_le_bytes(), &mut ready);
        self.incoming[index].answer =
            Some((Step::Finish, header.datagram(Step::Ready, &ready[..len])));
        let paths = Paths::new(from.cloned(), self.introduced_address(peer), self.secrets.random());
        let connection = Connection::new(peer, remote_id, cipher, paths, self.next_serial());
        // The old connection may belong to another endpoint with the same identity.
        self.end(peer, Control::Replaced, out);
        self.establish(id, connection, false);
        self.answer(index, Step::Finish, out)
    }

    pub(super) fn expire_incoming(&mut self, now: Duration) {
        while self.incoming.pop_front_if(|oldest| now >= oldest.started + LIFETIME).is_some() {}
        match self.incoming.front() {
            Some(oldest) => self.wake_at(oldest.started + LIFETIME),
            None => self.incoming.shrink_to_fit(),
        }
    }

    fn cookie(&self, period: u64, from: Path<&A>, header: Header) -> Result<Mac, Dropped> {
        let subject = postcard::to_stdvec(&(period, header.attempt, from));
        Ok(self.secrets.cookie(&subject.map_err(|_| Dropped::Malformed)?))
    }

    fn find_incoming(&self, from: Path<&A>, header: Header) -> Option<usize> {
        self.incoming.iter().position(|it| it.attempt == header.attempt && it.path.as_ref() == from)
    }

    fn begin_incoming(
        &mut self,
        now: Duration,
        from: Path<&A>,
        header: Header,
        opening: &[u8],
    ) -> Result<usize, Dropped> {
        if self.incoming.iter().filter(|it| it.path.as_ref() == from).count() >= MAX_PER_ADDRESS {
            return Err(Dropped::HandshakeLimit);
        }
        if self.incoming.len() >= MAX_INCOMING {
            let evicted = self.incoming.pop_front_if(|oldest| now >= oldest.started + EVICTION_AGE);
            evicted.ok_or(Dropped::HandshakeLimit)?;
        }
        let mut exchange = self.secrets.exchange(header, false);
        let welcome = exchange.read_opening(opening).map(|()| exchange.write(&[]));
        // A bad opening has cost some work too, so it takes a place as well.
        let incoming = Incoming {
            path: from.cloned(),
            attempt: header.attempt,
            started: now,
            serial: self.next_serial(),
            exchange: welcome.is_some().then_some(exchange),
            finished: None,
            answer: welcome.map(|body| (Step::Hello, header.datagram(Step::Welcome, &body))),
        };
        self.incoming.push_back(incoming);
        self.wake_at(now + LIFETIME);
        Ok(self.incoming.len() - 1)
    }

    fn answer(
        &mut self,
        index: usize,
        request: Step,
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Result<(), Dropped> {
        let incoming = &self.incoming[index];
        let answer = incoming.answer.as_ref().filter(|(step, _)| *step == request);
        let (_, datagram) = answer.ok_or(Dropped::StaleHandshake)?;
        self.connections.emit(incoming.path.as_ref(), datagram, out);
        Ok(())
    }

    fn refuse_finish(
        &mut self,
        index: usize,
        header: Header,
        reason: Refusal,
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Result<(), Dropped> {
        self.incoming[index].answer = Some((Step::Finish, header.refusal(reason)));
        self.answer(index, Step::Finish, out).and(Err(Dropped::Refused))
    }

    fn turn_away(
        &mut self,
        from: Path<&A>,
        header: Header,
        reason: Refusal,
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Result<(), Dropped> {
        self.connections.emit(from, &header.refusal(reason), out);
        Err(Dropped::Refused)
    }
}
