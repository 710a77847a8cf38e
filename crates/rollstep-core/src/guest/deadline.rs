//! Telling the game that this participant is cut off, and giving up.

use std::time::Duration;

use super::{Membership, Phase};
use crate::context::Context;
use crate::election::Trouble;
use crate::roster::STRANGERS_STAY;
use crate::{Disconnection, Error, Event, Refusal};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(10);

impl Membership {
    pub(super) fn watch_deadline(&mut self, cx: &mut Context, trouble: Option<Trouble>) {
        let waited = cx.now - *self.began.get_or_insert(cx.now);
        let patience = cx.config.patience.unwrap_or(DEFAULT_PATIENCE);
        if self.phase == Phase::AwaitingRematch && waited >= patience {
            return cx.fail(Error::Refused(Refusal::Over));
        }
        if !self.was_admitted {
            // A host that answers may be waiting to vacate this peer's old seat.
            let extension =
                if self.phase == Phase::Applied { STRANGERS_STAY } else { Duration::ZERO };
            if waited >= patience.saturating_add(extension) {
                cx.fail(Error::NoAnswer { waited });
            }
            return;
        }
        let is_host_stranded = self.is_host_stranded && !cx.has_lost_host();
        let reason = match trouble {
            _ if cx.life.is_decided() => return self.cut_off = None,
            _ if !self.is_admitted() => Some(Disconnection::Dropped),
            Some(Trouble::NoMajority) => Some(Disconnection::NoMajority),
            _ if is_host_stranded => Some(Disconnection::NoMajority),
            Some(Trouble::Electing) => None,
            None if cx.has_lost_host() => Some(Disconnection::HostSilent),
            None => return self.cut_off = None,
        };
        let (since, told) = self.cut_off.get_or_insert((cx.now, None));
        if let Some(reason) = reason.filter(|_| *told != reason) {
            *told = Some(reason);
            cx.events.push(Event::Reconnecting { reason });
        }
        // An election may have to wait out a second peer's time-out.
        let least = if reason.is_none() { 3 * cx.settings.timeout } else { Duration::ZERO };
        if cx.now >= *since + cx.settings.grace.max(least) {
            let is_outnumbered = trouble.is_some() || is_host_stranded;
            cx.fail(if is_outnumbered { Error::NoMajority } else { Error::HostLost });
        }
    }
}
