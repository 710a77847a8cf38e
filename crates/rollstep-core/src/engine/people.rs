//! The engine's calls for accounts, the lobby, bots, profiles and messages.

use super::Engine;
use crate::game::codec::{encode_message, encode_profile};
use crate::link::message::Wishes;
use crate::{
    Error, Game, Message, Messages, Participant, PeerId, Players, Profiles, Settings, Status, Who,
};

impl<G: Game> Engine<G> {
    /// Everybody whom the host has admitted.
    pub fn participants(&self) -> impl Iterator<Item = Participant> {
        self.core.attendance.participants(&self.core.cx)
    }

    /// The machine that `who` names.
    pub fn peer_of(&self, who: Who) -> Option<PeerId> {
        self.find(who).ok().map(|(peer, _)| peer)
    }

    /// The ticket that let a machine in, on the host.
    pub fn ticket(&self, who: Who) -> Option<&[u8]> {
        self.core.host.as_ref()?.ticket(&self.core.cx, self.peer_of(who)?)
    }

    /// The slots that no person has, or is owed.
    pub fn free_slots(&self) -> Players {
        self.core.attendance.room().free_slots
    }

    /// The slots that bots play, or in a lobby will.
    pub fn bots(&self) -> Players {
        let planned = self.core.attendance.room().lobby.as_ref().filter(|_| self.is_in_lobby());
        planned.map_or(self.core.timeline.settled.record.roster.bots, |lobby| lobby.bots)
    }

    /// The bots whose input comes from this machine.
    pub fn local_bots(&self) -> Players {
        self.core.controls.bots()
    }

    /// Names the slots that get a bot whenever no person is in them.
    pub fn set_bots(&mut self, slots: Players) -> Result<(), Error> {
        self.as_host(|host, core| host.set_bots(&core.cx, slots))
    }

    /// Says whether this machine is ready for the next match.
    pub fn set_ready(&mut self, is_ready: bool) -> Result<(), Error> {
        let is_over = self.core.ending.is_finished();
        if !is_over
            && !matches!(self.status(), Status::Connecting | Status::Lobby { .. } | Status::Ended)
        {
            return Err(Error::NotNow("readiness counts only before a match, or after its end"));
        }
        let ready_for = self.settings().map(rollstep_determinism::hash);
        self.wish(&Wishes { is_ready: Some(is_ready), ready_for, ..Wishes::default() })
    }

    /// Asks the host for other slots.
    pub fn request_slots(&mut self, slots: Players) -> Result<(), Error> {
        let unknown = self.settings().map_or(Players::NONE, |settings| slots - settings.slots());
        if !unknown.is_empty() {
            return Err(Error::NotFree(unknown));
        }
        self.wish(&Wishes { slots: Some(slots), ..Wishes::default() })
    }

    /// Gives a machine other slots.
    pub fn set_slots(&mut self, who: Who, slots: Players) -> Result<(), Error> {
        let found = self.find(who);
        self.as_host(|host, core| host.set_slots(&mut core.cx, found?.0, slots))
    }

    /// Changes the settings in a lobby.
    pub fn set_settings(&mut self, settings: Settings) -> Result<(), Error> {
        self.as_host(|host, core| match core.cx.life.is_in_match() {
            true => Err(Error::NotNow("settings can change only in a lobby")),
            false => host.set_settings(&mut core.cx, settings),
        })
    }

    fn find(&self, who: Who) -> Result<(PeerId, usize), Error> {
        self.core.attendance.find(&self.core.cx, who).ok_or(Error::NotHere(who))
    }

    /// What would wait for a host for ever is refused.
    fn check_has_host(&self) -> Result<(), Error> {
        self.check_is_open()?;
        match self.core.ending.is_hostless(&self.core.cx) {
            true => Err(Error::NotNow("the match is over, and its host has gone")),
            false => Ok(()),
        }
    }

    fn wish(&mut self, wishes: &Wishes) -> Result<(), Error> {
        self.check_has_host()?;
        let core = &mut *self.core;
        match &mut core.host {
            Some(host) => host.on_own_wishes(&mut core.cx, wishes),
            None => core.membership.wishes.add(wishes),
        }
        core.publish();
        core.chores_due = true;
        Ok(())
    }
}

impl<G: Profiles> Engine<G> {
    /// What the host has attached to a player or a spectator.
    pub fn profile(&self, who: Who) -> Option<G::Profile> {
        let core = &*self.core;
        let settled = core.timeline.is_loaded().then_some(&*core.timeline.settled.record.roster);
        rollstep_determinism::decode(core.attendance.profile(&core.cx, settled, who)?).ok()
    }

    /// Attaches a profile to a player, a spectator or a bot.
    pub fn set_profile(&mut self, who: Who, profile: &G::Profile) -> Result<(), Error> {
        let (profile, found) = (encode_profile(profile)?, self.find(who));
        self.as_host(|host, core| {
            let is_set = found.is_ok_and(|found| host.set_profile(&core.cx, found, &profile))
                || matches!(who, Who::Player(bot) if host.set_bot_profile(&core.cx, bot, profile));
            if is_set { Ok(()) } else { Err(Error::NotHere(who)) }
        })
    }

    /// Proposes a profile for somebody at this machine.
    pub fn propose_profile(&mut self, who: Who, profile: &G::Profile) -> Result<(), Error> {
        let place = match (self.find(who), who) {
            (Ok((peer, place)), _) if peer == self.core.cx.me => place,
            (_, Who::Player(player)) => return Err(Error::NotLocal(player)),
            _ => {
                return Err(Error::NotNow(
                    "a profile can be proposed only for somebody at this machine",
                ));
            }
        };
        let mut wishes = Wishes::default();
        wishes.profiles.set(place, Some(encode_profile(profile)?));
        self.wish(&wishes)
    }

    /// The profile that somebody last proposed, on the host.
    pub fn proposal(&self, who: Who) -> Option<G::Profile> {
        rollstep_determinism::decode(self.core.host.as_ref()?.proposal(self.find(who).ok()?)?).ok()
    }
}

impl<G: Messages> Engine<G> {
    /// Sends a message to one machine.
    pub fn send_message(&mut self, to: Who, message: &G::Message) -> Result<(), Error> {
        self.post(Some(to), message)
    }

    /// Sends a message to all other participants.
    pub fn broadcast(&mut self, message: &G::Message) -> Result<(), Error> {
        self.post(None, message)
    }

    /// The oldest unread message.
    pub fn next_message(&mut self) -> Option<Message<G::Message>> {
        self.core.messenger.next(&mut self.core.cx)
    }

    fn post(&mut self, to: Option<Who>, message: &G::Message) -> Result<(), Error> {
        self.check_has_host()?;
        if self.settings().is_some_and(|settings| settings.message_budget == 0) {
            return Err(Error::NotNow("the match has no messages: set `Settings::message_budget`"));
        }
        let (core, body) = (&mut *self.core, encode_message(message)?);
        core.messenger.send(&mut core.cx, &core.attendance, to, body, G::is_reliable(message))
    }
}
