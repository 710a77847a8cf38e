//! How much may be in flight, and how fast it may leave.
//!
//! The bytes in flight divided by the round trip give the rate that the path carried. The window
//! is that rate times the empty path's round trip plus some headroom. On a path with spare capacity
//! the headroom makes the window grow; on a full one it is the queue that the stream keeps there.

use std::time::Duration;

use super::{
    FULL_SEGMENT,
    flight::{News, OVERHEAD},
    round_trip::RoundTrip,
};

const PACKET: f64 = (FULL_SEGMENT + OVERHEAD) as f64;
const MIN_WINDOW: f64 = 3.0 * PACKET;
const FIRST_WINDOW: f64 = 10.0 * PACKET;
const MAX_WINDOW: f64 = 4e6;
/// Bytes per second.
const MAX_RATE: f64 = 9e6;
/// What a peer's socket buffer can be trusted to hold.
const MAX_BURST_PACKETS: u32 = 128;
/// The queue to aim for, in seconds.
const HEADROOM: f64 = 0.02;
/// The most headroom, as a share of the round trip. A transfer starts with it.
const SPRINT: f64 = 0.75;
/// Rounds without a queue before the headroom starts to widen again.
const CALM_ROUNDS: u32 = 4;
/// Rounds with a long queue before it is suspected of being a longer path.
const QUEUED_ROUNDS: u32 = 4;
/// A queue of this many seconds cuts the window at once: the round would end only after it.
const COLLAPSE: f64 = 0.4;
/// The share of loss that is put down to a noisy link rather than a full one.
const TOLERATED_LOSS: f64 = 0.08;
/// The shortest round, so that it holds enough acks to see through jitter.
const MIN_ROUND: Duration = Duration::from_millis(45);
/// The update interval that bursts are sized for at least, in seconds.
const UPDATE: f64 = 0.017;

/// One round trip's worth of acks.
#[derive(Debug)]
struct Round {
    start: Duration,
    /// Seconds.
    quickest: f64,
    /// Bytes per second.
    best_rate: f64,
}

impl Round {
    fn new(start: Duration) -> Self {
        Self { start, quickest: f64::INFINITY, best_rate: 0.0 }
    }
}

#[derive(Debug)]
pub(super) struct Window {
    size: f64,
    /// The bound on the window that heavy loss has set.
    ceiling: f64,
    /// The round trip without queues, in seconds.
    base: f64,
    round: Round,
    calm_rounds: u32,
    queued_rounds: u32,
    /// The rate to return to after a round that empties the queue to measure `base` anew.
    draining_from: Option<f64>,
    acked: u32,
    lost: u32,
    /// The bytes that could still be sent at `last_send`.
    credit: f64,
    last_send: Duration,
    /// The packets sent at `last_send`.
    burst: u32,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            size: FIRST_WINDOW,
            ceiling: MAX_WINDOW,
            base: f64::INFINITY,
            round: Round::new(Duration::ZERO),
            calm_rounds: u32::MAX,
            queued_rounds: 0,
            draining_from: None,
            acked: 0,
            lost: 0,
            credit: MIN_WINDOW,
            last_send: Duration::ZERO,
            burst: 0,
        }
    }
}

impl Window {
    /// Forgets the path's capacity, which is stale after an outage or a long rest.
    pub(super) fn restart(&mut self, now: Duration) {
        *self = Self { base: self.base, round: Round::new(now), ..Self::default() };
    }

    pub(super) fn has_room(&self, in_flight: usize) -> bool {
        (in_flight as f64) < self.size
    }

    pub(super) fn has_credit(&self, now: Duration, trip: &RoundTrip) -> bool {
        (now != self.last_send || self.burst < MAX_BURST_PACKETS) && self.credit_at(now, trip) > 0.0
    }

    pub(super) fn per_update(&self, trip: &RoundTrip) -> usize {
        let paced = self.rate(trip) * trip.cadence().as_secs_f64().max(UPDATE);
        paced.min(self.size).clamp(PACKET, f64::from(MAX_BURST_PACKETS) * PACKET) as usize
    }

    pub(super) fn on_send(&mut self, now: Duration, len: usize, trip: &RoundTrip) {
        self.credit = self.credit_at(now, trip) - (len + OVERHEAD) as f64;
        self.burst = if now == self.last_send { self.burst + 1 } else { 1 };
        self.last_send = now;
    }

    pub(super) fn on_loss(&mut self) {
        self.lost = self.lost.saturating_add(1);
    }

    pub(super) fn on_ack(&mut self, now: Duration, news: &News, trip: &RoundTrip) {
        self.acked = self.acked.saturating_add(news.packets);
        self.lost = self.lost.saturating_sub(news.stragglers);
        let took = now.saturating_sub(news.sent_at).as_secs_f64().max(0.001);
        let rate = (news.load as f64 / took).min(MAX_RATE);
        self.base = self.base.min(took);
        self.round.quickest = self.round.quickest.min(took);
        self.round.best_rate = self.round.best_rate.max(rate);

        // Acks wait for an update, and that wait must not be taken for a queue.
        let headroom = trip.cadence().as_secs_f64().max(HEADROOM);
        if self.draining_from.is_none() {
            let calm_rounds = if took - self.base < 2.0 * headroom { self.calm_rounds } else { 0 };
            let boldness = f64::from(calm_rounds.saturating_sub(CALM_ROUNDS)) / 3.0;
            let ahead = (headroom * (1.0 + boldness)).min(self.base * SPRINT).max(headroom);
            let fitting = rate * (self.base + ahead);
            let has_collapsed = took - self.base > COLLAPSE;
            self.resize(if has_collapsed {
                self.size.min(fitting)
            } else {
                self.size.max(fitting)
            });
        }
        if news.sent_at >= self.round.start + MIN_ROUND {
            self.judge_delay(headroom);
            self.judge_loss();
            self.round = Round::new(now);
        }
    }

    fn judge_delay(&mut self, headroom: f64) {
        let Round { quickest, best_rate, .. } = self.round;
        if let Some(rate) = self.draining_from.take() {
            self.base = quickest;
            return self.resize(rate * (self.base + headroom));
        }
        let queue = (quickest - self.base) / headroom;
        self.calm_rounds = if queue < 0.95 { self.calm_rounds.saturating_add(1) } else { 0 };
        self.queued_rounds = if queue > 1.5 { self.queued_rounds + 1 } else { 0 };
        if self.queued_rounds >= QUEUED_ROUNDS {
            (self.queued_rounds, self.draining_from) = (0, Some(best_rate));
            self.resize(best_rate * self.base / 2.0);
        } else if queue > 1.0 {
            self.resize(self.size.min(best_rate * (self.base + headroom)));
        }
    }

    fn judge_loss(&mut self) {
        let (lost, total) = (f64::from(self.lost), f64::from(self.lost) + f64::from(self.acked));
        if total < 32.0 {
            return;
        }
        (self.acked, self.lost) = (0, 0);
        // A small sample must exceed the tolerance by more than chance would.
        let tolerated = total * TOLERATED_LOSS;
        if lost > tolerated + 2.0 * tolerated.sqrt() {
            // A modest flow stays possible on a link that is merely very noisy.
            let floor = if lost > total * 0.4 { MIN_WINDOW } else { FIRST_WINDOW };
            self.ceiling = (self.size * 0.7).max(floor);
            self.resize(self.size);
        } else if lost <= tolerated {
            self.ceiling = (self.ceiling * 1.05 + PACKET).min(MAX_WINDOW);
        }
    }

    fn resize(&mut self, window: f64) {
        self.size = window.min(self.ceiling).max(MIN_WINDOW);
    }

    /// A little faster than the window turns over, so that the window is what limits.
    fn rate(&self, trip: &RoundTrip) -> f64 {
        (1.25 * self.size / trip.smoothed().as_secs_f64()).min(MAX_RATE)
    }

    fn credit_at(&self, now: Duration, trip: &RoundTrip) -> f64 {
        let earned = self.rate(trip) * now.saturating_sub(self.last_send).as_secs_f64();
        (self.credit + earned).min((self.per_update(trip) as f64).max(MIN_WINDOW))
    }
}
