//! The host's role. All of its state is in [`Host`], which is built afresh for each new host and
//! each new match, and all that it keeps of one peer is in that peer's [`Guest`].

mod account;
mod admission;
mod bots;
mod captures;
mod guest;
mod lobby;
mod notices;
mod outcomes;
mod placement;
mod relay;
mod repair;
mod vetting;
mod welcome;

use std::collections::BTreeMap;

use self::account::Ticket;
use self::captures::Captures;
use self::guest::{Following, Guest, Stage};
use self::lobby::Lobby;
use self::relay::CommandRelay;
use crate::attendance::Attendance;
use crate::authority::HostOps;
use crate::context::{Context, Network, Peer};
use crate::election::Trouble;
use crate::game::world::World;
use crate::link::message::{HostAddress, Message, ToGuest, ToHost};
use crate::record::{ProfileList, Seat};
use crate::replication::Follower;
use crate::roster::{Bans, on_asked};
use crate::timeline::{Settled, Timeline};
use crate::{Error, PeerId, Players, Tick};

#[derive(Default)]
pub(crate) struct Host {
    /// The host's own slots and account.
    own: Guest,
    guests: BTreeMap<PeerId, Guest>,
    /// The slots that are to get a bot whenever no person is in them.
    bot_slots: Players,
    /// By slot.
    bot_profiles: ProfileList,
    lobby: Lobby,
    ops: HostOps,
    captures: Captures,
    relay: CommandRelay,
    /// The followers have been told that this host is cut off from the majority.
    is_stranded: bool,
}

impl Host {
    /// The host of a session's first lobby.
    pub(crate) fn first(cx: &Context) -> Self {
        let mut host = Self::with_own(cx, Guest { stage: Stage::In, ..Guest::new(cx.me) });
        host.own.players = host.pick_slots(cx, cx.me, cx.config.players, cx.settings.slots());
        host
    }

    /// A newly elected host takes over those who have seats. Anybody else applies again.
    pub(crate) fn elected(cx: &mut Context) -> Self {
        cx.peers.iter_mut().for_each(|peer| peer.link.uploads.cancel());
        let roster = cx.roster();
        let guest = |seat: &Seat| {
            let is_here = seat.peer == cx.me || cx.peers.get(seat.peer).is_some();
            let is_member = is_here && seat.vacated.is_none();
            let make = if is_member { Guest::inherited } else { Guest::remembered };
            (seat.peer, make(seat, roster))
        };
        let mut guests: BTreeMap<_, _> = roster.seats.iter().map(guest).collect();
        let own = guests.remove(&cx.me).unwrap_or_else(|| Guest::new(cx.me));
        let (bot_slots, bot_profiles) = (roster.bot_slots, roster.bot_profiles.clone());
        Self { guests, bot_slots, bot_profiles, ..Self::with_own(cx, own) }
    }

    fn with_own(cx: &Context, mut own: Guest) -> Self {
        own.account.ticket = Some(Ticket::accepted(&cx.config.ticket));
        Self { own, ..Self::default() }
    }

    /// Takes everybody who is still here into another match.
    pub(crate) fn for_rematch(self, cx: &Context) -> Self {
        // A seat that stayed empty for a whole match is not kept for another.
        let was_used = |seat: &&Seat| seat.vacated != Some(cx.settings.first_tick);
        let reserved =
            self.reserved_among(cx, &cx.roster().seats).filter(was_used).copied().collect();
        let guests = self.guests.into_iter().map(|(id, guest)| (id, guest.for_rematch())).collect();
        let Self { own, bot_slots, bot_profiles, .. } = self;
        Self {
            own,
            guests,
            bot_slots,
            bot_profiles,
            lobby: Lobby::for_rematch(reserved),
            ..Self::default()
        }
    }

    /// Sends the guests on to the host that the match has gone on under.
    pub(crate) fn step_down(self, cx: &mut Context, successor: Option<&HostAddress>) {
        for guest in self.guests.values() {
            if let Some(successor) = successor.filter(|_| guest.following.is_some()) {
                cx.send(guest.id, Message::HostIs(successor.clone()));
            }
            if guest.has_place() || guest.application.is_some() {
                on_asked(cx, guest.id);
            }
        }
        cx.peers.iter_mut().for_each(|peer| peer.link.uploads.cancel());
    }

    pub(crate) fn ops(&mut self) -> &mut HostOps {
        &mut self.ops
    }

    pub(crate) fn follower(&mut self, peer: PeerId) -> Option<&mut Follower> {
        Some(&mut self.guests.get_mut(&peer)?.following.as_mut()?.follower)
    }

    pub(crate) fn is_followed_by(&self, peer: PeerId) -> bool {
        self.guests.get(&peer).is_some_and(|guest| guest.following.is_some())
    }

    /// The oldest record that a follower lacks.
    pub(crate) fn oldest_needed(&self, cx: &Context) -> Option<Tick> {
        let lacks = |peer: &Peer| peer.report.head() + 1;
        cx.peers.iter().filter(|peer| self.is_followed_by(peer.id)).map(lacks).min()
    }

    /// The peer's connection has closed, or was replaced by a new one.
    pub(crate) fn on_connection_ended(&mut self, peer: PeerId) {
        self.guests.get_mut(&peer).into_iter().for_each(Guest::on_connection_ended);
        self.relay.forget(peer);
    }

    pub(crate) fn on_seat_gone(&mut self, peer: PeerId) {
        self.guests.get_mut(&peer).into_iter().for_each(|guest| guest.following = None);
    }

    pub(crate) fn on_message(&mut self, cx: &mut Context, from: PeerId, message: ToHost) {
        let Some(guest) = self.guests.get_mut(&from) else { return };
        match (message, &mut guest.following) {
            (ToHost::Wishes(wishes), _) => guest.on_wishes(cx, &wishes),
            (ToHost::Ticket(ticket), _) => guest.on_ticket(&ticket),
            (_, None) => {}
            (ToHost::Finished { round }, Some(it)) => it.has_finished |= round == cx.life.round(),
            (ToHost::Ready { round, tick }, _) if round == cx.life.round() => {
                guest.on_ready(cx, tick)
            }
            (ToHost::Ready { .. }, _) => {}
            (ToHost::Resync, _) => guest.on_resync(),
            (ToHost::AwaitOutcomes(id), _) => guest.await_outcomes(cx, id),
            // A repair would give the whole world away.
            (ToHost::Repair(_) | ToHost::Pages { .. } | ToHost::Signature { .. }, _)
                if cx.settings.has_views() =>
            {
                cx.stats.refused += 1
            }
            (ToHost::Repair(request), Some(following)) => following.repair.on_request(request),
            (ToHost::Pages { serial, names }, Some(following)) => {
                following.repair.on_pages(serial, &names)
            }
            (ToHost::Signature { serial, signature }, _) => {
                guest.on_signature(cx, serial, &signature)
            }
        }
    }

    pub(crate) fn tell_trouble(&mut self, cx: &mut Context, trouble: Option<Trouble>) {
        let is_stranded = trouble == Some(Trouble::NoMajority);
        if std::mem::replace(&mut self.is_stranded, is_stranded) != is_stranded {
            let followers = self.guests.values().filter(|guest| guest.following.is_some());
            followers.for_each(|guest| cx.send(guest.id, ToGuest::Stranded(is_stranded)));
        }
    }

    /// Moves every guest along on its way into the match or out of it.
    pub(crate) fn update(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        net: &dyn Network,
        timeline: &mut Timeline,
        attendance: &mut Attendance,
        bans: &Bans,
    ) {
        for guest in self.guests.values_mut().filter(|guest| guest.has_place()) {
            guest.watch(cx, net, &mut self.ops);
        }
        self.consider_applications(cx, attendance, bans);
        self.introduce_newcomers(cx, net);
        self.guests.retain(|&id, guest| {
            guest.has_place() || cx.peers.get(id).is_some() || cx.roster().remembers(id)
        });
        // The game hears of somebody before it hears what they want.
        self.publish(cx, attendance);
        let mut has_news = false;
        for guest in self.guests.values_mut().filter(|guest| guest.has_place()) {
            has_news |= guest.read_wishes(cx);
        }
        if !cx.life.is_in_match() {
            self.run_lobby(cx, world, timeline);
            has_news = true;
        }
        if has_news {
            self.publish(cx, attendance);
        }
        if cx.life.is_in_match() && timeline.is_loaded() {
            let has_started = self.ops.has_started();
            for guest in self.guests.values_mut() {
                match guest.stage {
                    Stage::Waiting => {
                        guest.welcome(cx, world, &timeline.settled, &mut self.captures, has_started)
                    }
                    Stage::Ready { last_transfer } => {
                        guest.offer_seat(cx, &mut self.ops, last_transfer)
                    }
                    _ => {}
                }
            }
            if !self.guests.values().any(|guest| guest.delays_start(cx)) {
                self.ops.start();
            }
        }
    }

    /// Answers the requests for repairs that their senders' budgets allow.
    pub(crate) fn serve_repairs(&mut self, cx: &mut Context, world: &dyn World, settled: &Settled) {
        for guest in self.guests.values_mut() {
            guest.serve_repair(cx, world, settled, &mut self.captures);
        }
    }

    pub(crate) fn deny(&mut self, cx: &mut Context, peer: PeerId, error: &Error) {
        self.guests.get_mut(&peer).into_iter().for_each(|guest| guest.deny(cx, error));
    }

    /// Names the final state to each follower, once.
    pub(crate) fn send_final(&mut self, cx: &mut Context, hash: u64) {
        for peer in cx.peers.iter_mut().filter(|peer| peer.link.uploads.has_announced()) {
            let following = self.guests.get_mut(&peer.id).and_then(|it| it.following.as_mut());
            if let Some(Following { was_sent_final: was_sent @ false, .. }) = following {
                *was_sent = true;
                peer.link.send(ToGuest::Final { round: cx.life.round(), hash });
            }
        }
    }

    /// Whether `peer` follows the match, and has yet to say that it holds the final state.
    pub(crate) fn owes_final_state(&self, peer: PeerId) -> bool {
        let following = self.guests.get(&peer).and_then(|guest| guest.following.as_ref());
        following.is_some_and(|following| !following.has_finished)
    }

    /// The host itself, and then its guests.
    fn everybody(&self) -> impl Iterator<Item = &Guest> {
        [&self.own].into_iter().chain(self.guests.values())
    }

    fn everybody_mut(&mut self) -> impl Iterator<Item = &mut Guest> {
        [&mut self.own].into_iter().chain(self.guests.values_mut())
    }

    fn attendee(&self, id: PeerId) -> Option<&Guest> {
        if id == self.own.id { Some(&self.own) } else { self.guests.get(&id) }
    }

    fn attendee_mut(&mut self, id: PeerId) -> Option<&mut Guest> {
        if id == self.own.id { Some(&mut self.own) } else { self.guests.get_mut(&id) }
    }
}
