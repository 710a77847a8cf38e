use crate::wire::COUNTER_MASK;

/// How many datagrams may overtake one before it is dropped, plus one.
pub(crate) const WINDOW: u64 = 4096;

/// Remembers which of the latest counters have arrived.
pub(crate) struct ReplayWindow {
    newest: u64,
    seen: [u64; WINDOW as usize / 64],
}

impl ReplayWindow {
    /// Counter 0 belongs to the handshake.
    pub(crate) fn new() -> Self {
        let mut seen = [0; _];
        seen[0] = 1;
        Self { newest: 0, seen }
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
        counter > self.newest || (self.newest - counter < WINDOW && self.seen[word] & bit == 0)
    }

    /// Records a fresh counter, and returns whether it is the newest so far.
    #[inline]
    pub(crate) fn insert(&mut self, counter: u64) -> bool {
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
        is_newest
    }
}

fn position(counter: u64) -> (usize, u64) {
    ((counter % WINDOW / 64) as usize, 1 << (counter % 64))
}
