use crate::wire::COUNTER_MASK;
use std::time::Duration;

/// How many datagrams may overtake one before it is dropped, plus one.
pub(crate) const WINDOW: u64 = 4096;
/// A datagram that was overtaken this long ago, or up to twice that, is dropped too. It came by a
/// path that is no longer used, and would falsify the round trip.
const OVERTAKEN: Duration = Duration::from_millis(500);

/// Remembers which of the latest counters have arrived.
pub(crate) struct ReplayWindow {
    newest: u64,
    seen: [u64; WINDOW as usize / 64],
    /// No counter below this is fresh.
    floor: u64,
    /// The next floor, and when it was the newest counter.
    next_floor: (u64, Duration),
}

impl ReplayWindow {
    /// Counter 0 belongs to the handshake.
    pub(crate) fn new() -> Self {
        let mut seen = [0; _];
        seen[0] = 1;
        Self { newest: 0, seen, floor: 0, next_floor: (0, Duration::ZERO) }
    }

    /// The first counter in or after the window that has these low bits.
    #[inline]
    pub(crate) fn expand(&self, low_bits: u64) -> u64 {
        let oldest = self.newest.saturating_sub(WINDOW - 1);
        oldest.saturating_add(low_bits.wrapping_sub(oldest) & COUNTER_MASK)
    }

    #[inline]
    pub(crate) fn is_fresh(&self, counter: u64) -> bool {
        let (word, bit) = position(counter);
        counter > self.newest
            || counter >= self.floor && self.newest - counter < WINDOW && self.seen[word] & bit == 0
    }

    /// Records a fresh counter, and returns whether it is the newest so far.
    #[inline]
    pub(crate) fn insert(&mut self, now: Duration, counter: u64) -> bool {
        let is_newest = counter > self.newest;
        if is_newest {
            if counter - self.newest >= WINDOW {
                self.seen.fill(0);
            } else {
                for (word, bit) in (self.newest + 1..counter).map(position) {
                    self.seen[word] &= !bit;
                }
            }
            self.newest = counter;
        }
        let (word, bit) = position(counter);
        self.seen[word] |= bit;
        if now >= self.next_floor.1 + OVERTAKEN {
            (self.floor, self.next_floor) = (self.next_floor.0, (self.newest, now));
        }
        is_newest
    }
}

fn position(counter: u64) -> (usize, u64) {
    ((counter % WINDOW / 64) as usize, 1 << (counter % 64))
}
