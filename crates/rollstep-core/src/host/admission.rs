//! Letting peers in, and kicking them out.
//!
//! The start of a match, a late join, a rejoin and a rematch all go the same way: a state, the
//! records after it, and a seat once the joiner has caught up.

use super::guest::{Guest, Stage};
use super::lobby::own_slots;
use super::{Host, vetting};
use crate::context::{Context, Network};
use crate::game::world::World;
use crate::limits::tidy;
use crate::link::message::{Application, Greeting, Message, ToGuest};
use crate::record::Seat;
use crate::roster::{Bans, note_application};
use crate::{Error, LeaveReason, PeerId, Player, Players, Refusal};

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
        player: Player,
        reason: &str,
    ) -> Result<(), Error> {
        let guest = self.guests.values_mut().find(|guest| guest.players.contains(player));
        let guest = guest.ok_or(Error::NotNow("no other machine has that player"))?;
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
        net: &dyn Network,
        bans: &Bans,
    ) {
        let applicants = self.guests.values().filter(|guest| guest.application.is_some());
        for id in applicants.map(|guest| guest.id).collect::<Vec<_>>() {
            // Taken out, so that it does not compete with itself for a place.
            if let Some(mut guest) = self.guests.remove(&id) {
                self.consider(cx, net, bans, &mut guest);
                self.guests.insert(id, guest);
            }
        }
    }

    fn consider(&mut self, cx: &mut Context, net: &dyn Network, bans: &Bans, guest: &mut Guest) {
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
        let slots = self.slots_for(cx, bans, guest, &application);
        guest.lose_place();
        match slots {
            Ok(players) => self.admit(cx, net, bans, guest, &application, players),
            Err(Refusal::Full) if is_over => guest.dismiss(cx, Message::Refused(Refusal::Over)),
            Err(refusal) => guest.dismiss(cx, Message::Refused(refusal)),
        }
    }

    fn slots_for(
        &self,
        cx: &Context,
        bans: &Bans,
        guest: &Guest,
        application: &Application,
    ) -> Result<Players, Refusal> {
        let spectators = self.guests.values().filter(|it| it.is_spectator());
        if bans.contains(guest.id) {
            return Err(Refusal::Denied("this player was removed from the match".to_owned()));
        }
        if application.players == 0 && spectators.count() >= cx.settings.spectators {
            return Err(Refusal::Full);
        }
        let promised = self.promised() | own_slots(cx);
        let seats = if cx.life.is_in_match() { &cx.roster().seats } else { self.lobby.reserved() };
        let reserved: Players =
            self.reserved_among(cx, seats).flat_map(|seat| seat.players).collect();
        // Even after the grace period, the old slots are its first choice.
        let old_seat = seats.iter().find(|seat| seat.peer == guest.id);
        let had = old_seat.map(|seat| seat.players).filter(|&had| (had & promised).is_empty());
        let is_known = guest.admitted_players == Some(application.players);
        let had = had.unwrap_or(guest.players);
        vetting::choose_slots(cx, application, had, promised | reserved, is_known)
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

    fn admit(
        &mut self,
        cx: &mut Context,
        net: &dyn Network,
        bans: &Bans,
        guest: &mut Guest,
        application: &Application,
        players: Players,
    ) {
        tracing::debug!(peer = ?guest.id, ?players, "admitted");
        let settings = Box::new(cx.settings.clone());
        if let Some(peer) = cx.peers.get_mut(guest.id) {
            peer.pardon();
            peer.keep();
            peer.link.uploads.cancel();
            peer.link.send(ToGuest::Admitted { attempt: application.attempt, settings });
        }
        if cx.settings.is_mesh() {
            self.introduce(cx, net, guest.id, players);
            bans.share(cx, guest.id);
        }
        // Whoever was in a match that is over is shown how it ended. Anybody else waits for the next.
        let old_seat = cx.roster().seats.iter().find(|seat| seat.peer == guest.id);
        let was_in =
            old_seat.map_or(application.followed.is_some(), |seat| seat.players == players);
        guest.stage = if cx.life.is_decided() && !was_in {
            cx.send(guest.id, ToGuest::AwaitRematch);
            Stage::AwaitingRematch
        } else {
            Stage::Waiting
        };
        (guest.players, guest.following) = (players, None);
        (guest.last_input, guest.admitted) = (application.last_input, cx.head());
        guest.admitted_players = Some(players.len());
        self.lobby.on_admitted();
    }

    /// Players connect to each other. Spectators only learn where the players are.
    fn introduce(&self, cx: &mut Context, net: &dyn Network, newcomer: PeerId, players: Players) {
        for (&other, guest) in self.guests.iter().filter(|(_, guest)| guest.has_place()) {
            let mut tell = |to, peer, greeting| {
                let contact = net.contact(peer).unwrap_or_default().into();
                cx.send(to, ToGuest::Introduce { peer, contact, greeting });
            };
            match (players.is_empty(), guest.players.is_empty()) {
                (false, false) => {
                    tell(newcomer, other, Greeting::Dial);
                    tell(other, newcomer, Greeting::Expect);
                }
                (true, false) => tell(newcomer, other, Greeting::Remember),
                (false, true) => tell(other, newcomer, Greeting::Remember),
                (true, true) => {}
            }
        }
    }
}
