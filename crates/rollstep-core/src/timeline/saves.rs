//! Which predicted states are saved. One that is not, and comes true, is simulated again.

use std::time::Duration;

use crate::context::Context;
use crate::game::world::{Saved, World};

/// Mispredictions are averaged over about this many ticks.
const MEMORY: f32 = 32.0;
/// So many predicted states are saved whatever their size. They cover a mesh's 100 ms at 60 Hz.
const LEAST_DEPTH: usize = 3;
/// A state's size is measured again after this long.
const SIZE_LIFE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Saves {
    /// The share of recent ticks that came with a misprediction.
    misses: f32,
    has_missed: bool,
    state_bytes: usize,
    next_measurement: Duration,
    /// With a `save_interval`, confirmed ticks wait until then to run again.
    next_rerun: Duration,
}

impl Saves {
    pub(super) fn on_misprediction(&mut self) {
        self.has_missed = true;
    }

    pub(super) fn on_new_tick(&mut self) {
        let sample = f32::from(std::mem::take(&mut self.has_missed));
        // Without the floor, a long run of hits would decay into slow subnormal arithmetic.
        self.misses = (self.misses + (sample - self.misses) / MEMORY).max(1e-3);
    }

    pub(super) fn on_save(&mut self, cx: &Context) {
        if is_sparse(cx) {
            // Half a tick less, so that an uneven frame does not add a whole one.
            let half_ticks = 2 * cx.settings.save_interval - 1;
            self.next_rerun = cx.now + cx.settings.tick_length() * half_ticks / 2;
        }
    }

    /// Whether predictions that came true may still wait to be settled.
    pub(super) fn may_wait(&self, cx: &Context) -> bool {
        cx.now < self.next_rerun
    }

    /// Whether to save the live world, which is `depth` ticks past the settled state.
    pub(super) fn is_worth_saving(
        &mut self,
        cx: &Context,
        world: &dyn World,
        settled: Option<&Saved>,
        depth: usize,
    ) -> bool {
        match depth {
            0 => true,
            _ if is_sparse(cx) => false,
            1 => true,
            // While most ticks roll back, a deep state is nearly always thrown away unread.
            _ if self.misses > 0.5 => false,
            2..=LEAST_DEPTH => true,
            _ => self.size(cx, world, settled).saturating_mul(depth) <= cx.config.max_saved_bytes,
        }
    }

    fn size(&mut self, cx: &Context, world: &dyn World, state: Option<&Saved>) -> usize {
        if cx.now >= self.next_measurement {
            self.state_bytes = world.clone_size(state);
            self.next_measurement = cx.now + SIZE_LIFE;
        }
        self.state_bytes
    }
}

/// A viewer's predictions are settled by views, and never run again for that.
fn is_sparse(cx: &Context) -> bool {
    cx.settings.save_interval > 1 && !cx.is_viewer()
}
