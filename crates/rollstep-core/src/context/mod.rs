//! The facts about a match that every part of the engine works on.

mod network;
mod peer;
mod peers;
mod report;

use std::time::Duration;

pub use self::network::Network;
pub(crate) use self::peer::{Peer, Resignation};
pub(crate) use self::peers::Peers;
pub(crate) use self::report::{PeerClock, Report};
use crate::event::Events;
use crate::lifecycle::Lifecycle;
use crate::link::message::{HostAddress, Message};
use crate::record::{Feed, Log, RawRecord, Roster, Seat};
use crate::{Config, Error, LeaveReason, PeerId, Settings, Stats, Tick};

/// Every part may read all of it. A field is written by the owner that it names, or else only
/// through the methods of its own type.
pub(crate) struct Context {
    pub(crate) me: PeerId,
    /// The game's choices. Written by `engine/`, but for the number of players, which the host decides.
    pub(crate) config: Config,
    /// A joiner has the defaults here until it is admitted. Written by `guest/`, and in a lobby by `host/`.
    pub(crate) settings: Settings,
    /// Written by `engine/`, like `elapsed`.
    pub(crate) now: Duration,
    /// Since the last update.
    pub(crate) elapsed: Duration,
    pub(crate) life: Lifecycle,
    /// A peer of the mesh told us other input than it told the host. Written by `guest/repair.rs`.
    pub(crate) trusts_host_only: bool,
    pub(crate) log: Log,
    /// This participant's own. Written by `authority/controls.rs`.
    pub(crate) input_frames: Feed,
    pub(crate) peers: Peers,
    /// For the game: parts add to it, and none reads it.
    pub(crate) events: Events,
    /// Likewise.
    pub(crate) stats: Stats,
}

impl Context {
    pub(crate) fn new(me: PeerId, config: Config, settings: Settings) -> Self {
        Self {
            me,
            config,
            settings,
            now: Duration::ZERO,
            elapsed: Duration::ZERO,
            life: Lifecycle::default(),
            trusts_host_only: false,
            log: Log::default(),
            input_frames: Feed::default(),
            peers: Peers::default(),
            events: Events::default(),
            stats: Stats::default(),
        }
    }

    pub(crate) fn host(&self) -> Option<PeerId> {
        self.life.host()
    }

    pub(crate) fn is_host(&self) -> bool {
        self.host() == Some(self.me)
    }

    /// Whether this participant has a view in place of the whole world.
    pub(crate) fn is_viewer(&self) -> bool {
        self.settings.has_views() && !self.is_host()
    }

    pub(crate) fn makes_views(&self) -> bool {
        self.settings.has_views() && self.is_host()
    }

    pub(crate) fn host_peer(&self) -> Option<&Peer> {
        self.peers.get(self.host()?)
    }

    pub(crate) fn host_peer_mut(&mut self) -> Option<&mut Peer> {
        self.peers.get_mut(self.life.host()?)
    }

    /// Whether the host is somebody else, and can't be counted on any more.
    pub(crate) fn has_lost_host(&self) -> bool {
        self.host().is_some_and(|host| self.is_gone(host))
    }

    /// Why `peer` can't stay in the match, if it can't.
    pub(crate) fn gone(&self, peer: PeerId) -> Option<LeaveReason> {
        match self.peers.get(peer) {
            Some(peer) => peer.gone(self.settings.timeout),
            None => (peer != self.me).then_some(LeaveReason::TimedOut),
        }
    }

    pub(crate) fn is_gone(&self, peer: PeerId) -> bool {
        self.gone(peer).is_some()
    }

    /// Whether this participant confirms ticks from its peers' input frames.
    pub(crate) fn assembles_records(&self) -> bool {
        self.settings.is_mesh() && !self.trusts_host_only && self.seat().is_some()
    }

    pub(crate) fn host_address(&self, net: &dyn Network) -> HostAddress {
        let ballot = self.life.ballot().unwrap_or_default();
        HostAddress { ballot, contact: net.contact(ballot.proposer).unwrap_or_default().into() }
    }

    /// The last confirmed tick.
    pub(crate) fn head(&self) -> Tick {
        self.log.head().tick
    }

    /// The last tick that no election can take back, because every member has confirmed it.
    pub(crate) fn stable_tick(&self) -> Tick {
        // A mesh's host sends its spectators no others.
        let is_spectator = self.config.players == 0 && self.seat().is_none();
        if !self.settings.is_mesh() || self.life.is_decided() || is_spectator {
            return self.head();
        }
        let stated = |seat: &Seat| self.peers.get(seat.peer)?.report.stated_head();
        let others = self.roster().active().filter(|seat| seat.peer != self.me);
        let slowest =
            others.map(|seat| stated(seat).unwrap_or_default()).fold(self.head(), Tick::min);
        // Nobody makes an input frame further ahead of its own records than this.
        let lead = self.settings.max_lead();
        let confirmed = slowest.max(self.head() - lead);
        // Until all have confirmed the last election's tick, those whom it removed may win another.
        let amended = self.life.amended();
        if confirmed < amended { confirmed.min(amended - 1 - lead) } else { confirmed }
    }

    pub(crate) fn roster(&self) -> &Roster {
        &self.log.head().roster
    }

    pub(crate) fn seat(&self) -> Option<&Seat> {
        self.roster().active_seat(self.me).filter(|_| self.life.is_in_match())
    }

    /// Whether `peer` has a seat in the match that this participant is in.
    pub(crate) fn is_seated(&self, peer: PeerId) -> bool {
        self.life.is_in_match() && self.roster().active_seat(peer).is_some()
    }

    pub(crate) fn input_frames_of(&self, peer: PeerId) -> Option<&Feed> {
        if peer == self.me {
            return Some(&self.input_frames);
        }
        self.peers.get(peer)?.input_frames.as_ref().map(|input_frames| &input_frames.feed)
    }

    /// Whether an election has taken `peer` out, although no record says so yet.
    pub(crate) fn is_voted_out(&self, peer: PeerId) -> bool {
        self.life.amendment().is_some_and(|it| it.leaving.iter().any(|(out, _)| *out == peer))
    }

    /// After this much silence a peer is in doubt.
    pub(crate) fn doubt(&self) -> Duration {
        (self.settings.timeout / 2).min(Duration::from_secs(1))
    }

    /// How many records everybody keeps, for peers that are behind and for elections.
    pub(crate) fn history(&self) -> u64 {
        let settings = &self.settings;
        settings.ticks(Duration::from_secs(4))
            + 2 * settings.max_lead()
            + u64::from(settings.keep_states)
    }

    pub(crate) fn send(&mut self, to: PeerId, message: impl Into<Message>) {
        if let Some(peer) = self.peers.get_mut(to) {
            peer.link.send(message);
        }
    }

    pub(crate) fn tell_host(&mut self, message: impl Into<Message>) {
        if let Some(host) = self.host() {
            self.send(host, message);
        }
    }

    /// Takes part in the match from the state after `record`.
    pub(crate) fn enter(&mut self, round: u8, record: RawRecord) {
        if round != self.life.round() {
            self.log.bodies = Default::default();
        }
        if self.life.enter(round) {
            for peer in self.peers.iter_mut() {
                peer.restart(record.tick);
                peer.unseat();
            }
        }
        self.log.restart(record, self.history());
    }

    /// Goes back to the lobby, as the host.
    pub(crate) fn reopen(&mut self) {
        self.log.bodies = Default::default();
        self.life.reopen();
    }

    pub(crate) fn fail(&mut self, error: Error) {
        self.life.fail(error);
    }
}
