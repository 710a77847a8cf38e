//! Measures the time in which a tick was due and could not run.

use std::time::Duration;

use crate::context::Context;

#[derive(Default)]
pub(crate) struct Stalls {
    /// When a tick last ran, or was not expected to.
    last_step: Duration,
    /// The last update ran nothing, although a tick was due.
    is_stalled: bool,
    ticks: f64,
}

impl Stalls {
    pub(crate) fn update(&mut self, cx: &mut Context, has_stepped: bool, is_due: bool) {
        let rate = f64::from(cx.settings.tick_rate);
        if self.is_stalled {
            let overdue = (cx.now - self.last_step).as_secs_f64() * rate - 1.0;
            self.ticks += overdue.clamp(0.0, cx.elapsed.as_secs_f64() * rate);
            cx.stats.stalled_ticks = (self.ticks + 0.5) as u64;
        }
        if has_stepped {
            self.last_step = cx.now;
        } else if !is_due {
            self.last_step = self.last_step.max(cx.now.saturating_sub(cx.settings.tick_length()));
        }
        self.is_stalled = is_due && !has_stepped;
    }

    /// How long ago the last tick ran, if the next one is held up.
    pub(crate) fn duration(&self, now: Duration) -> Option<Duration> {
        self.is_stalled.then(|| now - self.last_step)
    }
}
