//! The dialling side of a handshake.

use super::Endpoint;
use crate::connection::Connection;
use crate::crypto::{Cipher, Exchange};
use crate::drops::Dropped;
use crate::path::{Path, Paths};
use crate::wire::{Header, Hello, Mac, Step};
use crate::{Event, PeerId, Refusal};
use serde::{Serialize, de::DeserializeOwned};
use std::{fmt::Debug, time::Duration};

const RETRY: Duration = Duration::from_millis(100);
const SLOW_RETRY: Duration = Duration::from_millis(250);
const SLOW_RETRY_AFTER: Duration = Duration::from_secs(5);
pub(super) const GIVE_UP_AFTER: Duration = Duration::from_secs(30);
const DIRECT_HEAD_START: Duration = Duration::from_millis(300);
/// After this long without the last answer, the other side may have forgotten the handshake.
const FINISH_TIMEOUT: Duration = Duration::from_secs(2);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Tries to connect on one path. Dials with the same target race each other, but only one at a
/// time may finish, or the two sides could each keep a different connection.
pub(super) struct Dial<A> {
    /// `None` takes whoever answers.
    target: Option<PeerId>,
    path: Path<A>,
    /// Set by the first poll.
    started: Option<Duration>,
    next_send: Duration,
    attempt: u64,
    stage: Stage,
    last_refusal: Option<Refusal>,
}

enum Stage {
    Idle,
    Greeting { exchange: Exchange, opening: Vec<u8>, cookie: Mac },
    Finishing { peer: PeerId, id: u16, cipher: Cipher, finish: Vec<u8>, deadline: Duration },
}

impl<A> Dial<A> {
    /// The peer and the connection id of a handshake that awaits only its last answer.
    pub(super) fn reservation(&self) -> Option<(PeerId, u16)> {
        match self.stage {
            Stage::Finishing { peer, id, .. } => Some((peer, id)),
            _ => None,
        }
    }

    fn is_finishing_with(&self, peer: PeerId) -> bool {
        self.reservation().is_some_and(|(other, _)| other == peer)
    }
}

impl<A: Clone + Ord + Debug + Serialize + DeserializeOwned> Endpoint<A> {
    /// Dials whoever is at `address`, from the next [`poll`](Self::poll) until it answers.
    ///
    /// Call it for each address of one host: the first to connect stops the rest.
    pub fn connect(&mut self, address: A) {
        self.add_dial(None, Path::Direct(address));
    }

    /// Stops the dials that [`connect`](Self::connect) started.
    pub fn stop_connecting(&mut self) {
        self.dials.retain(|dial| dial.target.is_some());
    }

    pub(super) fn add_dial(&mut self, target: Option<PeerId>, path: Path<A>) {
        if !self.dials.iter().any(|dial| dial.target == target && dial.path == path) {
            self.dials.push(Dial {
                target,
                path,
                started: None,
                next_send: Duration::ZERO,
                attempt: 0,
                stage: Stage::Idle,
                last_refusal: None,
            });
            self.wake_at(Duration::ZERO);
        }
    }

    pub(super) fn is_dialling(&self, peer: PeerId) -> bool {
        self.dials.iter().any(|dial| dial.target == Some(peer))
    }

    pub(super) fn is_finishing_with(&self, peer: PeerId) -> bool {
        self.dials.iter().any(|dial| dial.is_finishing_with(peer))
    }

    pub(super) fn dialled_address(&self, peer: PeerId) -> Option<&A> {
        self.dials.iter().find_map(|dial| match &dial.path {
            Path::Direct(address) if dial.target == Some(peer) => Some(address),
            _ => None,
        })
    }

    pub(super) fn stop_dialling(&mut self, peer: PeerId) {
        if self.dials.iter().any(|dial| dial.target.is_none() && dial.is_finishing_with(peer)) {
            self.stop_connecting();
        }
        self.dials.retain(|dial| dial.target != Some(peer));
    }

    pub(super) fn poll_dials(&mut self, now: Duration, out: &mut impl FnMut(&A, &[u8])) {
        self.dials.retain_mut(|dial| {
            if dial.started.is_none() && matches!(dial.path, Path::Relayed(_)) {
                dial.next_send = now + DIRECT_HEAD_START;
            }
            let started = *dial.started.get_or_insert(now);
            dial.target.is_none() || now < started + GIVE_UP_AFTER
        });
        for index in 0..self.dials.len() {
            let Dial { target, ref stage, .. } = self.dials[index];
            if matches!(*stage, Stage::Finishing { deadline, .. } if now >= deadline) {
                // If the other side did connect, it rejects handshakes that began before that.
                for rival in self.dials.iter_mut().filter(|dial| dial.target == target) {
                    rival.stage = Stage::Idle;
                }
            }
            if now >= self.dials[index].next_send {
                self.send_dial(now, index, out);
            }
            self.wake_at(self.dials[index].next_send);
        }
    }

    /// Sends the message of the dial's stage, for the first time or again.
    fn send_dial(&mut self, now: Duration, index: usize, out: &mut impl FnMut(&A, &[u8])) {
        let dial = &mut self.dials[index];
        let header = Header::new(self.match_id, dial.attempt);
        let datagram = match &dial.stage {
            Stage::Idle => {
                dial.attempt = self.secrets.random();
                let header = Header::new(self.match_id, dial.attempt);
                let mut exchange = self.secrets.exchange(header, true);
                let opening = exchange.write(&[]);
                dial.stage = Stage::Greeting { exchange, opening, cookie: [0; 16] };
                return self.send_dial(now, index, out);
            }
            &Stage::Greeting { ref opening, cookie, .. } => {
                let (encrypted, key_proof) =
                    (self.secrets.encrypted, self.secrets.key_proof(cookie));
                let hello = Hello { encrypted, cookie, key_proof, opening };
                header.datagram(Step::Hello, &hello.encode())
            }
            Stage::Finishing { finish, .. } => header.datagram(Step::Finish, finish),
        };
        self.connections.emit(dial.path.as_ref(), &datagram, out);
        let slow = dial.started.is_some_and(|started| now >= started + SLOW_RETRY_AFTER);
        let next_send = now + if slow { SLOW_RETRY } else { RETRY };
        dial.next_send = next_send;
        self.wake_at(next_send);
    }

    fn find_dial(&self, header: Header) -> Result<usize, Dropped> {
        let is_live = |dial: &Dial<A>| !matches!(dial.stage, Stage::Idle);
        let index = self.dials.iter().position(|it| is_live(it) && it.attempt == header.attempt);
        index.ok_or(Dropped::StaleHandshake)
    }

    pub(super) fn on_refusal(&mut self, header: Header, body: &[u8]) -> Result<(), Dropped> {
        let index = self.find_dial(header)?;
        let reason = header.parse_refusal(body).ok_or(Dropped::Malformed)?;
        self.note_refusal(index, reason);
        Ok(())
    }

    fn note_refusal(&mut self, index: usize, reason: Refusal) {
        if self.dials[index].last_refusal.replace(reason) != Some(reason) {
            self.events.push_back(Event::Refused(reason));
        }
    }

    pub(super) fn on_cookie(
        &mut self,
        now: Duration,
        header: Header,
        body: &[u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Result<(), Dropped> {
        let index = self.find_dial(header)?;
        let offered: Mac = body.try_into().map_err(|_| Dropped::Malformed)?;
        match &mut self.dials[index].stage {
            Stage::Greeting { cookie, .. } if *cookie != offered => *cookie = offered,
            _ => return Err(Dropped::StaleHandshake),
        }
        self.send_dial(now, index, out);
        Ok(())
    }

    pub(super) fn on_welcome(
        &mut self,
        now: Duration,
        header: Header,
        body: &[u8],
        out: &mut impl FnMut(&A, &[u8]),
    ) -> Result<(), Dropped> {
        let index = self.find_dial(header)?;
        let target = self.dials[index].target;
        if self.dials.iter().any(|dial| dial.target == target && dial.reservation().is_some()) {
            return Err(Dropped::StaleHandshake);
        }
        let dial = &mut self.dials[index];
        let mut exchange = match std::mem::replace(&mut dial.stage, Stage::Idle) {
            Stage::Greeting { mut exchange, opening, cookie } => {
                if exchange.read::<0>(body).is_none() {
                    dial.stage = Stage::Greeting { exchange, opening, cookie };
                    return Err(Dropped::Forged);
                }
                exchange
            }
            _ => return Err(Dropped::StaleHandshake),
        };
        dial.next_send = now + PAUSE_AFTER_FAILURE;
        if exchange.peer() == Some(self.id()) {
            self.note_refusal(index, Refusal::IdentityInUse);
        } else if target.is_none() && self.pin.is_some_and(|pin| exchange.peer() != Some(pin)) {
            self.note_refusal(index, Refusal::WrongPeer);
        }
        let wanted = target.or(self.pin);
        let is_wanted = |&peer: &PeerId| peer != self.id() && wanted.is_none_or(|it| it == peer);
        let peer = exchange.peer().filter(is_wanted).ok_or(Dropped::Forged)?;
        if self.is_finishing_with(peer) {
            return Err(Dropped::StaleHandshake);
        }
        let id = self.id_for(peer).ok_or(Dropped::HandshakeLimit)?;
        let finish = exchange.write(&id.to_le_bytes());
        let cipher = exchange.into_cipher().ok_or(Dropped::Forged)?;
        let deadline = now + FINISH_TIMEOUT;
        self.dials[index].stage = Stage::Finishing { peer, id, cipher, finish, deadline };
        self.send_dial(now, index, out);
        Ok(())
    }

    pub(super) fn on_ready(&mut self, header: Header, body: &[u8]) -> Result<(), Dropped> {
        let index = self.find_dial(header)?;
        let Stage::Finishing { peer, ref cipher, .. } = self.dials[index].stage else {
            return Err(Dropped::StaleHandshake);
        };
        let mut remote_id = [0; 2];
        cipher.open(0, &[], body, &mut remote_id).ok_or(Dropped::Forged)?;
        let hint = self.introduced_address(peer);
        let dial = self.dials.remove(index);
        if dial.target.is_none() {
            self.stop_connecting();
        }
        if let Stage::Finishing { id, cipher, .. } = dial.stage {
            let paths = Paths::new(dial.path, hint, self.secrets.random());
            let remote_id = u16::from_le_bytes(remote_id);
            let connection = Connection::new(peer, remote_id, cipher, paths, self.next_serial());
            self.establish(id, connection, true);
        }
        Ok(())
    }
}
