//! An average that ignores spikes.

use std::time::Duration;

/// Outliers that last this long are the new normal.
const SPIKE_LENGTH: Duration = Duration::from_millis(400);
/// So many outliers in a row widen the deviation, so that it can follow a rise in jitter.
const WIDENING_OUTLIERS: u32 = 3;
const WARM_UP: u32 = 4;

#[derive(Clone, Copy, Default)]
pub(crate) struct Smoothed {
    pub(crate) mean: f64,
    pub(crate) deviation: f64,
    samples: u32,
    outliers: u32,
    outlying_since: Duration,
}

impl Smoothed {
    pub(crate) fn is_known(&self) -> bool {
        self.samples > 0
    }

    /// What hardly any sample exceeds, by the rule of TCP's retransmission timer.
    pub(crate) fn upper_bound(&self) -> f64 {
        self.mean + 4.0 * self.deviation
    }

    /// A sample within `tolerance` of the mean is never an outlier.
    pub(crate) fn add(&mut self, now: Duration, sample: f64, tolerance: f64) {
        let error = sample - self.mean;
        let bound = 4.0 * self.deviation + tolerance;
        self.samples = self.samples.saturating_add(1);
        if error.abs() <= bound && self.samples > 1 {
            self.outliers = 0;
            self.mean += error / f64::from(self.samples.min(12));
            self.deviation += (error.abs() - self.deviation) / 16.0;
            return;
        }
        if self.outliers == 0 {
            self.outlying_since = now;
        }
        self.outliers += 1;
        if self.samples <= WARM_UP || now >= self.outlying_since + SPIKE_LENGTH {
            (self.mean, self.outliers) = (sample, 0);
        } else if self.outliers <= WIDENING_OUTLIERS {
            self.deviation += (bound - self.deviation) / 32.0;
        }
    }
}
