//! Tells a queue on the path from jitter and from the wait for a frame. Plain numbers are seconds.

use std::time::Duration;

/// Only what delays every datagram in this time is a queue.
const WINDOW: Duration = Duration::from_millis(60);
const SAMPLES_PER_WINDOW: u32 = 2;
/// A new queue that is not far above the jitter takes this many.
const SAMPLES_IN_DOUBT: u32 = 6;
const TOLERANCE: f64 = 0.004;

/// What the last window showed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reading {
    pub(crate) at: Duration,
    /// How long datagrams waited. It is 0 unless that is beyond doubt.
    pub(crate) delay: f64,
    /// With that delay.
    pub(crate) round_trip: f64,
}

pub(crate) struct Queue {
    pub(crate) reading: Reading,
    /// The shortest round trip of the path.
    base: f64,
    /// The usual difference between one round trip and the next.
    jitter: f64,
    last: f64,
    /// The least that the network can have taken of any round trip in this window.
    quickest: f64,
    samples: u32,
}

impl Default for Queue {
    fn default() -> Self {
        let (base, quickest) = (f64::INFINITY, f64::INFINITY);
        Self { reading: Reading::default(), base, jitter: 0.0, last: 0.0, quickest, samples: 0 }
    }
}

impl Queue {
    /// Takes in a round trip, of which the two machines may have taken `waits` themselves.
    pub(super) fn observe(&mut self, now: Duration, round_trip: f64, waits: f64) {
        let step = (round_trip - std::mem::replace(&mut self.last, round_trip)).abs();
        // Without the floor, an even link would decay into slow subnormal arithmetic.
        self.jitter = (self.jitter + (step.min(self.jitter + 0.02) - self.jitter) / 32.0).max(1e-6);
        self.base = self.base.min(round_trip);
        self.quickest = self.quickest.min(round_trip - waits);
        self.samples += 1;
        let excess = self.quickest - self.base;
        let delay = if excess > TOLERANCE + self.jitter { excess + waits / 2.0 } else { 0.0 };
        let is_doubtful = self.reading.delay == 0.0 && delay > 0.0 && excess < 4.0 * self.jitter;
        let samples = if is_doubtful { SAMPLES_IN_DOUBT } else { SAMPLES_PER_WINDOW };
        if self.samples >= samples && now >= self.reading.at + WINDOW {
            self.reading = Reading { at: now, delay, round_trip };
            (self.quickest, self.samples) = (f64::INFINITY, 0);
        }
    }

    /// Takes the delay for part of the path: it has become longer, or somebody else keeps it full.
    pub(super) fn accept_delay(&mut self) {
        (self.base, self.reading.delay) = (self.reading.round_trip, 0.0);
    }
}
