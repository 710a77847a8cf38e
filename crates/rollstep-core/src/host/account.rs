//! Who somebody is: their ticket and profiles, and what they have asked for.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::Host;
use super::guest::{Guest, Stage};
use crate::context::Context;
use crate::guest::WISH_INTERVAL;
use crate::limits::MAX_TICKET_BYTES;
use crate::link::message::Wishes;
use crate::rate_limit::RateLimit;
use crate::record::ProfileList;
use crate::{Applicant, Event, PeerId, Players, Who};

pub(super) struct Ticket {
    bytes: Vec<u8>,
    /// What this host's hook says to it.
    is_accepted: OnceLock<bool>,
}

impl Ticket {
    pub(super) fn accepted(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), is_accepted: true.into() }
    }

    /// One from somebody whom an earlier host let in. It may not be the one that they showed there.
    pub(super) fn unchecked(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), is_accepted: OnceLock::new() }
    }
}

/// It outlasts a connection and a match, for as long as its owner may come back.
#[derive(Default)]
pub(super) struct Account {
    pub(super) ticket: Option<Ticket>,
    /// These two are in the order of its players.
    pub(super) profiles: ProfileList,
    proposals: ProfileList,
    pub(super) is_ready: bool,
    /// It has asked for slots or a profile, and the game has had no chance to answer.
    pub(super) is_asking: bool,
    /// The game has chosen its slots, or it has played in them, so no save may move it.
    pub(super) is_placed: bool,
    /// The hook has chosen its slots, so only the hook may choose others.
    pub(super) is_hooks_choice: bool,
    /// The slots that it had when it dropped out without a seat, and until when it may come back.
    pub(super) lapsed: Option<(Players, Duration)>,
    unread: Wishes,
    reading: RateLimit,
}

impl Account {
    pub(super) fn with_profiles(profiles: ProfileList) -> Self {
        Self { profiles, is_placed: true, ..Self::default() }
    }
}

impl Guest {
    pub(super) fn on_ticket(&mut self, ticket: &[u8]) {
        if self.account.ticket.is_none() && self.has_place() && ticket.len() <= MAX_TICKET_BYTES {
            // What it was told before it knew of this host, it has ignored.
            (self.account.ticket, self.is_informed) = (Some(Ticket::unchecked(ticket)), false);
        }
    }

    pub(super) fn on_wishes(&mut self, cx: &mut Context, wishes: &Wishes) {
        let slots = wishes.slots.unwrap_or_default();
        if self.has_place()
            && wishes.profiles.is_sound()
            && (slots - cx.settings.slots()).is_empty()
        {
            self.account.unread.add(wishes);
        } else {
            cx.stats.refused += 1;
        }
    }

    /// Readiness needs no decision, and the rest is for the game. Returns whether there were any.
    pub(super) fn read_wishes(&mut self, cx: &mut Context) -> bool {
        let account = &mut self.account;
        if account.unread == Wishes::default() || !account.reading.allows(cx.now, 4 * WISH_INTERVAL)
        {
            return false;
        }
        if self.id != cx.me {
            account.reading.charge(cx.now, WISH_INTERVAL);
        }
        let Wishes { is_ready, ready_for, slots, profiles } = std::mem::take(&mut account.unread);
        let is_current = ready_for.is_none_or(|it| it == rollstep_determinism::hash(&cx.settings));
        if is_current && (!cx.life.is_in_match() || cx.life.is_decided()) {
            account.is_ready = is_ready.unwrap_or(account.is_ready);
        }
        if let Some(slots) = slots.filter(|&slots| slots != self.players) {
            account.is_asking = true;
            cx.events.push(Event::SlotsRequested { peer: self.id, slots });
        }
        for (place, profile) in
            profiles.iter().filter(|(place, _)| *place < self.players.len().max(1))
        {
            account.proposals.set(place, Some(profile.clone()));
            account.is_asking = true;
            // An id stays with its machine when slots change.
            let player = self.players.iter().nth(place).filter(|_| place > 0);
            cx.events
                .push(Event::ProfileProposed { who: player.map_or(self.id.into(), Who::Player) });
        }
        true
    }
}

impl Host {
    pub(crate) fn ticket(&self, cx: &Context, peer: PeerId) -> Option<&[u8]> {
        let guest = self.attendee(peer)?;
        let ticket = guest.account.ticket.as_ref()?;
        // Only when the game asks, since a hook may count on being called once for each admission.
        let check = || {
            let applicant = Applicant::new(peer, &ticket.bytes, guest.players.len(), guest.players);
            applicant.vet(&cx.config).is_ok()
        };
        ticket.is_accepted.get_or_init(check).then_some(&ticket.bytes)
    }

    pub(crate) fn proposal(&self, (peer, place): (PeerId, usize)) -> Option<&Arc<[u8]>> {
        self.attendee(peer)?.account.proposals.get(place)
    }

    pub(crate) fn on_own_wishes(&mut self, cx: &mut Context, wishes: &Wishes) {
        self.own.on_wishes(cx, wishes);
        self.own.read_wishes(cx);
    }

    /// Returns false if that machine has no place here.
    pub(crate) fn set_profile(
        &mut self,
        cx: &Context,
        (peer, place): (PeerId, usize),
        profile: &Arc<[u8]>,
    ) -> bool {
        let Some(guest) = self.attendee_mut(peer).filter(|it| it.has_place()) else { return false };
        let is_new = guest.account.profiles.get(place) != Some(profile);
        guest.account.profiles.set(place, Some(profile.clone()));
        // Anybody else's goes into the records with their seat.
        let is_seated = cx.is_seated(peer) || guest.stage == Stage::Seating;
        if let Some(player) = guest.players.iter().nth(place).filter(|_| is_new && is_seated) {
            self.ops.set_profile(player, false, Some(profile.clone()));
        }
        true
    }
}
