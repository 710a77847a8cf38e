//! Which slots each machine has.

use super::Host;
use super::guest::{Guest, Stage};
use crate::context::Context;
use crate::limits::MAX_SPECTATORS;
use crate::link::message::ToGuest;
use crate::record::Seat;
use crate::{Error, PeerId, Players};

impl Host {
    /// The slots that no person has, or is owed.
    pub(super) fn free_slots(&self, cx: &Context) -> Players {
        let reserved = self.reserved_among(cx, self.old_seats(cx)).flat_map(|seat| seat.players);
        cx.settings.slots() - self.promised() - reserved.collect()
    }

    /// The slots of all who are in the match or on their way in.
    pub(super) fn promised(&self) -> Players {
        self.everybody().flat_map(|guest| guest.players).collect()
    }

    /// The seats that somebody may come back to.
    pub(super) fn old_seats<'a>(&'a self, cx: &'a Context) -> &'a [Seat] {
        if cx.life.is_in_match() { &cx.roster().seats } else { &self.lobby.reserved }
    }

    /// The seats whose slots nobody else may have.
    pub(super) fn reserved_among<'a>(
        &'a self,
        cx: &'a Context,
        seats: &'a [Seat],
    ) -> impl Iterator<Item = &'a Seat> {
        let grace = cx.settings.ticks(cx.settings.grace);
        seats.iter().filter(move |seat| {
            let is_given_up = self.guests.get(&seat.peer).is_some_and(|it| it.stage == Stage::Gone);
            !is_given_up && seat.vacated.is_none_or(|vacated| cx.head() < vacated + grace)
        })
    }

    /// `count` of the `free` slots: those that `peer` had in a saved match, and then the lowest that
    /// are not wanted for somebody else or for a bot.
    pub(super) fn pick_slots(
        &self,
        cx: &Context,
        peer: PeerId,
        count: usize,
        free: Players,
    ) -> Players {
        let saved = &cx.settings.saved_seats;
        // In a game that stores no identities, no owner will ever come.
        let is_known = |id| id == peer || self.attendee(id).is_some_and(Guest::has_place);
        let are_owners_expected = saved.iter().any(|(owner, _)| is_known(*owner));
        let owned: Players =
            saved.iter().filter(|_| are_owners_expected).flat_map(|it| it.1).collect();
        let own = cx.settings.saved_slots(peer);
        let mut slots: Vec<_> = free.iter().collect();
        slots.sort_by_key(|&it| {
            (!own.contains(it), owned.contains(it), self.bot_slots.contains(it))
        });
        slots.into_iter().take(count).collect()
    }

    /// In a lobby that continues a save, deals the slots afresh: first to their owners.
    pub(super) fn restore_saved_slots(&mut self, cx: &Context) {
        if cx.life.is_in_match() || cx.settings.saved_seats.is_empty() {
            return;
        }
        let movable = self.everybody().filter(|guest| !guest.account.is_placed);
        let mut movable: Vec<_> = movable.map(|guest| (guest.id, guest.players)).collect();
        movable.sort_by_key(|(id, players)| {
            (cx.settings.saved_slots(*id).is_empty(), players.first())
        });
        let mut free = self.free_slots(cx) | movable.iter().flat_map(|it| it.1).collect();
        for (id, players) in movable {
            let players = self.pick_slots(cx, id, players.len(), free);
            self.attendee_mut(id).into_iter().for_each(|guest| guest.players = players);
            free = free - players;
        }
    }

    pub(super) fn spectators(&self) -> usize {
        self.guests.values().filter(|guest| guest.is_spectator()).count()
    }

    pub(crate) fn set_slots(
        &mut self,
        cx: &mut Context,
        id: PeerId,
        slots: Players,
    ) -> Result<(), Error> {
        let guest =
            self.attendee(id).filter(|it| it.has_place()).ok_or(Error::NotHere(id.into()))?;
        if guest.players == slots {
            return Ok(());
        }
        let is_running = cx.life.is_in_match();
        if is_running && (!guest.is_spectator() || cx.is_seated(id) || cx.log.head().is_last()) {
            return Err(Error::NotNow(
                "outside a lobby, only a spectator of a running match can be given slots",
            ));
        }
        if slots.is_empty() && self.spectators() >= MAX_SPECTATORS {
            return Err(Error::NotNow("the match has no room for another spectator"));
        }
        let old_seat = self.old_seats(cx).iter().find(|seat| seat.peer == id);
        let reserved = old_seat.map_or(Players::NONE, |seat| seat.players - self.promised());
        let taken = slots - self.free_slots(cx) - guest.players - reserved;
        if !taken.is_empty() {
            return Err(Error::NotFree(taken));
        }
        self.lobby.reserved.retain(|seat| seat.peer != id);
        self.attendee_mut(id).into_iter().for_each(|guest| guest.reseat(cx, slots));
        Ok(())
    }
}

impl Guest {
    /// In a match it goes on as a late joiner, since a spectator's state may be old.
    fn reseat(&mut self, cx: &mut Context, slots: Players) {
        let was_spectator = std::mem::replace(&mut self.players, slots).is_empty();
        self.account.is_placed = true;
        if self.id == cx.me {
            return cx.config.players = slots.len();
        }
        cx.send(self.id, ToGuest::Reseated { players: slots.len() });
        self.admitted_players = self.admitted_players.map(|_| slots.len());
        (self.stage, self.admitted) = (Stage::Waiting, cx.head());
        self.is_introduced &= !was_spectator;
    }
}
