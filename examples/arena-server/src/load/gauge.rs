//! Measuring instruments.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use serde::{Deserialize, Serialize};

/// Datagrams one way, and their bytes without IP and UDP headers.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Traffic {
    pub(super) datagrams: u64,
    pub(super) bytes: u64,
}

impl Traffic {
    pub(super) fn count(&mut self, bytes: usize) {
        self.datagrams += 1;
        self.bytes += bytes as u64;
    }

    fn since(self, earlier: Self) -> Self {
        Self { datagrams: self.datagrams - earlier.datagrams, bytes: self.bytes - earlier.bytes }
    }
}

/// What this process has used: all its threads, in user and kernel mode.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Usage {
    pub(super) time: Duration,
    cpu: Duration,
    pub(super) sent: Traffic,
    pub(super) received: Traffic,
}

impl Usage {
    pub(super) fn now(sent: Traffic, received: Traffic) -> Self {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        Self { time: EPOCH.elapsed(), cpu: ProcessTime::now().as_duration(), sent, received }
    }

    pub(super) fn since(self, earlier: Self) -> Self {
        Self {
            time: self.time - earlier.time,
            cpu: self.cpu - earlier.cpu,
            sent: self.sent.since(earlier.sent),
            received: self.received.since(earlier.received),
        }
    }

    pub(super) fn cores(&self) -> f64 {
        self.cpu.div_duration_f64(self.time)
    }

    pub(super) fn cpu_per_datagram(&self) -> f64 {
        self.cpu.as_secs_f64() / (self.sent.datagrams + self.received.datagrams) as f64
    }
}

/// What was used between the first and the last look at a run in full swing.
#[derive(Default)]
pub(super) struct Steady {
    start: Option<Usage>,
    pub(super) usage: Option<Usage>,
}

impl Steady {
    pub(super) fn extend_to(&mut self, now: Usage) {
        self.usage = self.start.map(|start| now.since(start));
        self.start.get_or_insert(now);
    }
}

pub(super) fn resident_bytes() -> Option<usize> {
    memory_stats::memory_stats().map(|memory| memory.physical_mem)
}

/// Counts durations in steps of 10 µs, or of 1 ms above 20 ms.
pub(super) struct Histogram {
    counts: Vec<AtomicU64>,
    max_micros: AtomicU64,
}

impl Histogram {
    const FINE: u64 = 2000;
    const LAST: u64 = 4000;

    pub(super) fn new() -> Self {
        let counts = (0..=Self::LAST).map(|_| AtomicU64::new(0)).collect();
        Self { counts, max_micros: AtomicU64::new(0) }
    }

    pub(super) fn record(&self, duration: Duration) {
        let micros = duration.as_micros() as u64;
        let index = (micros / 10).min(Self::FINE + micros / 1000).min(Self::LAST);
        self.counts[index as usize].fetch_add(1, Relaxed);
        self.max_micros.fetch_max(micros, Relaxed);
    }

    /// The duration that this share of all do not exceed, rounded up.
    pub(super) fn quantile(&self, share: f64) -> Duration {
        let counts = || self.counts.iter().map(|count| count.load(Relaxed));
        let mut left = (counts().sum::<u64>() as f64 * share).ceil() as u64;
        let index = counts().position(|count| {
            left = left.saturating_sub(count);
            left == 0
        });
        let bound = match index.map_or(Self::LAST, |index| index as u64) {
            Self::LAST => u64::MAX,
            index => ((index + 1) * 10).max((index + 1).saturating_sub(Self::FINE) * 1000),
        };
        Duration::from_micros(bound.min(self.max_micros.load(Relaxed)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_is_never_below_the_truth_and_at_most_a_step_above() {
        let histogram = Histogram::new();
        let samples: Vec<_> = (1..=100u64).map(|n| Duration::from_micros(3 * n.pow(3))).collect();
        samples.iter().for_each(|&sample| histogram.record(sample));
        for (share, rank, step) in [(0.125, 13, 10), (0.5, 50, 1000), (1.0, 100, 0)] {
            let (truth, step) = (samples[rank - 1], Duration::from_micros(step));
            assert!((truth..=truth + step).contains(&histogram.quantile(share)), "{share}");
        }
    }
}
