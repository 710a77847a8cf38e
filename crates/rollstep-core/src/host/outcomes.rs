//! Tells the senders of commands what became of them.

use super::Host;
use super::guest::Guest;
use crate::commands::Outbox;
use crate::context::Context;
use crate::limits::MAX_QUEUED_COMMANDS;
use crate::link::message::ToGuest;
use crate::timeline::Settled;
use crate::{CommandId, Outcome};

impl Guest {
    pub(super) fn await_outcomes(&mut self, cx: &Context, id: CommandId) {
        if let Some(seat) = cx.roster().seat(id.seat).filter(|seat| seat.peer == self.id) {
            let oldest = seat.next_command.saturating_sub(MAX_QUEUED_COMMANDS as u32);
            self.next_outcome = Some(CommandId { number: id.number.max(oldest), ..id });
        }
    }
}

impl Host {
    /// Outcomes come from the host's state, and only for ticks that no election can take back.
    /// `is_secure` says that no other host can have been elected unnoticed.
    pub(crate) fn tell_outcomes(
        &mut self,
        cx: &mut Context,
        outbox: &mut Outbox,
        settled: &Settled,
        is_secure: bool,
    ) {
        let is_awaited =
            !outbox.is_empty() || self.guests.values().any(|it| it.next_outcome.is_some());
        if !is_awaited || !is_secure && !cx.life.is_decided() {
            return;
        }
        let stable = cx.stable_tick();
        let outcome = |id: CommandId| -> Option<Outcome> {
            settled.record.roster.seat(id.seat).filter(|seat| id.number < seat.next_command)?;
            Some(settled.outcomes.get(id)).filter(|outcome| outcome.tick() <= Some(stable))
        };
        while let Some((id, outcome)) = outbox.first_open().and_then(|id| Some((id, outcome(id)?)))
        {
            outbox.resolve(id, outcome);
        }
        for guest in self.guests.values_mut() {
            guest.next_outcome.take_if(|_| guest.following.is_none());
            while let Some((id, peer)) = guest.next_outcome.as_mut().zip(cx.peers.get_mut(guest.id))
                && !peer.link.is_clogged()
                && let Some(outcome) = outcome(*id)
            {
                peer.link.send(ToGuest::Outcome(*id, outcome));
                id.number += 1;
            }
        }
    }
}
