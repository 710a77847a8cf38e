//! The host's side of joining: the lobby, handing out the state, and giving and taking seats.
//!
//! The start of a match, a late join, a rejoin and a rematch all go the same way: a state, the
//! records after it, and a seat once the joiner has caught up.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::guest::{Guest, Stage, dismiss};
use super::{on_asked, vetting};
use crate::context::{Context, Follower, Network};
use crate::game::world::World;
use crate::limits::tidy;
use crate::link::message::{Application, Greeting, Message, ToGuest};
use crate::record::{RawRecord, Roster};
use crate::repair::Captures;
use crate::timeline::Timeline;
use crate::{Error, LeaveReason, Mode, PeerId, Players, Refusal, Tick};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);
const MOST_BANS: usize = 1024;

#[derive(Default)]
pub(crate) struct Admission {
    guests: BTreeMap<PeerId, Guest>,
    /// Applications wait here until their sender's old seat is vacated.
    applications: BTreeMap<PeerId, Application>,
    banned: VecDeque<PeerId>,
    /// When the lobby opened, and whether it should close without waiting for more.
    lobby_since: Option<Duration>,
    must_start: bool,
    announced: usize,
    is_hosting: bool,
}

impl Admission {
    pub(crate) fn on_hello(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        from: PeerId,
        version: u32,
        bytes: &[u8],
    ) {
        match vetting::read(cx, &world.identity(), version, bytes) {
            Ok(application) => {
                // Later on, one that knows of no stay may have been restarted after following anybody.
                let followed = application.followed.or((!cx.has_started).then(Default::default));
                cx.peers.get_mut(from).into_iter().for_each(|peer| peer.withdrawn = followed);
                self.applications.insert(from, application);
            }
            Err(refusal) => dismiss(cx, from, Message::Refused(refusal)),
        }
        if cx.is_in_match && cx.roster().active_seat(from).is_some() {
            cx.peers.get_mut(from).into_iter().for_each(|peer| peer.expel(LeaveReason::TimedOut));
        }
    }

    pub(crate) fn on_ready(&mut self, cx: &Context, from: PeerId, round: u8, loaded: Tick) {
        if let Some(guest) = self.guests.get_mut(&from)
            && matches!(guest.stage, Stage::Loading { tick, .. } if (round, loaded) == (cx.round, tick))
        {
            guest.stage =
                if guest.was_seated || guest.players.is_empty() { Stage::In } else { Stage::Ready };
        }
    }

    pub(crate) fn on_resync(&mut self, from: PeerId) {
        if let Some(guest) = self.guests.get_mut(&from).filter(|guest| guest.stage == Stage::In) {
            guest.stage = Stage::Waiting;
        }
    }

    /// How many players are in the lobby.
    pub(crate) fn present(&self, cx: &Context) -> usize {
        cx.config.players + self.promised().len()
    }

    /// The slots that a peer in the lobby will get.
    pub(crate) fn promised_to(&self, cx: &Context, id: PeerId) -> Option<Players> {
        self.guests.get(&id).filter(|_| !cx.is_in_match).map(|guest| guest.players)
    }

    pub(crate) fn start(&mut self) {
        self.must_start = true;
    }

    /// Takes everybody who is still here into another match.
    pub(crate) fn rematch(&mut self, cx: &mut Context) {
        self.guests.retain(|_, guest| guest.stage != Stage::Leaving);
        self.guests
            .values_mut()
            .for_each(|guest| (guest.stage, guest.was_seated) = (Stage::Waiting, false));
        (cx.is_in_match, self.must_start) = (false, true);
        cx.round = cx.round.wrapping_add(1);
        cx.log.bodies = Default::default();
    }

    pub(crate) fn kick(
        &mut self,
        cx: &mut Context,
        players: Players,
        reason: &str,
    ) -> Result<(), Error> {
        let guest = self.guests.iter().find(|(_, guest)| !(guest.players & players).is_empty());
        let (&id, _) = guest.ok_or(Error::NotNow("no other machine has that player"))?;
        if self.banned.len() == MOST_BANS {
            self.banned.pop_front();
        }
        self.banned.push_back(id);
        cx.peers.get_mut(id).into_iter().for_each(|peer| peer.expel(LeaveReason::Kicked));
        dismiss(cx, id, ToGuest::Kicked(tidy(reason)).into());
        Ok(())
    }

    pub(crate) fn update(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        net: &dyn Network,
        timeline: &mut Timeline,
        captures: &mut Captures,
    ) {
        if std::mem::replace(&mut self.is_hosting, cx.is_host()) != cx.is_host() {
            self.change_role(cx);
        }
        if !cx.is_host() {
            return;
        }
        self.guests
            .retain(|&id, guest| guest.follow_seat(cx, id) && guest.check_health(cx, net, id));
        for (id, application) in std::mem::take(&mut self.applications) {
            self.consider(cx, net, id, application);
        }
        if !cx.is_in_match {
            self.run_lobby(cx, world, timeline);
        }
        if cx.is_in_match && timeline.is_loaded() {
            for (&id, guest) in &mut self.guests {
                match guest.stage {
                    Stage::Waiting => guest.welcome(cx, world, timeline, captures, id),
                    Stage::Ready => guest.offer_seat(cx, id),
                    _ => {}
                }
            }
            let is_awaited = |(&id, guest): (&PeerId, &Guest)| {
                guest.was_seated
                    && !matches!(guest.stage, Stage::In | Stage::Leaving)
                    && !cx.is_gone(id)
                    && !cx.is_voted_out(id)
            };
            cx.has_started |= !self.guests.iter().any(is_awaited);
        }
    }

    fn promised(&self) -> Players {
        self.guests.values().flat_map(|guest| guest.players).collect()
    }

    /// A newly elected host takes over those who have seats. Anybody else applies again.
    fn change_role(&mut self, cx: &mut Context) {
        let (guests, applications) =
            (std::mem::take(&mut self.guests), std::mem::take(&mut self.applications));
        guests.into_keys().chain(applications.into_keys()).for_each(|id| on_asked(cx, id));
        let (roster, is_elected) = (cx.log.head().roster.clone(), cx.is_host() && cx.is_in_match);
        for peer in cx.peers.iter_mut() {
            let seat = roster.active_seat(peer.id).filter(|_| is_elected);
            peer.follower = seat.map(|_| Follower::new(Tick::new(0), 0));
            peer.withdrawn = None;
            peer.link.uploads.cancel();
            if let Some(seat) = seat {
                let guest = Guest {
                    stage: Stage::In,
                    players: seat.players,
                    last_input: Tick::new(0),
                    admitted: Tick::new(0),
                    was_seated: true,
                };
                self.guests.insert(peer.id, guest);
            }
        }
    }

    fn consider(
        &mut self,
        cx: &mut Context,
        net: &dyn Network,
        id: PeerId,
        application: Application,
    ) {
        let is_over = cx.is_in_match && cx.log.head().is_last();
        let has_seat = cx.is_in_match && cx.roster().active_seat(id).is_some();
        if !is_over
            && (has_seat || self.guests.get(&id).is_some_and(|guest| guest.stage == Stage::Seating))
        {
            if let Some(peer) = cx.peers.get_mut(id) {
                peer.expel(LeaveReason::TimedOut);
                self.applications.insert(id, application);
            }
            return;
        }
        self.guests.remove(&id);
        let Some(peer) = cx.peers.get(id) else { return };
        let spectators = self.guests.values().filter(|guest| guest.players.is_empty()).count();
        let verdict = if is_over {
            Err(Refusal::Over)
        } else if self.banned.contains(&id) {
            Err(Refusal::Denied("this player was removed from the match".to_owned()))
        } else if application.players == 0 && spectators >= cx.settings.spectators {
            Err(Refusal::Full)
        } else {
            let own = if cx.is_in_match { Players::NONE } else { own_slots(cx) };
            let is_known = peer.admitted_players == Some(application.players);
            vetting::choose_slots(cx, id, &application, self.promised() | own, is_known)
        };
        let players = match verdict {
            Ok(players) => players,
            Err(refusal) => return dismiss(cx, id, Message::Refused(refusal)),
        };
        tracing::debug!(peer = ?id, ?players, "admitted");
        let settings = Box::new(cx.settings.clone());
        if let Some(peer) = cx.peers.get_mut(id) {
            (peer.forget_at, peer.follower, peer.expelled) = (None, None, None);
            peer.admitted_players = Some(players.len());
            peer.link.uploads.cancel();
            peer.link.send(ToGuest::Admitted { attempt: application.attempt, settings });
        }
        if cx.settings.is_mesh() {
            self.introduce(cx, net, id, players);
        }
        let (last_input, admitted) = (application.last_input, cx.head());
        self.guests.insert(
            id,
            Guest { stage: Stage::Waiting, players, last_input, admitted, was_seated: false },
        );
        self.announced = usize::MAX;
    }

    /// Players connect to each other. Spectators only learn where the players are.
    fn introduce(&self, cx: &mut Context, net: &dyn Network, newcomer: PeerId, players: Players) {
        for (&other, guest) in &self.guests {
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

    fn run_lobby(&mut self, cx: &mut Context, world: &mut dyn World, timeline: &mut Timeline) {
        let (present, needed) = (self.present(cx), cx.settings.start_with);
        if std::mem::take(&mut self.must_start) || present >= needed {
            if let Err(error) = self.open(cx, world, timeline) {
                cx.fail(error);
            }
            return;
        }
        if std::mem::replace(&mut self.announced, present) != present {
            self.guests.keys().for_each(|&id| cx.send(id, ToGuest::Lobby { present }));
        }
        let waited = cx.now - *self.lobby_since.get_or_insert(cx.now);
        if waited >= cx.config.patience.unwrap_or(DEFAULT_PATIENCE) {
            cx.fail(Error::TooFewPlayers { present, needed, waited });
        }
    }

    /// Starts a match from the live world, with everybody in the lobby.
    fn open(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        timeline: &mut Timeline,
    ) -> Result<(), Error> {
        let settings = &cx.settings;
        let tick = settings.first_tick;
        let mut roster = Roster {
            tick_rate: settings.tick_rate,
            last_tick: settings.last_tick,
            idle_input: world.idle_input()?,
            ballot: cx.ballot.unwrap_or_default(),
            next_seat: cx.roster().next_seat.max(settings.first_seat),
            lockstep: cx.config.mode.unwrap_or(settings.mode) == Mode::Lockstep,
            ..Roster::default()
        };
        roster.join(cx.me, own_slots(cx), tick, tick + 1);
        for (&id, guest) in self.guests.iter_mut().filter(|(_, guest)| !guest.players.is_empty()) {
            guest.was_seated = roster.join(id, guest.players, tick, tick + 1);
        }
        self.guests.values_mut().for_each(|guest| guest.admitted = tick);
        let record = RawRecord::opening(tick, roster, settings.players);
        cx.enter(cx.round, record.clone());
        for peer in cx.peers.iter_mut() {
            (peer.follower, peer.withdrawn, peer.next_welcome) = (None, None, Duration::ZERO);
        }
        timeline.load(cx, world, record, None, 0);
        Ok(())
    }
}

/// The host's slots in the match that is about to start. For a rematch it keeps those that it had.
fn own_slots(cx: &Context) -> Players {
    let seat = cx.roster().active_seat(cx.me);
    seat.map_or(Players::first_slots(cx.config.players), |seat| seat.players)
}
