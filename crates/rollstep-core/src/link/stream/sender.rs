//! Keeps bytes until they are acknowledged, and picks what to send next.

use std::{collections::VecDeque, time::Duration};

use super::{
    DEFAULT_WINDOW, StreamError, copy_out,
    flight::Flight,
    ranges::Ranges,
    release,
    round_trip::RoundTrip,
    segment::{Ack, put_varint},
    window::Window,
};

/// A larger window would let a peer that acknowledges packets, but never their bytes, pile them up here.
const MAX_GRANT: u64 = 8 << 20;
/// The time between probes of a dead link or a closed window.
const PROBE_INTERVAL: Duration = Duration::from_millis(200);
/// The least silence after which a link counts as dead.
const MIN_SILENCE: Duration = Duration::from_millis(500);
/// After this much silence a probe is short, so that a peer that has crashed costs the others little.
const LONG_SILENCE: Duration = Duration::from_secs(2);
const SHORT_PROBE: usize = 100;
/// After this long without sending, what was learned of the path's capacity is stale.
const REST: Duration = Duration::from_secs(2);
/// On a lossy link, up to this many outstanding bytes are repeated without waiting for a time-out.
const EAGER_BYTES: usize = 512;
const EAGER_INTERVAL: Duration = Duration::from_millis(30);
const EAGER_REPEATS: u8 = 2;
/// How long after a loss the link counts as lossy.
const LOSSY_FOR: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(super) struct Sender {
    /// The stream from `delivered` on.
    buffer: VecDeque<u8>,
    delivered: u64,
    /// The first byte that was never sent.
    sent: u64,
    /// The highest limit in any ack.
    granted: u64,
    resend: Ranges,
    flight: Flight,
    trip: RoundTrip,
    window: Window,
    last_send: Duration,
    /// The first send since the last ack that brought news.
    unanswered_since: Option<Duration>,
    /// The time of that ack, if it left packets in flight.
    last_ack: Option<Duration>,
    lossy_until: Duration,
    repeats_left: u8,
}

impl Sender {
    pub(super) fn push(&mut self, message: &[u8]) {
        put_varint(&mut self.buffer, message.len() as u64);
        self.buffer.extend(message);
    }

    pub(super) fn pushed(&self) -> u64 {
        self.delivered + self.buffer.len() as u64
    }

    pub(super) fn delivered(&self) -> u64 {
        self.delivered
    }

    pub(super) fn unsent(&self) -> usize {
        (self.pushed() - self.sent) as usize
    }

    pub(super) fn unacked(&self) -> usize {
        self.buffer.len()
    }

    pub(super) fn appetite(&self) -> usize {
        self.window.per_update(&self.trip).saturating_sub(self.unsent())
    }

    #[inline]
    pub(super) fn wants_to_send(&self, now: Duration) -> bool {
        !self.buffer.is_empty() && self.is_due(now)
    }

    fn is_due(&self, now: Duration) -> bool {
        if self.is_probing(now) {
            return now >= self.last_send + PROBE_INTERVAL;
        }
        self.window.has_credit(now, &self.trip)
            && (self.flight.overdue(now, &self.trip) || self.has_data(now))
    }

    fn has_data(&self, now: Duration) -> bool {
        let repeat = self.repeats_left > 0 && now >= self.last_send + EAGER_INTERVAL;
        self.window.has_room(self.flight.bytes())
            && (self.sent < self.sendable_end()
                || self.resend.first().is_some()
                || repeat && self.is_eager(now))
    }

    fn sendable_end(&self) -> u64 {
        self.pushed().min(self.granted.max(DEFAULT_WINDOW))
    }

    fn is_eager(&self, now: Duration) -> bool {
        now < self.lossy_until && self.buffer.len() <= EAGER_BYTES
    }

    fn is_probing(&self, now: Duration) -> bool {
        self.is_dead(now) || self.delivered == self.sendable_end()
    }

    fn is_dead(&self, now: Duration) -> bool {
        self.unanswered_since
            .is_some_and(|since| now >= since + MIN_SILENCE.max(self.trip.timeout() * 3))
    }

    /// Appends a packet that keeps `out` within `end`, if one is due.
    pub(super) fn write(&mut self, now: Duration, out: &mut Vec<u8>, end: usize) -> bool {
        if !self.wants_to_send(now) {
            return false;
        }
        let probing = self.is_probing(now);
        if probing || self.flight.bytes() == 0 && now >= self.last_send + REST {
            self.window.restart(now);
        }
        while self.flight.overdue(now, &self.trip) || probing && self.flight.bytes() > 0 {
            self.flight.give_up(now, &mut self.resend);
            self.window.on_loss();
            self.lossy_until = now + LOSSY_FOR;
        }
        self.resend.remove_below(self.delivered);
        if !probing && !self.has_data(now) {
            return false;
        }
        if self.is_eager(now) {
            self.resend.insert(self.delivered..self.sent);
        }
        let is_short = self.unanswered_since.is_some_and(|since| now >= since + LONG_SILENCE);
        let end = if probing && is_short { end.min(out.len() + SHORT_PROBE) } else { end };
        self.write_packet(now, out, end);
        true
    }

    /// Sends the oldest bytes that need it. Into a closed window that is none, which asks for an ack.
    fn write_packet(&mut self, now: Duration, out: &mut Vec<u8>, end: usize) {
        let mut data = self.resend.first().unwrap_or(self.sent..self.sent);
        if data.end == self.sent {
            data.end = self.sendable_end();
        }
        put_varint(out, self.flight.next_number());
        put_varint(out, data.start);
        data.end = data.end.min(data.start + (end - out.len()) as u64);
        let len = (data.end - data.start) as usize;
        copy_out(&self.buffer, (data.start - self.delivered) as usize, len, out);

        let is_new = data.end > self.sent;
        self.repeats_left =
            if is_new { EAGER_REPEATS } else { self.repeats_left.saturating_sub(1) };
        self.sent = self.sent.max(data.end);
        self.resend.remove_below(data.end);
        self.flight.launch(now, data);
        self.window.on_send(now, len, &self.trip);
        self.last_send = now;
        self.unanswered_since.get_or_insert(now);
    }

    pub(super) fn read_ack(&mut self, now: Duration, ack: &Ack) -> Result<(), StreamError> {
        let newest_run = ack.runs.clone().next().unwrap_or_default();
        if ack.delivered > self.sent || newest_run.end > self.flight.next_number() {
            return Err(StreamError::FalseAck);
        }
        self.granted = self.granted.max(ack.limit.min(ack.delivered + MAX_GRANT));
        if ack.delivered > self.delivered {
            self.buffer.drain(..(ack.delivered - self.delivered) as usize);
            release(&mut self.buffer);
            self.resend.remove_below(ack.delivered);
            (self.delivered, self.unanswered_since) = (ack.delivered, None);
        }
        if let Some(news) = self.flight.ack(now, ack.runs.clone(), &mut self.trip) {
            if let Some(last) = self.last_ack.filter(|&last| last < now) {
                self.trip.sample_cadence(now - last);
            }
            self.trip.sample(now.saturating_sub(news.sent_at));
            self.window.on_ack(now, &news, &self.trip);
            self.unanswered_since = None;
            self.last_ack = (self.flight.bytes() > 0).then_some(now);
        }
        if self.delivered == self.sent {
            // A repeat has covered for a lost packet, so repeats are still worth their cost.
            if self.flight.overtaken() {
                self.lossy_until = now + LOSSY_FOR;
            }
            self.flight.clear();
            self.last_ack = None;
        }
        Ok(())
    }
}
