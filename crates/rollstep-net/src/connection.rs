use crate::PeerId;
use crate::crypto::Cipher;
use crate::drops::Dropped;
use crate::path::Paths;
use crate::replay_window::{ReplayWindow, WINDOW};
use crate::wire::{Buffer, Kind, Sealed};
use std::time::Duration;

const RESYNC_INTERVAL: Duration = Duration::from_millis(200);
/// A megabyte a second.
const RELAY_TIME_PER_BYTE: Duration = Duration::from_micros(1);
const RELAY_BURST: Duration = Duration::from_millis(250);
/// Small datagrams cost the relay nearly as much as large ones.
const RELAY_MIN_CHARGE: usize = 200;

/// One established connection.
pub(crate) struct Connection<A> {
    pub(crate) peer: PeerId,
    pub(crate) paths: Paths<A>,
    /// Handshakes that began before this point in the endpoint's order cannot replace it.
    pub(crate) serial: u64,
    pub(crate) last_heard: Duration,
    pub(crate) last_pong: Option<u64>,
    remote_id: u16,
    cipher: Cipher,
    sent: u64,
    sent_unanswered: u64,
    window: ReplayWindow,
    next_resync: Duration,
    relay_paid_until: Duration,
}

impl<A> Connection<A> {
    pub(crate) fn new(
        peer: PeerId,
        remote_id: u16,
        cipher: Cipher,
        paths: Paths<A>,
        serial: u64,
    ) -> Self {
        Self {
            peer,
            paths,
            serial,
            last_heard: Duration::ZERO,
            last_pong: None,
            remote_id,
            cipher,
            sent: 0,
            sent_unanswered: 0,
            window: ReplayWindow::new(),
            next_resync: Duration::ZERO,
            relay_paid_until: Duration::ZERO,
        }
    }

    pub(crate) fn seal<'a>(&mut self, kind: Kind, body: &[u8], to: &'a mut Buffer) -> &'a [u8] {
        self.sent += 1;
        self.sent_unanswered += 1;
        let header_len = Sealed::write_header(self.remote_id, kind, self.sent, to);
        let (header, rest) = to.split_at_mut(header_len);
        let len = header_len + self.cipher.seal(self.sent, header, body, rest);
        &to[..len]
    }

    /// Returns the body's length, and whether no later datagram has arrived.
    pub(crate) fn open(
        &mut self,
        now: Duration,
        sealed: &Sealed<'_>,
        to: &mut Buffer,
    ) -> Result<(usize, bool), Dropped> {
        let counter = match sealed.kind {
            Kind::Control => sealed.counter,
            _ => self.window.expand(sealed.counter),
        };
        if !self.window.is_fresh(counter) {
            return Err(Dropped::Replayed);
        }
        let len =
            self.cipher.open(counter, sealed.header, sealed.body, to).ok_or(Dropped::Forged)?;
        (self.sent_unanswered, self.last_heard) = (0, now);
        self.next_resync = now + RESYNC_INTERVAL;
        Ok((len, self.window.insert(now, counter)))
    }

    /// Whether to ping after a datagram failed to open. A long outage may have taken the peer's
    /// counter beyond what its low bits can tell, and a pong carries all of it.
    pub(crate) fn resync_after_failure(&mut self, now: Duration) -> bool {
        let due = now >= self.next_resync;
        if due {
            self.next_resync = now + RESYNC_INTERVAL;
        }
        due
    }

    /// Whether to ping because the peer may have lost both our counter and our address.
    pub(crate) fn resync_after_silence(&mut self, now: Duration) -> bool {
        self.sent_unanswered > WINDOW && self.resync_after_failure(now)
    }

    /// Whether this peer may have another `len` bytes relayed.
    pub(crate) fn pay_for_relay(&mut self, now: Duration, len: usize) -> bool {
        let charge = RELAY_TIME_PER_BYTE * len.max(RELAY_MIN_CHARGE) as u32;
        let paid_until = self.relay_paid_until.max(now) + charge;
        let allowed = paid_until <= now + RELAY_BURST;
        if allowed {
            self.relay_paid_until = paid_until;
        }
        allowed
    }
}
