//! Which of a peer's datagrams did not arrive, and how often each item must be sent to make up for it.

use std::time::Duration;

/// A longer run of lost datagrams is an outage, which neither repeats nor input delay would have covered.
const LONGEST_BURST: u8 = 8;
/// How long a datagram can still be overtaken. After a silence, sequence numbers may have wrapped.
const REORDERING: Duration = Duration::from_millis(250);
/// The share of items that may need a resend while they are sent twice, and once it takes more.
const TOLERATED_TWICE: f64 = 2e-3;
const TOLERATED: f64 = 1e-4;
pub(crate) const MIN_COPIES: u8 = 2;
pub(crate) const MAX_COPIES: u8 = 12;

#[derive(Default)]
pub(crate) struct Loss {
    share: f64,
    /// Recent losses, and those of them that followed another.
    losses: f64,
    sequels: f64,
    samples: u32,
    newest: Option<(u8, Duration)>,
    /// Bit `n` is set if the datagram `n` before the newest arrived.
    seen: u32,
}

impl Loss {
    pub(crate) fn share(&self) -> f64 {
        self.share
    }

    /// In how many datagrams in a row the peer should send each item.
    pub(super) fn copies(&self) -> u8 {
        // A few imagined independent losses keep the first real ones from counting for too much.
        let sequel = ((self.sequels + 4.0 * self.share) / (self.losses + 4.0)).max(self.share);
        if self.share * sequel < TOLERATED_TWICE {
            return MIN_COPIES;
        }
        let all_lost = std::iter::successors(Some(self.share), |share| Some(share * sequel));
        1 + all_lost.take(usize::from(MAX_COPIES) - 1).take_while(|&it| it > TOLERATED).count()
            as u8
    }

    /// Returns false if a later datagram has arrived already.
    pub(super) fn observe(&mut self, now: Duration, sequence: u8) -> bool {
        let (newest, arrival) = self.newest.unwrap_or((sequence.wrapping_sub(1), now));
        self.samples = (self.samples + 1).min(256);
        let weight = 1.0 / f64::from(self.samples.max(64));
        let age = newest.wrapping_sub(sequence);
        if age < 32 && now < arrival + REORDERING {
            if self.seen & 1 << age == 0 {
                self.seen |= 1 << age;
                self.share = (self.share - weight).max(0.0);
            }
            return false;
        }
        let step = sequence.wrapping_sub(newest);
        let lost = if step > LONGEST_BURST + 1 { 1 } else { step.saturating_sub(1) };
        for index in 0..lost {
            self.share += (1.0 - self.share) * weight;
            self.losses += 1.0 - self.losses / 32.0;
            self.sequels += f64::from(index.min(1)) - self.sequels / 32.0;
        }
        // Without the floor, a clean link would decay into slow subnormal arithmetic.
        self.share = if self.share > 1e-6 { self.share * (1.0 - weight) } else { 0.0 };
        self.seen = self.seen.checked_shl(step.into()).unwrap_or(0) | 1;
        self.newest = Some((sequence, now));
        true
    }
}
