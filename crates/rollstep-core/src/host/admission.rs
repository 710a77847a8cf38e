//! Letting peers in, and kicking them out.
//!
//! The start of a match, a late join, a rejoin and a rematch all go the same way: a state, the
//! records after it, and a seat once the joiner has caught up.

use super::account::Ticket;
use super::guest::{Guest, Stage};
use super::{Host, vetting};
use crate::attendance::Attendance;
use crate::context::Context;
use crate::game::world::World;
use crate::limits::{MAX_SPECTATORS, tidy};
use crate::link::message::{Application, Message, ToGuest};
use crate::roster::{Bans, note_application};
use crate::{Applicant, Error, LeaveReason, PeerId, Players, Refusal, Who};

impl Host {
    pub(crate) fn on_hello(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        from: PeerId,
        version: u32,
        bytes: &[u8],
    ) {
        let guest = self.guests.entry(from).or_insert_with(|| Guest::new(from));
        match vetting::read(cx, &world.identity(), version, bytes) {
            Ok(application) => {
                // Before the start, there is no election that it could have followed and forgotten.
                note_application(
                    cx,
                    from,
                    &application,
                    (!self.ops.has_started()).then(Default::default),
                );
                guest.application = Some(application);
            }
            Err(refusal) => guest.dismiss(cx, Message::Refused(refusal)),
        }
        if cx.is_seated(from) {
            cx.peers.get_mut(from).into_iter().for_each(|peer| peer.expel(LeaveReason::TimedOut));
        }
    }

    pub(crate) fn kick(
        &mut self,
        cx: &mut Context,
        bans: &mut Bans,
        who: Who,
        reason: &str,
    ) -> Result<(), Error> {
        let guest = match who {
            Who::Player(player) => {
                (self.guests.values_mut().find(|it| it.players.contains(player)))
                    .ok_or(Error::NotNow("no other machine has that player"))?
            }
            _ => (self.guests.values_mut().find(|it| it.has_place() && who == it.id.into()))
                .ok_or(Error::NotHere(who))?,
        };
        bans.add(guest.id);
        cx.peers.get_mut(guest.id).into_iter().for_each(|peer| peer.expel(LeaveReason::Kicked));
        guest.dismiss(cx, ToGuest::Kicked(tidy(reason)).into());
        let kicked = guest.id;
        for guest in self.guests.values().filter(|guest| guest.has_place() && cx.settings.is_mesh())
        {
            cx.peers
                .get_mut(guest.id)
                .into_iter()
                .for_each(|it| it.link.send(ToGuest::Banned(vec![kicked])));
        }
        Ok(())
    }

    pub(super) fn consider_applications(
        &mut self,
        cx: &mut Context,
        attendance: &Attendance,
        bans: &Bans,
    ) {
        let applicants = self.guests.values().filter(|guest| guest.application.is_some());
        for id in applicants.map(|guest| guest.id).collect::<Vec<_>>() {
            // Taken out, so that it does not compete with itself for a place.
            if let Some(mut guest) = self.guests.remove(&id) {
                if guest.account.profiles.is_empty() {
                    guest.account.profiles = attendance.profiles(id).cloned().unwrap_or_default();
                }
                self.consider(cx, bans, &mut guest);
                self.guests.insert(id, guest);
                self.restore_saved_slots(cx);
            }
        }
    }

    fn consider(&mut self, cx: &mut Context, bans: &Bans, guest: &mut Guest) {
        let Some(application) = guest.application.take() else { return };
        let is_over = cx.life.is_in_match() && cx.log.head().is_last();
        // After the last tick no seat is vacated, but an election may yet take that tick back.
        let holds_seat = !is_over && (cx.is_seated(guest.id) || guest.stage == Stage::Seating);
        let Some(peer) = cx.peers.get_mut(guest.id) else { return };
        if holds_seat {
            peer.expel(LeaveReason::TimedOut);
        }
        if holds_seat || is_over && !cx.life.is_decided() {
            guest.application = Some(application);
            return;
        }
        let slots = self.vet(cx, bans, guest, &application);
        guest.lose_place();
        match slots {
            Ok(players) => guest.admit(cx, bans, &application, players),
            Err(Refusal::Full) if is_over => guest.dismiss(cx, Message::Refused(Refusal::Over)),
            Err(refusal) => guest.dismiss(cx, Message::Refused(refusal)),
        }
    }

    /// The slots for an applicant: those that it had, if it is coming back, and otherwise or besides
    /// free ones. The game's hook has the last word on a newcomer.
    fn vet(
        &self,
        cx: &Context,
        bans: &Bans,
        guest: &mut Guest,
        application: &Application,
    ) -> Result<Players, Refusal> {
        let Application { players: count, ref ticket, .. } = *application;
        if bans.contains(guest.id) {
            return Err(Refusal::Denied("this player was removed from the match".to_owned()));
        }
        if count == 0 && self.spectators() >= cx.settings.spectators {
            return Err(Refusal::Full);
        }
        // Even after the grace period, the old slots are its first choice.
        let old_seat = self.old_seats(cx).iter().find(|seat| seat.peer == guest.id);
        let lapsed = guest.account.lapsed.take().and_then(|(slots, until)| {
            let fits = slots.len() == count && (slots - self.free_slots(cx)).is_empty();
            (fits && cx.now < until).then_some(slots)
        });
        let had =
            old_seat.map(|seat| seat.players).filter(|&had| (had & self.promised()).is_empty());
        let had = had.or(lapsed);
        let kept = if count == 0 { Players::NONE } else { had.unwrap_or(guest.players) };
        let (lacking, free) = (count.saturating_sub(kept.len()), self.free_slots(cx) - kept);
        if free.len() < lacking {
            return Err(Refusal::Full);
        }
        let (slots, account) =
            (kept | self.pick_slots(cx, guest.id, lacking, free), &mut guest.account);
        account.is_placed &= !kept.is_empty();
        // A ticket may be good for one use, so somebody who was admitted is not asked again. Whatever
        // ticket they show now, the one that let them in is the one that counts.
        let takes_any =
            guest.admitted_players == Some(count) && (lacking == 0 || !account.is_hooks_choice);
        if takes_any || lapsed.is_some() || !kept.is_empty() && lacking == 0 {
            account.ticket.get_or_insert_with(|| Ticket::unchecked(ticket));
            return Ok(slots);
        }
        let choices = Applicant::new(guest.id, ticket, count, free | kept).vet(&cx.config)?;
        let slots = choices.slots.unwrap_or(slots);
        if slots.is_empty() && self.spectators() >= MAX_SPECTATORS {
            return Err(Refusal::Full);
        }
        account.ticket = Some(Ticket::accepted(ticket));
        account.is_hooks_choice = choices.slots.is_some();
        account.is_placed |= account.is_hooks_choice;
        if choices.profile.is_some() {
            account.profiles = std::iter::repeat_n(choices.profile, slots.len().max(1)).collect();
        }
        Ok(slots)
    }
}

impl Guest {
    fn admit(
        &mut self,
        cx: &mut Context,
        bans: &Bans,
        application: &Application,
        players: Players,
    ) {
        tracing::debug!(peer = ?self.id, ?players, "admitted");
        let settings = Box::new(cx.settings.clone());
        if let Some(peer) = cx.peers.get_mut(self.id) {
            peer.pardon();
            peer.keep();
            peer.link.uploads.cancel();
            peer.link.send(ToGuest::Admitted {
                attempt: application.attempt,
                settings,
                players: players.len(),
            });
        }
        if cx.settings.is_mesh() {
            bans.share(cx, self.id);
        }
        // Whoever was in a match that is over is shown how it ended. Anybody else waits for the next.
        let old_seat = cx.roster().seats.iter().find(|seat| seat.peer == self.id);
        let was_in =
            old_seat.map_or(application.followed.is_some(), |seat| seat.players == players);
        self.stage = if cx.life.is_decided() && !was_in {
            cx.send(self.id, ToGuest::AwaitRematch);
            Stage::AwaitingRematch
        } else {
            Stage::Waiting
        };
        (self.players, self.following) = (players, None);
        (self.last_input, self.admitted) = (application.last_input, cx.head());
        self.admitted_players = Some(players.len());
        (self.is_introduced, self.is_informed) = (false, false);
        self.on_wishes(cx, &application.wishes);
    }
}
