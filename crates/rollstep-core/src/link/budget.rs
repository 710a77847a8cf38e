//! Shares out a rate of bytes a second.
//!
//! Credit accrues at that rate, and everything that is sent is paid from it. A datagram needs any
//! credit, repeats need some to spare, and a transfer needs more still. So they are given up in
//! the opposite order.

use super::Update;

/// The headers of IPv6, UDP and the connection.
const OVERHEAD: usize = 68;
/// The least that can be saved up for a transfer.
const MIN_BURST: f64 = 512.0;

/// What datagrams take of a link, in bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub(crate) all: usize,
    /// The part that is not in bulk, as the stream is.
    pub(crate) play: usize,
}

impl Cost {
    /// Of a datagram of which `play` bytes are not bulk.
    pub(super) fn of(datagram: &[u8], play: usize) -> Self {
        let play = if play > 0 { play + OVERHEAD } else { 0 };
        Self { all: datagram.len() + OVERHEAD, play }
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = Self { all: self.all + other.all, play: self.play + other.play };
    }
}

#[derive(Default)]
pub(crate) struct Budget {
    credit: f64,
    /// What the next two status datagrams will need.
    reserve: f64,
}

impl Budget {
    pub(crate) fn accrue(&mut self, update: Update, rate: f64) {
        let most = 2.0 * self.reserve + (2.0 * rate * update.burst).max(MIN_BURST);
        let earned = rate * update.elapsed.as_secs_f64();
        self.credit = (self.credit + earned).clamp(-most - rate / 2.0, most);
    }

    /// The bytes that a status datagram may spend on repeats, or `None` if it should wait.
    pub(crate) fn spare(&self) -> Option<usize> {
        (self.credit >= 0.0).then_some((self.credit - self.reserve) as usize)
    }

    /// The bytes that a transfer may have now.
    pub(crate) fn surplus(&self) -> usize {
        (self.credit - 2.0 * self.reserve) as usize
    }

    pub(crate) fn charge(&mut self, cost: Cost) {
        self.credit -= cost.all as f64;
        if cost.play > 0 {
            self.reserve += (2.0 * cost.play as f64 - self.reserve) / 4.0;
        }
    }

    /// Drops savings and debts, so that a new rate applies at once.
    pub(super) fn settle(&mut self) {
        self.credit = self.credit.clamp(0.0, self.reserve);
    }
}
