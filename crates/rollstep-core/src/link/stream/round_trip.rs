//! How long acks take, and so how long to wait for one.

use std::time::Duration;

const MS: Duration = Duration::from_millis(1);
const ASSUMED: Duration = Duration::from_millis(150);
const MAX_TIMEOUT: Duration = Duration::from_millis(1500);
/// One update at the lowest rate.
const MAX_CADENCE: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct RoundTrip {
    smoothed: Duration,
    deviation: Duration,
    measured: bool,
    /// The usual time between acks, which follows the slower side's update rate.
    cadence: Duration,
    /// How much later than usual a packet that was given up has turned up.
    reordering: Duration,
}

impl Default for RoundTrip {
    fn default() -> Self {
        Self {
            smoothed: ASSUMED,
            deviation: ASSUMED / 8,
            measured: false,
            cadence: 17 * MS,
            reordering: Duration::ZERO,
        }
    }
}

impl RoundTrip {
    pub(super) fn smoothed(&self) -> Duration {
        self.smoothed
    }

    pub(super) fn cadence(&self) -> Duration {
        self.cadence
    }

    pub(super) fn sample(&mut self, took: Duration) {
        let took = took.clamp(MS, MAX_TIMEOUT);
        if !self.measured {
            (self.smoothed, self.deviation, self.measured) = (took, took / 8, true);
        }
        // A peer that froze for a moment says little about the link.
        let took = took.min(self.smoothed * 2 + MAX_CADENCE);
        self.deviation = (self.deviation * 3 + self.smoothed.abs_diff(took)) / 4;
        self.smoothed = (self.smoothed * 7 + took) / 8;
        self.reordering -= self.reordering / 256;
    }

    pub(super) fn sample_cadence(&mut self, between_acks: Duration) {
        self.cadence = (self.cadence * 3 + between_acks.min(MAX_CADENCE)) / 4;
    }

    pub(super) fn sample_straggler(&mut self, took: Duration) {
        let excess = took.saturating_sub(self.smoothed) + 2 * MS;
        self.reordering = self.reordering.max(excess.min(self.smoothed));
    }

    /// The age at which a packet counts as lost once a later one is acknowledged.
    pub(super) fn overtaken_timeout(&self) -> Duration {
        self.smoothed + self.reordering.max(self.smoothed / 16)
    }

    /// The age at which any packet counts as lost.
    pub(super) fn timeout(&self) -> Duration {
        let slack = (self.deviation * 4).max(self.cadence * 3 / 2).max(20 * MS);
        (self.overtaken_timeout() + slack).min(MAX_TIMEOUT)
    }
}
