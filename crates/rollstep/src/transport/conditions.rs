use std::time::Duration;

use rollstep_determinism::Rng;

/// How much longer than the slowest ordinary datagram a reordered one takes.
const REORDER_DELAY: Duration = Duration::from_millis(25);

/// How bad one direction of a network is. The default is a perfect network.
///
/// Shares run from 0 to 1, and values outside that range count as its nearer end.
///
/// ```
/// # use {rollstep::transport::Conditions, std::time::Duration};
/// let wifi = Conditions::new().delay(Duration::from_millis(50)).loss(0.05).burst(3.0);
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
}

impl Conditioner {
    /// Starts from the seed in `conditions`.
    pub fn new(conditions: Conditions) -> Self {
        Self { conditions, rng: Rng::new(conditions.seed), lost_last: false }
    }

    /// The conditions in force.
    pub fn conditions(&self) -> Conditions {
        self.conditions
    }

    /// Changes the conditions for later datagrams. Only a new seed restarts the random choices.
    pub fn set_conditions(&mut self, conditions: Conditions) {
        if conditions.seed != self.conditions.seed {
            self.rng = Rng::new(conditions.seed);
        }
        self.conditions = conditions;
    }

    /// The delay of each copy of the next datagram: none if it is lost, two if it is duplicated.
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
