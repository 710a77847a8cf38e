//! Decides where a connection's datagrams go: to which address, and whether through the relay.
//!
//! Sending drives the checks, so an idle connection costs nothing.

use serde::Serialize;
use std::time::Duration;

/// Sending for this long without hearing anything on the direct path starts the probes.
const SUSPECT_AFTER: Duration = Duration::from_millis(200);
/// Probing for this long without an answer switches to the relay.
const FALL_BACK_AFTER: Duration = Duration::from_millis(250);
const FAST_PROBE: Duration = Duration::from_millis(80);
const FAST_PROBES_WHEN_RELAYED: u8 = 5;
const SLOW_PROBE: Duration = Duration::from_secs(1);

/// The way that one datagram takes.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) enum Path<A> {
    Direct(A),
    /// Through the relay, to or from the peer whose id has this prefix.
    Relayed(u64),
}

impl<A> Path<A> {
    pub(crate) fn as_ref(&self) -> Path<&A> {
        match self {
            Self::Direct(address) => Path::Direct(address),
            Self::Relayed(prefix) => Path::Relayed(*prefix),
        }
    }
}

impl<A: Clone> Path<&A> {
    pub(crate) fn cloned(self) -> Path<A> {
        match self {
            Self::Direct(address) => Path::Direct(address.clone()),
            Self::Relayed(prefix) => Path::Relayed(prefix),
        }
    }
}

/// An address that the peer has sent from, but is not yet known to receive at.
struct Candidate<A> {
    address: A,
    /// Bytes received from it, less bytes sent to it.
    credit: usize,
    nonce: u64,
    next_challenge: Duration,
}

/// What to send besides a payload.
#[derive(Default)]
pub(crate) struct Checks {
    pub(crate) probe: bool,
    pub(crate) ask_for_relay: bool,
}

pub(crate) struct Paths<A> {
    /// The only address that payloads go to.
    proved: Option<A>,
    /// Where an introduction placed the peer. It only gets probes.
    hint: Option<A>,
    candidate: Option<Candidate<A>>,
    probe_nonce: u64,
    wants_relay: bool,
    unanswered_since: Option<Duration>,
    probing_since: Option<Duration>,
    next_probe: Duration,
    fast_probes_left: u8,
    heard_since_probe: bool,
}

impl<A: Clone + Eq> Paths<A> {
    pub(crate) fn new(handshake: Path<A>, hint: Option<A>, probe_nonce: u64) -> Self {
        let proved = match handshake {
            Path::Direct(address) => Some(address),
            Path::Relayed(_) => None,
        };
        Self {
            wants_relay: proved.is_none(),
            proved,
            hint,
            candidate: None,
            probe_nonce,
            unanswered_since: None,
            probing_since: None,
            next_probe: Duration::ZERO,
            fast_probes_left: FAST_PROBES_WHEN_RELAYED,
            heard_since_probe: true,
        }
    }

    pub(crate) fn proved(&self) -> Option<&A> {
        self.proved.as_ref()
    }

    pub(crate) fn wants_relay(&self) -> bool {
        self.wants_relay
    }

    /// Where to send a probe, and its nonce.
    pub(crate) fn probe(&self) -> Option<(A, u64)> {
        Some((self.proved.as_ref().or(self.hint.as_ref())?.clone(), self.probe_nonce))
    }

    pub(crate) fn on_send(&mut self, now: Duration, has_relay: bool) -> Checks {
        if !has_relay && self.proved.is_some() {
            return Checks::default();
        }
        if !self.wants_relay {
            if now.saturating_sub(*self.unanswered_since.get_or_insert(now)) < SUSPECT_AFTER {
                return Checks::default();
            }
            if now.saturating_sub(*self.probing_since.get_or_insert(now)) >= FALL_BACK_AFTER {
                self.fall_back();
                self.heard_since_probe = false;
            }
        }
        if now < self.next_probe {
            return Checks::default();
        }
        let slow = self.wants_relay && self.fast_probes_left == 0;
        self.fast_probes_left = self.fast_probes_left.saturating_sub(1);
        self.next_probe = now + if slow { SLOW_PROBE } else { FAST_PROBE };
        // The peer may still hear us, and so not know that its own datagrams are lost.
        let heard = std::mem::take(&mut self.heard_since_probe);
        Checks { probe: true, ask_for_relay: self.wants_relay && !heard }
    }

    pub(crate) fn fall_back(&mut self) {
        if !self.wants_relay {
            self.wants_relay = true;
            self.fast_probes_left = FAST_PROBES_WHEN_RELAYED;
            self.next_probe = Duration::ZERO;
        }
    }

    /// Notes an authenticated datagram of `len` bytes.
    pub(crate) fn on_receive(
        &mut self,
        from: Path<&A>,
        len: usize,
        is_newest: bool,
        nonce: impl FnOnce() -> u64,
    ) {
        self.heard_since_probe = true;
        let Path::Direct(from) = from else { return };
        self.unanswered_since = None;
        self.probing_since = None;
        if self.proved.as_ref() == Some(from) {
            return;
        }
        match &mut self.candidate {
            Some(known) if known.address == *from => {
                known.credit = known.credit.saturating_add(len)
            }
            _ if is_newest => {
                let (address, next_challenge) = (from.clone(), Duration::ZERO);
                self.candidate =
                    Some(Candidate { address, credit: len, nonce: nonce(), next_challenge });
            }
            _ => {}
        }
    }

    /// A direct ping shows that half of the direct path works, so the other half is worth a try.
    pub(crate) fn on_direct_ping(&mut self) {
        if self.wants_relay {
            self.next_probe = Duration::ZERO;
        }
    }

    /// A pong takes the way of its ping, so a direct one shows that both directions work.
    pub(crate) fn on_direct_pong(&mut self, nonce: u64) {
        if let Some(candidate) = self.candidate.take_if(|candidate| candidate.nonce == nonce) {
            self.proved = Some(candidate.address);
        } else if nonce != self.probe_nonce {
            return;
        } else if self.proved.is_none() {
            self.proved = self.hint.take();
        }
        self.wants_relay = self.proved.is_none();
    }

    /// Whether `to` may be sent `len` bytes, which are then charged to it.
    pub(crate) fn spend(&mut self, to: &A, len: usize) -> bool {
        match &mut self.candidate {
            _ if self.proved.as_ref() == Some(to) => true,
            Some(candidate) if candidate.address == *to && candidate.credit >= len => {
                candidate.credit -= len;
                true
            }
            _ => false,
        }
    }

    /// The nonce to challenge `to` with, if that is due and it has paid for `len` bytes.
    pub(crate) fn challenge(&mut self, now: Duration, to: &A, len: usize) -> Option<u64> {
        let candidate = self.candidate.as_mut()?;
        if candidate.address != *to || now < candidate.next_challenge {
            return None;
        }
        candidate.credit = candidate.credit.checked_sub(len)?;
        candidate.next_challenge = now + FAST_PROBE;
        Some(candidate.nonce)
    }
}
