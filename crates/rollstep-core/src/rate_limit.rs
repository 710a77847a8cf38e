//! Bounds how often something costly is done.

use std::time::Duration;

/// Each use costs some time, which has to pass before the debt is paid.
#[derive(Clone, Copy, Default)]
pub(crate) struct RateLimit {
    paid_until: Duration,
}

impl RateLimit {
    /// Whether the debt is at most `burst`.
    pub(crate) fn allows(self, now: Duration, burst: Duration) -> bool {
        self.paid_until <= now + burst
    }

    pub(crate) fn charge(&mut self, now: Duration, cost: Duration) {
        self.paid_until = self.paid_until.max(now) + cost;
    }

    /// For how long there has been no debt.
    pub(crate) fn idle_time(self, now: Duration) -> Duration {
        now.saturating_sub(self.paid_until)
    }
}
