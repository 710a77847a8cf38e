//! How much of a path the game's messages may take.
//!
//! A transfer ends, so it may probe for all that a path has. A flood does not, and each probe that
//! overshoots delays input. So this rate rises slowly, and stays well below one that met a queue.

use std::time::Duration;

use super::Update;
use crate::rate_limit::RateLimit;

/// In bytes a second.
const FIRST_RATE: f64 = 10e3;
const MIN_RATE: f64 = 2e3;
/// It never exceeds what so many guests may send, which a game can choose to fit its players' lines.
const MOST_SENDERS: u32 = 4;
/// The share by which it rises in a second: usually, and after it has itself run into a queue.
const GROWTH: f64 = 0.2;
const WARY_GROWTH: f64 = 0.01;
const WARY_FOR: Duration = Duration::from_secs(60);
const CUT: f64 = 0.6;
/// The time that a cut gets to show, and over which use is averaged.
const PERIOD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Quota {
    /// Zero before the first update.
    rate: f64,
    used: f64,
    spent: RateLimit,
    /// How far sending may run ahead of the rate, since it happens only once an update.
    burst: Duration,
    /// Until when a message's wait for it, a cut, and a cut of its own making still count.
    held_until: Duration,
    cut_until: Duration,
    wary_until: Duration,
}

impl Quota {
    pub(super) fn update(&mut self, update: Update, message_budget: u32, has_queue: bool) {
        let (now, elapsed) = (update.now, update.elapsed.as_secs_f64());
        self.burst = Duration::from_millis((update.frame * 1e3) as u64);
        // Without the floor, an idle link would decay into slow subnormal arithmetic.
        self.used = self.used / (1.0 + elapsed / PERIOD.as_secs_f64()) + 1e-6;
        let is_held = now < self.held_until;
        if self.rate == 0.0 {
            self.rate = FIRST_RATE;
        } else if now >= self.cut_until && has_queue && self.used > MIN_RATE {
            (self.rate, self.cut_until) = (self.rate.min(self.used) * CUT, now + PERIOD);
            // A queue that comes while the traffic is steady is more likely somebody else's.
            self.wary_until = if is_held { now + WARY_FOR } else { self.wary_until };
        } else if now >= self.cut_until && !has_queue && (is_held || self.rate < FIRST_RATE) {
            let growth = if now < self.wary_until { WARY_GROWTH } else { GROWTH };
            self.rate *= 1.0 + growth * elapsed.min(0.1);
        }
        self.rate = self.rate.min(f64::from(MOST_SENDERS * message_budget)).max(MIN_RATE);
    }

    pub(super) fn allows(&mut self, now: Duration) -> bool {
        let is_allowed = self.rate > 0.0 && self.spent.allows(now, self.burst);
        self.held_until = if is_allowed { self.held_until } else { now + PERIOD };
        is_allowed
    }

    pub(super) fn charge(&mut self, now: Duration, bytes: usize) {
        self.used += bytes as f64 / PERIOD.as_secs_f64();
        self.spent.charge(now, Duration::from_secs_f64(bytes as f64 / self.rate));
    }
}
