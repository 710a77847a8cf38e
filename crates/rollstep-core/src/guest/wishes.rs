//! What this participant asks of its host: readiness, other slots, a profile.

use std::time::Duration;

use crate::context::Context;
use crate::link::message::{ToHost, Wishes};
use crate::rate_limit::RateLimit;

/// A guest sends its wishes this often at most, and a host reads them this often.
pub(crate) const WISH_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Wishlist {
    unsent: Wishes,
    /// Those that went with an application, which may yet have to be made to another host.
    applied: Wishes,
    pace: RateLimit,
}

impl Wishlist {
    pub(crate) fn add(&mut self, wishes: &Wishes) {
        self.unsent.add(wishes);
    }

    /// They go with an application, so that the host has them before the first tick.
    pub(super) fn for_application(&mut self) -> Wishes {
        self.applied.add(&std::mem::take(&mut self.unsent));
        self.applied.clone()
    }

    pub(super) fn on_admitted(&mut self) {
        self.applied = Wishes::default();
    }

    /// Those that are left when a guest becomes the host.
    pub(crate) fn take(&mut self) -> Wishes {
        std::mem::take(&mut self.unsent)
    }

    pub(super) fn send(&mut self, cx: &mut Context) {
        let is_heard = cx.host_peer().is_some_and(|host| host.silence() < cx.doubt());
        if self.unsent != Wishes::default() && is_heard && self.pace.allows(cx.now, Duration::ZERO)
        {
            self.pace.charge(cx.now, WISH_INTERVAL);
            cx.tell_host(ToHost::Wishes(self.take()));
        }
    }
}
