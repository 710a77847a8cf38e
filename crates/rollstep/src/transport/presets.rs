//! Links that players have. The traces are made up from a seed, not recorded.

use std::ops::RangeInclusive;
use std::sync::LazyLock;
use std::time::Duration;

use rollstep_determinism::Rng;

use super::{Conditions, Trace};

const TRACE_MILLIS: u32 = 60_000;

impl Conditions {
    /// The uplink of a slow DSL line: 512 kbit/s behind a queue of a second, and 15 ms one way.
    pub fn home_dsl() -> Self {
        Self::new().delay(millis(15)).jitter(millis(2)).loss(0.001).bandwidth(64_000).queue(64_000)
    }

    /// Wi-Fi among many neighbours: 2 to 12 Mbit/s, a gap of 20 to 120 ms about every two seconds,
    /// 2% loss in bursts, and 10 ms one way.
    pub fn crowded_wifi() -> Self {
        static TRACE: LazyLock<Trace> =
            LazyLock::new(|| wandering(1, 2000..=12_000, 2000, 20..=120));
        Self::new().delay(millis(10)).jitter(millis(8)).loss(0.02).burst(2.0).trace(*TRACE)
    }

    /// A phone on the move: 0.4 to 8 Mbit/s behind a deep queue, a gap of 100 to 600 ms about
    /// every ten seconds, and 25 ms one way.
    pub fn lte() -> Self {
        static TRACE: LazyLock<Trace> =
            LazyLock::new(|| wandering(2, 400..=8000, 10_000, 100..=600));
        Self::new().delay(millis(25)).jitter(millis(5)).loss(0.001).trace(*TRACE).queue(256_000)
    }
}

/// A rate that wanders within `kbit`, with a gap about every `spacing` milliseconds.
fn wandering(
    seed: u64,
    kbit: RangeInclusive<u32>,
    spacing: u32,
    gap: RangeInclusive<u32>,
) -> Trace {
    const DELIVERY_BITS: u32 = 12_000;
    let mut rng = Rng::new(seed);
    let (mut moments, mut rate, mut bits) = (Vec::new(), rng.range(kbit.clone()), 0);
    let (mut now, mut next_gap) = (0, spacing);
    while now < TRACE_MILLIS {
        now += 1;
        if now >= next_gap {
            now += rng.range(gap.clone());
            next_gap = now + rng.range(spacing / 4..=spacing * 7 / 4);
        }
        if now % 100 == 0 {
            rate = (rate * rng.range(75..=130) / 100).clamp(*kbit.start(), *kbit.end());
        }
        bits += rate;
        moments.extend((0..bits / DELIVERY_BITS).map(|_| now));
        bits %= DELIVERY_BITS;
    }
    Trace::new(moments)
}

fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}
