use std::time::Duration;

use rollstep_determinism::Rng;

use super::Trace;
use super::bottleneck::{Bottleneck, Capacity};

/// How much longer than the slowest ordinary datagram a reordered one takes.
const REORDER_DELAY: Duration = Duration::from_millis(25);
const DEFAULT_QUEUE: u32 = 64_000;

/// How bad one direction of a network is. The default is a perfect network.
///
/// Shares run from 0 to 1, and values outside that range count as its nearer end.
///
/// ```
/// # use {rollstep::transport::Conditions, std::time::Duration};
/// let wifi = Conditions::new().delay(Duration::from_millis(50)).loss(0.05).burst(3.0);
/// let far_away = Conditions::home_dsl().delay(Duration::from_millis(80));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Conditions {
    delay: Duration,
    jitter: Duration,
    loss: f64,
    burst: f64,
    duplicates: f64,
    reordering: f64,
    capacity: Option<Capacity>,
    queue: Option<u32>,
    pub(super) seed: u64,
    pub(super) both_directions: bool,
}

impl Conditions {
    /// A perfect network.
    pub fn new() -> Self {
        Self::default()
    }

    /// The least time that a datagram takes, one way.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// The most that is added to each datagram's delay, evenly at random.
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter, ..self }
    }

    /// The share of datagrams that are lost.
    pub fn loss(self, share: f64) -> Self {
        Self { loss: share, ..self }
    }

    /// How many datagrams are lost in a row, on average. The share that is lost stays the same.
    /// At 1 or less, the default, each loss is independent.
    pub fn burst(self, datagrams: f64) -> Self {
        Self { burst: datagrams, ..self }
    }

    /// The share of arriving datagrams that arrive twice.
    pub fn duplicates(self, share: f64) -> Self {
        Self { duplicates: share, ..self }
    }

    /// The share of datagrams that are held for 25 ms beyond the jitter, so that others overtake.
    pub fn reordering(self, share: f64) -> Self {
        Self { reordering: share, ..self }
    }

    /// What the link carries, with 48 bytes of IPv6 and UDP for each datagram: 125,000 is 1 Mbit/s.
    /// What is sent faster waits in the [`queue`](Self::queue), and at 0 everything is lost. It
    /// replaces a [`trace`](Self::trace). Default: no limit.
    pub fn bandwidth(self, bytes_per_second: u32) -> Self {
        Self { capacity: Some(Capacity::BytesPerSecond(bytes_per_second)), ..self }
    }

    /// A bandwidth that varies, played from the first datagram on. It replaces a fixed one.
    pub fn trace(self, trace: Trace) -> Self {
        Self { capacity: Some(Capacity::Trace(trace)), ..self }
    }

    /// How much may wait for a bandwidth or a trace. Any more is lost, but one datagram always
    /// fits. Default: 64,000.
    pub fn queue(self, bytes: u32) -> Self {
        Self { queue: Some(bytes), ..self }
    }

    /// Picks the random choices: the same seed treats the same datagrams the same way.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Whether [`Conditioned`](super::Conditioned) also treats what it receives, not only what it
    /// sends. Use it when the other side has no conditions of its own.
    pub fn both_directions(self, both_directions: bool) -> Self {
        Self { both_directions, ..self }
    }
}

/// Decides what becomes of each datagram on one direction of a link.
#[derive(Clone, Debug)]
pub struct Conditioner {
    conditions: Conditions,
    rng: Rng,
    lost_last: bool,
    bottleneck: Bottleneck,
}

impl Conditioner {
    /// Starts from the seed in `conditions`.
    pub fn new(conditions: Conditions) -> Self {
        let rng = Rng::new(conditions.seed);
        Self { conditions, rng, lost_last: false, bottleneck: Bottleneck::default() }
    }

    /// The conditions in force.
    pub fn conditions(&self) -> Conditions {
        self.conditions
    }

    /// Changes the conditions for later datagrams. Only a new seed restarts the random choices.
    /// A new bandwidth or trace starts with an empty queue.
    pub fn set_conditions(&mut self, conditions: Conditions) {
        if conditions.seed != self.conditions.seed {
            self.rng = Rng::new(conditions.seed);
        }
        if conditions.capacity != self.conditions.capacity {
            self.bottleneck = Bottleneck::default();
        }
        self.conditions = conditions;
    }

    /// The delay of each copy of a datagram of `length` bytes that is sent `now`: none if it is
    /// lost, two if it is duplicated.
    pub fn pass(&mut self, now: Duration, length: usize) -> impl Iterator<Item = Duration> + use<> {
        let limit = self.conditions.queue.unwrap_or(DEFAULT_QUEUE) as usize;
        let wait = match self.conditions.capacity {
            Some(capacity) => self.bottleneck.pass(capacity, limit, now, length),
            None => Some(Duration::ZERO),
        };
        self.delays().filter_map(move |delay| Some(delay.saturating_add(wait?)))
    }

    /// Like [`pass`](Self::pass), for a link without a bandwidth or a trace.
    pub fn delays(&mut self) -> impl Iterator<Item = Duration> + use<> {
        self.lost_last = self.rng.unit_f64() < self.chance_of_loss();
        let first = (!self.lost_last).then(|| self.delay());
        let twice = first.is_some() && self.rng.unit_f64() < self.conditions.duplicates;
        first.into_iter().chain(twice.then(|| self.delay()))
    }

    /// A two-state chain whose long-run share of losses is `loss`.
    fn chance_of_loss(&self) -> f64 {
        let Conditions { loss, burst, .. } = self.conditions;
        if !(burst > 1.0 && loss > 0.0 && loss < 1.0) {
            return loss;
        }
        // Bursts cannot be shorter than independent losses would make them.
        let recovery = (1.0 / burst).min(1.0 - loss);
        if self.lost_last { 1.0 - recovery } else { recovery * loss / (1.0 - loss) }
    }

    fn delay(&mut self) -> Duration {
        let Conditions { delay, jitter, reordering, .. } = self.conditions;
        let extra = if self.rng.unit_f64() < reordering {
            jitter.saturating_add(REORDER_DELAY)
        } else {
            jitter.mul_f64(self.rng.unit_f64())
        };
        delay.saturating_add(extra)
    }
}
