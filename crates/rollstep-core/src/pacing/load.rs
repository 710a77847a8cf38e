//! How deep a rollback fits into a frame. The engine reads no clock, so it goes by how long the
//! updates after rollbacks take to come. Plain numbers are seconds.

use std::time::Duration;

use crate::context::Context;

/// A game that draws faster than this can afford to slow down to it.
const GOOD_FRAME: f64 = 1.0 / 60.0;
/// A frame that is this many times as long as it should be has overrun.
const OVERRUN: f64 = 1.25;
/// Rollbacks don't fit if so many overrun in `PERIOD`, and lose this share of it.
const PERIOD: Duration = Duration::from_secs(1);
const MIN_OVERRUNS: u32 = 3;
const TOLERATED: f64 = 0.05;
/// After this long without overruns, one tick more is tried. Each failure doubles it.
const RETRY_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Period {
    end: Duration,
    overruns: u32,
    /// Sums over those.
    depth: u64,
    time: f64,
}

#[derive(Clone, Copy)]
struct Limit {
    depth: u32,
    /// The frame time that led to it.
    overrun: f64,
    retry_at: Duration,
    retries: u32,
    is_on_trial: bool,
}

#[derive(Default)]
pub(super) struct Load {
    /// The usual frame without a rollback.
    plain: f64,
    resimulated: u64,
    period: Period,
    limit: Option<Limit>,
}

impl Load {
    /// The deepest rollback that fits, in ticks, if any has been found not to.
    pub(super) fn deepest(&self) -> Option<u32> {
        self.limit.map(|limit| limit.depth)
    }

    pub(super) fn update(&mut self, cx: &Context) {
        let (elapsed, total) = (cx.elapsed.as_secs_f64(), cx.stats.resimulated_ticks);
        let depth = total - std::mem::replace(&mut self.resimulated, total);
        let good = self.plain.max(GOOD_FRAME);
        if depth == 0 {
            self.plain += (elapsed.min(2.0 * good) - self.plain) / 8.0;
        } else if elapsed > OVERRUN * good {
            let Period { overruns, depth: depths, time, .. } = &mut self.period;
            (*overruns, *depths, *time) = (*overruns + 1, *depths + depth, *time + elapsed);
        }
        if cx.now >= self.period.end {
            self.judge(cx.now, good);
            self.period = Period { end: cx.now + PERIOD, ..Period::default() };
        }
    }

    fn judge(&mut self, now: Duration, good: f64) {
        let Period { overruns, depth, time, .. } = self.period;
        let lost = time - f64::from(overruns) * good;
        if overruns >= MIN_OVERRUNS && lost > TOLERATED * PERIOD.as_secs_f64() {
            let fitting = (depth as f64 * good / time) as u32;
            let (depth, retries) = self.limit.map_or((fitting, 0), |old| {
                let depth = if old.is_on_trial { u32::MAX } else { fitting };
                (depth.min(old.depth.saturating_sub(1)), old.retries + u32::from(old.is_on_trial))
            });
            let retry_at = now + RETRY_AFTER * (1 << retries.min(6));
            let overrun = time / f64::from(overruns);
            self.limit = Some(Limit { depth, overrun, retry_at, retries, is_on_trial: false });
        } else if let Some(limit) = self.limit.as_mut().filter(|limit| now >= limit.retry_at) {
            let retries = if limit.is_on_trial { 0 } else { limit.retries };
            let (depth, retry_at) = (limit.depth + 1, now + RETRY_AFTER / 4);
            *limit = Limit { depth, retry_at, retries, is_on_trial: true, ..*limit };
        }
        // Frames are as slow without rollbacks, so those were not to blame.
        self.limit.take_if(|limit| OVERRUN * self.plain > limit.overrun);
    }
}
