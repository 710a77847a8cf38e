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
use crate::roster::{Bans, note_restart};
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
                note_restart(cx, from, &application);
                // Before the start, there is no election that it could have followed and forgotten.
                let first = (!self.ops.has_started()).then(Default::default);
                if let Some((peer, followed)) =
                    cx.peers.get_mut(from).zip(application.followed.or(first))
                {
                    peer.withdraw(followed);
                }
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
        if !is_over && (cx.is_seated(guest.id) || guest.stage == Stage::Seating) {
            if let Some(peer) = cx.peers.get_mut(guest.id) {
                peer.expel(LeaveReason::TimedOut);
                guest.application = Some(application);
            }
            return;
        }
        guest.lose_place();
        if cx.peers.get(guest.id).is_none() {
            return;
        }
        let slots = if is_over {
            Err(Refusal::Over)
        } else {
            self.slots_for(cx, bans, guest, &application)
        };
        match slots {
            Ok(players) => self.admit(cx, net, guest, &application, players),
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
        let spectators = self.guests.values().filter(|it| it.has_place() && it.players.is_empty());
        if bans.contains(guest.id) {
            return Err(Refusal::Denied("this player was removed from the match".to_owned()));
        }
        if application.players == 0 && spectators.count() >= cx.settings.spectators {
            return Err(Refusal::Full);
        }
        let own = if cx.life.is_in_match() { Players::NONE } else { own_slots(cx) };
        let is_known = guest.admitted_players == Some(application.players);
        vetting::choose_slots(cx, guest.id, application, self.promised() | own, is_known)
    }

    fn admit(
        &mut self,
        cx: &mut Context,
        net: &dyn Network,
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
        }
        (guest.stage, guest.players, guest.following) = (Stage::Waiting, players, None);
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
