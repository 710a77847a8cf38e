//! Round trip, loss, bandwidth and silence of one link.

use std::time::Duration;

use super::Smoothed;
use crate::wire::datagram::{STAMP_RANGE, Timing};

/// A round trip flips by a whole frame as the two sides' updates drift past each other.
const FRAME: f64 = 0.020;
/// A longer run of lost datagrams is an outage, which no input delay would have covered.
const LONGEST_BURST: u8 = 4;
/// Time that this process did not run is not the peer's silence.
const LONGEST_UPDATE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub(crate) total: u64,
    pub(crate) last_second: u64,
    at_last_second: u64,
}

#[derive(Default)]
pub(crate) struct Meter {
    /// In seconds.
    pub(crate) round_trip: Smoothed,
    pub(crate) loss: f64,
    /// The usual time between updates in which something arrives, in seconds.
    pub(crate) arrival_gap: f64,
    /// Since the peer last showed that it hears us, so that a one-way cut is silence on both sides.
    pub(crate) silence: Duration,
    pub(crate) sent: Traffic,
    pub(crate) received: Traffic,
    next_second: Duration,
    next_sequence: u8,
    newest_sequence: Option<u8>,
    /// Bit `n` is set if the datagram `n` before the newest arrived.
    seen: u32,
    loss_samples: u32,
    to_echo: Option<(u16, Duration)>,
    /// The shortest round trip of this update: the others waited in a buffer.
    best_sample: Option<u16>,
}

impl Meter {
    /// Whether something has arrived since the last datagram went out.
    pub(crate) fn owes_echo(&self) -> bool {
        self.to_echo.is_some()
    }

    pub(super) fn stamp(&mut self, now: Duration) -> Timing {
        self.next_sequence = self.next_sequence.wrapping_add(1);
        let echo = self.to_echo.take().map(|(stamp, arrival)| {
            (stamp + wrapped_millis(now.saturating_sub(arrival))) % STAMP_RANGE
        });
        Timing { sequence: self.next_sequence, stamp: wrapped_millis(now), echo }
    }

    pub(super) fn observe(&mut self, now: Duration, timing: Timing) {
        self.to_echo = Some((timing.stamp, now));
        if let Some(echo) = timing.echo {
            let millis = (wrapped_millis(now) + STAMP_RANGE - echo) % STAMP_RANGE;
            // Rounding can take a round trip of nothing below zero.
            let millis = if millis > STAMP_RANGE - 4 { 0 } else { millis };
            self.best_sample = Some(self.best_sample.map_or(millis, |best| best.min(millis)));
        }
        self.count_loss(timing.sequence);
    }

    /// Folds in what arrived since the last update.
    pub(super) fn update(&mut self, now: Duration, elapsed: Duration) {
        self.silence += elapsed.min(LONGEST_UPDATE);
        if let Some(millis) = self.best_sample.take() {
            self.round_trip.add(now, f64::from(millis) * 1e-3, FRAME);
            let gap = std::mem::take(&mut self.silence).as_secs_f64();
            self.arrival_gap += (gap.min(self.arrival_gap + FRAME) - self.arrival_gap) / 16.0;
        }
        if now >= self.next_second {
            self.next_second = (self.next_second + Duration::from_secs(1)).max(now);
            for traffic in [&mut self.sent, &mut self.received] {
                traffic.last_second = traffic.total - traffic.at_last_second;
                traffic.at_last_second = traffic.total;
            }
        }
    }

    fn count_loss(&mut self, sequence: u8) {
        let newest = self.newest_sequence.unwrap_or(sequence.wrapping_sub(1));
        self.loss_samples = (self.loss_samples + 1).min(256);
        let weight = 1.0 / f64::from(self.loss_samples.max(64));
        let age = newest.wrapping_sub(sequence);
        if age < 32 {
            if self.seen & 1 << age == 0 {
                self.seen |= 1 << age;
                self.loss = (self.loss - weight).max(0.0);
            }
            return;
        }
        let gap = sequence.wrapping_sub(newest);
        for _ in 1..gap.min(LONGEST_BURST + 1) {
            self.loss += (1.0 - self.loss) * weight;
        }
        // Without the floor, a clean link would decay into slow subnormal arithmetic.
        self.loss = if self.loss > 1e-6 { self.loss * (1.0 - weight) } else { 0.0 };
        self.seen = self.seen.checked_shl(gap.into()).unwrap_or(0) | 1;
        self.newest_sequence = Some(sequence);
    }
}

fn wrapped_millis(time: Duration) -> u16 {
    let millis = time.as_secs().wrapping_mul(1000).wrapping_add(time.subsec_millis().into());
    (millis % u64::from(STAMP_RANGE)) as u16
}
