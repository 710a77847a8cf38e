//! How often predictions turn out wrong, which decides how many of their states are saved.

/// Over about this many ticks.
const MEMORY: f32 = 32.0;

#[derive(Default)]
pub(super) struct Misses {
    /// The share of recent ticks that came with a misprediction.
    share: f32,
    has_missed: bool,
}

impl Misses {
    pub(super) fn on_misprediction(&mut self) {
        self.has_missed = true;
    }

    pub(super) fn on_new_tick(&mut self) {
        let sample = f32::from(std::mem::take(&mut self.has_missed));
        // Without the floor, a long run of hits would decay into slow subnormal arithmetic.
        self.share = (self.share + (sample - self.share) / MEMORY).max(1e-3);
    }

    /// Whether to save the state that is `depth` ticks past the settled one.
    ///
    /// While most ticks roll back, a deep state is nearly always thrown away unread. The few that
    /// come true are simulated again instead.
    pub(super) fn is_worth_saving(&self, depth: usize) -> bool {
        depth <= 1 || self.share <= 0.5
    }
}
