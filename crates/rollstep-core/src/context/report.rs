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
    last_head_lag: f64,
}

impl PeerClock {
    pub(crate) fn sample(&self) -> Option<f64> {
        self.sample
    }

    /// By how much its clock asks ours to move on, before any margin.
    pub(crate) fn lead(&self) -> &Smoothed {
        &self.lead
    }

    /// Its clock minus its last confirmed tick, as it said last.
    pub(crate) fn last_head_lag(&self) -> f64 {
        self.last_head_lag
    }

    /// The same, as it usually is.
    pub(crate) fn head_lag(&self) -> f64 {
        self.head_lag
    }

    pub(crate) fn observe(&mut self, clock: f64, head: Tick) {
        self.sample = Some(self.sample.map_or(clock, |other| other.max(clock)));
        self.last_head_lag = clock - head.get() as f64;
        self.head_lag += (self.last_head_lag.min(self.head_lag + 4.0) - self.head_lag) / 16.0;
    }

    /// Holds the newest reading against the one that our own clock would like to see, if that is known.
    pub(crate) fn compare(&mut self, now: Duration, expected: Option<f64>) {
        if let Some((sample, expected)) = self.sample.take().zip(expected) {
            self.lead.add(now, sample - expected, LEAD_TOLERANCE);
        }
    }

    /// Our own clock has moved by `adjustment`.
    pub(crate) fn shift(&mut self, adjustment: f64) {
        self.lead.mean -= adjustment;
    }

    pub(crate) fn forget(&mut self) {
        (self.lead, self.sample, self.last_head_lag) = Default::default();
    }
}
