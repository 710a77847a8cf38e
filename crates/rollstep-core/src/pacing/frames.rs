//! The time between this participant's updates, in seconds.

/// A frame counts for at most this much more than twice the mean, so that one hitch changes little.
const HITCH: f64 = 1.0 / 60.0;

pub(super) struct Frames {
    pub(super) mean: f64,
    deviation: f64,
}

impl Default for Frames {
    fn default() -> Self {
        Self { mean: 1.0 / 60.0, deviation: 0.0 }
    }
}

impl Frames {
    pub(super) fn add(&mut self, elapsed: f64) {
        let error = elapsed.min(2.0 * self.mean + HITCH) - self.mean;
        // Without the floors, even frames would decay into slow subnormal arithmetic.
        self.mean = (self.mean + error / 16.0).max(1e-6);
        self.deviation = (self.deviation + (error.abs() - self.deviation) / 32.0).max(1e-6);
    }

    /// One of the longer ones, which input has to be made ahead for.
    pub(super) fn long(&self) -> f64 {
        self.mean + self.deviation
    }

    /// Few are longer.
    pub(super) fn longest(&self) -> f64 {
        self.mean + 2.0 * self.deviation
    }
}
