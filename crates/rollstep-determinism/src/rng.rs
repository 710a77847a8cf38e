//! A random generator that lives in the game state.

use std::convert::Infallible;
use std::ops::{Bound, RangeBounds};

use serde::{Deserialize, Serialize};

use crate::hash_bytes;

const MULTIPLIER: u64 = 6_364_136_223_846_793_005;
const INCREMENT: u64 = 1_442_695_040_888_963_407;

/// A random generator whose whole state is one integer: PCG XSH RR 64/32, single sequence.
///
/// Every method gives the same results on every platform and in every release. It also implements the `rand_core`
/// traits, but what `rand` builds on them may change between its releases. Anyone who holds the state can foresee
/// the results, so it keeps no secrets.
///
/// ```
/// use rollstep_determinism::Rng;
///
/// let mut rng = Rng::new(7);
/// let mut resumed = Rng::from_state(rng.state());
/// assert_eq!(rng.range(1..=6), resumed.range(1..=6));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Rng {
    state: u64,
}

impl Rng {
    /// Starts a generator from any seed.
    pub const fn new(seed: u64) -> Self {
        Self { state: advance(seed.wrapping_add(INCREMENT)) }
    }

    /// Resumes the generator whose [`state`](Self::state) this is.
    pub const fn from_state(state: u64) -> Self {
        Self { state }
    }

    /// The whole state.
    pub const fn state(&self) -> u64 {
        self.state
    }

    /// Derives an independent generator for a tick, an entity or a command, without advancing this one.
    ///
    /// Calls can be chained: `rng.stream(tick).stream(monster_id)`.
    #[must_use]
    pub fn stream(&self, key: u64) -> Self {
        Self::new(hash_bytes([self.state.to_le_bytes(), key.to_le_bytes()].as_flattened()))
    }

    /// 32 random bits.
    #[inline]
    pub fn next_u32(&mut self) -> u32 {
        let state = self.state;
        self.state = advance(state);
        ((((state >> 18) ^ state) >> 27) as u32).rotate_right((state >> 59) as u32)
    }

    /// 64 random bits, from two draws, the low half first.
    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        u64::from(self.next_u32()) | u64::from(self.next_u32()) << 32
    }

    /// An evenly distributed integer. The result depends on the bounds, not on their type.
    ///
    /// # Panics
    /// If the range is empty or has an open end: the end of `usize` differs between platforms.
    #[track_caller]
    pub fn range<T: Integer>(&mut self, range: impl RangeBounds<T>) -> T {
        let (low, end) = match (range.start_bound(), range.end_bound()) {
            (Bound::Included(low), Bound::Included(last)) => (low.widen(), last.widen() + 1),
            (Bound::Included(low), Bound::Excluded(end)) => (low.widen(), end.widen()),
            _ => panic!("Rng::range takes `low..end` or `low..=last`"),
        };
        assert!(low < end, "Rng::range got the empty range {low}..{end}");
        let offset = match u64::try_from(end - low) {
            Ok(count) => self.below(count),
            Err(_) => self.next_u64(),
        };
        T::narrow(low + i128::from(offset))
    }

    /// True with the given probability: never for 0 or less or for NaN, always for 1 or more.
    pub fn chance(&mut self, probability: f64) -> bool {
        self.unit_f64() < probability
    }

    /// An evenly distributed number from 0 up to but excluding 1.
    pub fn unit_f32(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 / (1u32 << 24) as f32
    }

    /// An evenly distributed number from 0 up to but excluding 1.
    pub fn unit_f64(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Puts the items in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.range(0..=last));
        }
    }

    /// Scales by multiplying, and draws again for the few values that would bias the result.
    fn below(&mut self, count: u64) -> u64 {
        loop {
            let scaled = u128::from(self.next_u64()) * u128::from(count);
            let fraction = scaled as u64;
            if fraction >= count || fraction >= count.wrapping_neg() % count {
                return (scaled >> 64) as u64;
            }
        }
    }
}

const fn advance(state: u64) -> u64 {
    state.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT)
}

/// The generator with seed 0.
impl Default for Rng {
    fn default() -> Self {
        Self::new(0)
    }
}

impl rand_core::TryRng for Rng {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.next_u32())
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.next_u64())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

impl rand_core::SeedableRng for Rng {
    type Seed = [u8; 8];

    fn from_seed(seed: [u8; 8]) -> Self {
        Self::new(u64::from_le_bytes(seed))
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed)
    }
}

/// A primitive integer of up to 64 bits, for [`Rng::range`].
pub trait Integer: sealed::Widen {}

mod sealed {
    pub trait Widen: Copy {
        fn widen(self) -> i128;
        fn narrow(wide: i128) -> Self;
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Integer for $integer {}

        impl sealed::Widen for $integer {
            fn widen(self) -> i128 {
                self as i128
            }

            fn narrow(wide: i128) -> Self {
                wide as Self
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
