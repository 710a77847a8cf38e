//! What a peer's status datagrams say of it.

use std::time::Duration;

use crate::Tick;
use crate::link::Smoothed;
use crate::wire::datagram::Progress;

/// The noise in a peer's lead that comes from whole frames, in ticks.
const LEAD_TOLERANCE: f64 = 1.5;

/// The last word counts, not the highest, so a stale or false claim harms nobody else and is put
/// right by the next datagram.
#[derive(Clone, Copy, Default)]
pub(crate) struct Report {
    head: Tick,
    inputs_needed: Tick,
    wants_records: bool,
    is_own_word: bool,
}

impl Report {
    pub(super) fn assumed(head: Tick) -> Self {
        Self { head, inputs_needed: head + 1, ..Self::default() }
    }

    pub(super) fn restart(&mut self, head: Tick) {
        *self = Self { wants_records: self.wants_records, ..Self::assumed(head) };
    }

    pub(crate) fn of(progress: &Progress<'_>) -> Self {
        let Progress { head, inputs_needed, wants_records, .. } = *progress;
        Self { head, inputs_needed, wants_records, is_own_word: true }
    }

    /// Its last confirmed tick: as it has said, or else as assumed.
    pub(crate) fn head(&self) -> Tick {
        self.head
    }

    pub(crate) fn stated_head(&self) -> Option<Tick> {
        self.is_own_word.then_some(self.head)
    }

    /// The first of this participant's input frames that it lacks.
    pub(crate) fn inputs_needed(&self) -> Tick {
        self.inputs_needed
    }

    pub(crate) fn wants_records(&self) -> bool {
        self.wants_records
    }
}

/// A peer's input clock. Everything here is in ticks.
#[derive(Default)]
pub(crate) struct PeerClock {
    /// The highest reading since the last update.
    sample: Option<f64>,
    lead: Smoothed,
    head_lag: f64,
}

impl PeerClock {
    pub(crate) fn sample(&self) -> Option<f64> {
        self.sample
    }

    /// Its clock minus ours, as its datagrams arrive.
    pub(crate) fn lead(&self) -> &Smoothed {
        &self.lead
    }

    /// Its clock minus its last confirmed tick.
    pub(crate) fn head_lag(&self) -> f64 {
        self.head_lag
    }

    pub(crate) fn observe(&mut self, clock: f64, head: Tick) {
        self.sample = Some(self.sample.map_or(clock, |other| other.max(clock)));
        self.head_lag +=
            ((clock - head.get() as f64).min(self.head_lag + 4.0) - self.head_lag) / 16.0;
    }

    /// Holds the newest reading against our own clock.
    pub(crate) fn compare(&mut self, now: Duration, own: f64) {
        if let Some(sample) = self.sample.take() {
            self.lead.add(now, sample - own, LEAD_TOLERANCE);
        }
    }

    /// Our own clock has moved by `adjustment`.
    pub(crate) fn shift(&mut self, adjustment: f64) {
        self.lead.mean -= adjustment;
    }

    pub(crate) fn forget(&mut self) {
        (self.lead, self.sample) = Default::default();
    }
}
