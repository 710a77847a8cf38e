//! The narrowest point of a link, and the queue before it.

use std::collections::VecDeque;
use std::time::Duration;

use super::Trace;

/// IPv6 and UDP.
const HEADERS: usize = 48;
/// What one line of a trace carries.
const DELIVERY: usize = 1500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Capacity {
    BytesPerSecond(u32),
    Trace(Trace),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Bottleneck {
    /// When each datagram in the queue leaves, and its size.
    waiting: VecDeque<(Duration, usize)>,
    bytes: usize,
    /// When a trace began, its last delivery that was drawn on, and the bytes taken of that.
    start: Option<Duration>,
    delivery: u64,
    taken: usize,
}

impl Bottleneck {
    /// How long a datagram waits, or `None` if a queue of `limit` bytes has no room for it.
    pub(super) fn pass(
        &mut self,
        capacity: Capacity,
        limit: usize,
        now: Duration,
        length: usize,
    ) -> Option<Duration> {
        while let Some((_, size)) = self.waiting.pop_front_if(|(leaves, _)| *leaves <= now) {
            self.bytes -= size;
        }
        let size = length.saturating_add(HEADERS);
        if !self.waiting.is_empty() && self.bytes.saturating_add(size) > limit {
            return None;
        }
        let turn = self.waiting.back().map_or(now, |(leaves, _)| *leaves);
        let leaves = match capacity {
            Capacity::BytesPerSecond(rate) => {
                turn.saturating_add(Duration::from_secs(size as u64).checked_div(rate)?)
            }
            Capacity::Trace(trace) => self.deliver(trace, turn, size),
        };
        self.waiting.push_back((leaves, size));
        self.bytes += size;
        Some(leaves.saturating_sub(now))
    }

    /// Small datagrams share a delivery, and what one leaves unused is lost.
    fn deliver(&mut self, trace: Trace, turn: Duration, size: usize) -> Duration {
        let start = *self.start.get_or_insert(turn);
        let first = trace.first_from(turn.saturating_sub(start));
        if first > self.delivery {
            (self.delivery, self.taken) = (first, 0);
        }
        let taken = self.taken.saturating_add(size);
        let filled = (taken - 1) / DELIVERY;
        self.delivery = self.delivery.saturating_add(filled as u64);
        self.taken = taken - filled * DELIVERY;
        start.saturating_add(trace.time(self.delivery))
    }
}
