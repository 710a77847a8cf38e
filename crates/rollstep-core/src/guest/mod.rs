//! A participant's own side of joining: applying, loading, catching up, and getting back in.
//!
//! A host has this part too, because a mesh's host that is cut off comes back as a guest.

mod bases;
mod contacts;
mod deadline;
mod redirects;
mod repair;
mod wishes;

use std::time::Duration;

use self::contacts::Contacts;
pub(crate) use self::repair::RepairClient;
pub(crate) use self::wishes::WISH_INTERVAL;
use self::wishes::Wishlist;
use crate::context::{Context, Network};
use crate::election::Trouble;
use crate::game::world::World;
use crate::link::message::{Application, HostAddress, Message, PROTOCOL_VERSION, ToHost, Welcome};
use crate::link::{Cargo, Download};
use crate::timeline::Timeline;
use crate::{Disconnection, Error, Event, PeerId, Settings, Status, Tick};

/// How much the host may send ahead, so that a large state arrives at full speed.
const HOST_WINDOW: usize = 8 << 20;
/// A joiner waits this long for its connections to the other players, and then does without.
const MEETING: Duration = Duration::from_secs(2);

/// Somebody who is this far behind must gain ground in every such period.
const CATCH_UP_PERIOD: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    /// Has to apply, once it is connected to the host.
    #[default]
    Outside,
    Applied,
    /// Waits for a state, or to hear of a lobby.
    Admitted,
    Lobby,
    /// Admitted after the end of a match.
    AwaitingRematch,
    Loading,
    CatchingUp {
        tick: Tick,
        since: Duration,
    },
    In,
}

#[derive(Default)]
pub(crate) struct Membership {
    phase: Phase,
    attempt: u32,
    applied_at: Duration,
    began: Option<Duration>,
    was_admitted: bool,
    /// What came with the state that is on its way.
    arriving: Option<Welcome>,
    has_asked_for_state: bool,
    pub(crate) contacts: Contacts,
    pub(crate) wishes: Wishlist,
    /// The host says that it is cut off from the majority.
    is_host_stranded: bool,
    /// Another host, named by somebody whose word does not count in an election. What a member
    /// says is in `Peer::denounced`.
    rival: Option<HostAddress>,
    /// The mesh's host, as the connection layer was last told.
    relay: Option<PeerId>,
    /// Since when this participant is cut off, and the reason that the game was given.
    cut_off: Option<(Duration, Option<Disconnection>)>,
    /// When the backlog was last measured, and what it was.
    backlog: (Duration, u64),
    /// Since when the next tick has lacked a body that is not on its way.
    starved_since: Option<Duration>,
}

impl Membership {
    pub(crate) fn for_host() -> Self {
        Self { phase: Phase::In, was_admitted: true, ..Self::default() }
    }

    pub(crate) fn on_connected(&mut self, cx: &mut Context, peer: PeerId, is_dialled: bool) {
        if cx.life.ballot().is_none() && is_dialled {
            cx.life.begin_under(peer);
        } else if cx.host() == Some(peer) && (is_dialled || !cx.life.is_in_match()) {
            // A host that dials into its own match was restarted. That is a lost host, like any other.
            self.drop_out(cx, None);
        }
        if self.contacts.has(peer) || cx.host() == Some(peer) {
            cx.peers.get_mut(peer).into_iter().for_each(|peer| peer.keep());
        }
    }

    /// Whether the host's messages are about this participant's current stay.
    pub(crate) fn is_admitted(&self) -> bool {
        !matches!(self.phase, Phase::Outside | Phase::Applied)
    }

    pub(crate) fn was_admitted(&self) -> bool {
        self.was_admitted
    }

    pub(crate) fn on_admitted(
        &mut self,
        cx: &mut Context,
        attempt: u32,
        settings: Settings,
        players: usize,
    ) {
        if self.phase != Phase::Applied || attempt != self.attempt {
            return;
        }
        if settings.check().is_err() {
            return cx.fail(Error::Protocol("its settings are out of range"));
        }
        if let Err(error) = cx.config.check(Some(&settings)) {
            return cx.fail(error);
        }
        cx.settings = settings;
        (self.phase, self.was_admitted) = (Phase::Admitted, true);
        self.on_reseated(cx, players);
        self.contacts.forget_introductions();
        self.wishes.on_admitted();
    }

    /// It asks for as many players if it has to apply again.
    pub(crate) fn on_reseated(&mut self, cx: &mut Context, players: usize) {
        cx.config.players = players.min(cx.settings.players);
    }

    /// The host is in a lobby, so the match that this participant was in is over.
    pub(crate) fn on_lobby(&mut self, cx: &mut Context) {
        if cx.life.is_in_match() {
            self.drop_out(cx, None);
        }
        self.phase = Phase::Lobby;
    }

    pub(crate) fn on_settings(&mut self, cx: &mut Context, settings: Settings) {
        if cx.settings.check_change(&settings).is_err() {
            return cx.fail(Error::Protocol("its settings are out of range"));
        }
        let expected = cx.config.expected_settings.as_ref();
        if let Some(refusal) = expected.and_then(|expected| settings.first_difference(expected)) {
            return cx.fail(Error::Refused(refusal));
        }
        self.on_lobby(cx);
        cx.settings = settings;
        cx.events.push(Event::SettingsChanged {});
    }

    pub(crate) fn on_await_rematch(&mut self) {
        if self.phase == Phase::Admitted {
            self.phase = Phase::AwaitingRematch;
        }
    }

    pub(crate) fn on_stranded(&mut self, is_stranded: bool) {
        self.is_host_stranded = is_stranded;
    }

    pub(crate) fn on_new_epoch(&mut self) {
        (self.is_host_stranded, self.has_asked_for_state) = (false, false);
    }

    pub(crate) fn on_welcome(&mut self, cx: &mut Context, welcome: Welcome) {
        let Welcome { round, ref record, parcel, .. } = welcome;
        if !record.is_sound() || record.inputs.len() != cx.settings.players {
            return cx.fail(Error::Protocol("its record is malformed"));
        }
        if parcel.length > cx.config.max_state_bytes as u64 {
            return cx.fail(Error::StateTooLarge {
                size: parcel.length,
                limit: cx.config.max_state_bytes,
            });
        }
        cx.enter(round, record.clone());
        if let Some(host) = cx.host_peer_mut() {
            host.link.download = Some(Download::new(Cargo::State, parcel));
        }
        (self.phase, self.arriving) = (Phase::Loading, Some(welcome));
    }

    pub(crate) fn on_state(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        timeline: &mut Timeline,
        bytes: Vec<u8>,
    ) {
        let Some(Welcome { record, chain, outcomes, .. }) =
            self.arriving.take().filter(|_| self.phase == Phase::Loading)
        else {
            return;
        };
        let state = world.decode(&bytes);
        // The bytes go before the world grows, which keeps the peak at two copies.
        drop(bytes);
        match state {
            Ok(state) => {
                self.phase = Phase::CatchingUp { tick: record.tick, since: cx.now };
                self.backlog = (cx.now, u64::MAX);
                timeline.load(cx, world, record, Some(state), chain);
                timeline.inherit(outcomes);
            }
            Err(error) => cx.fail(error),
        }
    }

    pub(crate) fn update(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        net: &mut dyn Network,
        timeline: &Timeline,
        trouble: Option<Trouble>,
    ) {
        if self.phase == Phase::Outside {
            self.apply(cx, world);
        }
        if self.is_admitted() {
            self.wishes.send(cx);
        }
        match self.phase {
            Phase::Applied if !self.was_admitted => {
                cx.host().into_iter().for_each(|host| self.contacts.keep_calling(cx, net, host));
            }
            // A state from a host that is gone will never arrive.
            Phase::Loading if cx.host_peer().is_some_and(|host| host.link.download.is_none()) => {
                self.arriving = None;
                if !std::mem::replace(&mut self.has_asked_for_state, true) {
                    cx.tell_host(ToHost::Resync);
                }
            }
            Phase::CatchingUp { tick, since } => self.report_ready(cx, timeline, tick, since),
            _ => {}
        }
        if cx.life.is_in_match() && timeline.is_loaded() && !cx.is_host() {
            self.watch_backlog(cx, timeline);
            self.watch_bodies(cx, timeline);
        }
        if cx.settings.is_mesh() {
            // Those who went on without this member may all have left before they could say so.
            let has_waited = self.has_been_cut_off(cx, cx.settings.grace / 2);
            let is_stranded = has_waited && trouble == Some(Trouble::NoMajority);
            self.contacts.update(cx, net, is_stranded || self.lacks_host(cx));
        }
        self.watch_deadline(cx, trouble);
    }

    /// A mesh's host relays between guests that have no direct path.
    pub(crate) fn name_relay(&mut self, cx: &Context, net: &mut dyn Network) {
        let host = cx.host().filter(|_| cx.settings.is_mesh() && self.is_admitted());
        if let Some(host) = host.filter(|&host| self.relay != Some(host)) {
            self.relay = Some(host);
            net.set_relay(host);
        }
    }

    /// Where this participant stands, unless it is simply in the match. `lobby` is how one stands.
    pub(crate) fn status(
        &self,
        cx: &Context,
        timeline: &Timeline,
        lobby: impl FnOnce() -> Status,
    ) -> Option<Status> {
        let download = cx.host_peer().and_then(|host| host.link.download.as_ref());
        let (received, total) = download
            .map_or((0, 0), |download| (download.bytes.len() as u64, download.parcel.length));
        let is_running = !cx.roster().paused && !cx.log.head().is_last();
        let awaits_seat = cx.seat().is_none() && cx.config.players > 0 && is_running;
        Some(match self.phase {
            _ if matches!(self.cut_off, Some((_, Some(_)))) => Status::Reconnecting,
            Phase::Outside | Phase::Applied | Phase::Admitted | Phase::AwaitingRematch => {
                Status::Connecting
            }
            Phase::Lobby => lobby(),
            Phase::Loading => Status::Loading { received, total },
            Phase::In if !awaits_seat => return None,
            Phase::CatchingUp { .. } | Phase::In => {
                Status::CatchingUp { behind: cx.head().since(timeline.settled.tick()) }
            }
        })
    }

    fn has_been_cut_off(&self, cx: &Context, length: Duration) -> bool {
        self.cut_off.is_some_and(|(since, _)| cx.now > since + length)
    }

    /// Whether it has no seat, and its host is lost or leaves it waiting, and so may be no host at all.
    fn lacks_host(&self, cx: &Context) -> bool {
        let is_ignored =
            self.phase == Phase::Applied && cx.now > self.applied_at + cx.settings.timeout;
        cx.seat().is_none() && (cx.has_lost_host() || is_ignored)
    }

    fn apply(&mut self, cx: &mut Context, world: &dyn World) {
        if cx.host_peer().is_none() {
            return;
        }
        self.attempt += 1;
        let mut application = Vec::new();
        let form = Application {
            attempt: self.attempt,
            game: world.identity(),
            math: rollstep_determinism::math::fingerprint(),
            players: cx.config.players,
            ticket: cx.config.ticket.clone().into(),
            settings: cx.config.expected_settings.clone(),
            last_input: cx.input_frames.end() - 1,
            followed: cx.life.followed(),
            wishes: self.wishes.for_application(),
        };
        crate::wire::append(&form, &mut application);
        let Some(host) = cx.host_peer_mut() else { return };
        host.keep();
        host.link.stream.set_window(HOST_WINDOW);
        host.link
            .send(Message::Hello { version: PROTOCOL_VERSION, application: application.into() });
        (self.phase, self.applied_at) = (Phase::Applied, cx.now);
    }

    fn drop_out(&mut self, cx: &mut Context, host: Option<HostAddress>) {
        cx.life.drop_out(host);
        (self.phase, self.arriving, self.rival) = (Phase::Outside, None, None);
        // Having found the match again, it gets a whole grace period for getting in.
        self.cut_off = self.cut_off.map(|(_, reason)| (cx.now, reason));
        for peer in cx.peers.iter_mut() {
            peer.unseat();
            // What was held against it belongs to the match that this participant has fallen out of.
            if !peer.has_said_goodbye() && !peer.link.is_closed() && self.contacts.has(peer.id) {
                peer.pardon();
                peer.keep();
            }
        }
    }

    fn skip_ahead(&self, cx: &mut Context) {
        if self.phase == Phase::In {
            cx.tell_host(ToHost::Resync);
        }
    }

    fn report_ready(&mut self, cx: &mut Context, timeline: &Timeline, tick: Tick, since: Duration) {
        let has_met_all = self.contacts.has_met_all(cx) || cx.now > since + MEETING;
        if has_met_all && backlog(cx, timeline) <= u64::from(cx.settings.max_delay()) {
            cx.tell_host(ToHost::Ready { round: cx.life.round(), tick });
            self.phase = Phase::In;
        }
    }

    /// A body is ignored if it comes before the news that its sender is the host. A state makes up for it.
    fn watch_bodies(&mut self, cx: &mut Context, timeline: &Timeline) {
        let is_starved = timeline.settled.lacks_body()
            && cx.host_peer().is_some_and(|host| host.link.download.is_none());
        self.starved_since = is_starved.then(|| self.starved_since.unwrap_or(cx.now));
        if self.starved_since.take_if(|since| cx.now > *since + cx.settings.timeout).is_some() {
            self.skip_ahead(cx);
        }
    }

    /// A player who can't catch up skips ahead with a fresh state. Anybody else is told.
    fn watch_backlog(&mut self, cx: &mut Context, timeline: &Timeline) {
        let (measured_at, before) = self.backlog;
        if cx.now < measured_at + CATCH_UP_PERIOD {
            return;
        }
        let behind = backlog(cx, timeline);
        let is_healthy =
            cx.host_peer().is_some_and(|host| host.silence() < cx.doubt()) && !cx.life.is_frozen();
        let is_far = behind > 2 * u64::from(cx.settings.max_delay()) && is_healthy;
        let is_receiving = cx.host_peer().is_some_and(|host| host.link.download.is_some());
        self.backlog = (cx.now, if is_far && !is_receiving { behind } else { u64::MAX });
        if is_far && behind >= before {
            if cx.seat().is_some() { self.skip_ahead(cx) } else { cx.fail(Error::TooSlow) }
        }
    }
}

/// How many ticks the host has confirmed that have not run here.
fn backlog(cx: &Context, timeline: &Timeline) -> u64 {
    cx.host_peer()
        .map_or(0, |host| host.report.head().max(cx.head()).since(timeline.settled.tick()))
}
