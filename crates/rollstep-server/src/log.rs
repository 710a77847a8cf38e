//! Keeps a log subscriber that panics, as one may on a closed pipe, from taking a thread with it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tracing::Span;

/// Every line that the server logs goes through this. If the subscriber panics, the line is lost.
pub(crate) fn shielded(log: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(log));
}

/// Names a match in the log. Making, entering, leaving and dropping a span all call the subscriber.
pub(crate) struct MatchSpan(Span);

impl MatchSpan {
    pub(crate) fn new(name: &str) -> Self {
        let mut span = Span::none();
        // At this level it names the match in every log that shows anything. `Debug` escapes it.
        shielded(|| span = tracing::error_span!(parent: None, "match", name = ?name));
        Self(span)
    }

    pub(crate) fn in_scope(&self, work: impl FnOnce()) {
        let mut entered = None;
        shielded(|| entered = Some(self.0.enter()));
        work();
        shielded(|| drop(entered));
    }
}

impl Drop for MatchSpan {
    fn drop(&mut self) {
        shielded(|| drop(std::mem::replace(&mut self.0, Span::none())));
    }
}
