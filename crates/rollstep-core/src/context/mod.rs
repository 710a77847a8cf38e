//! The facts about a match that every part of the engine works on.

mod network;
mod peer;

use std::collections::VecDeque;
use std::time::Duration;

pub use self::network::Network;
pub(crate) use self::peer::{Follower, InputFrames, Peer, Peers};
use crate::event::Events;
use crate::link::message::{HostAddress, Message};
use crate::record::{Feed, Log, RawRecord, Roster, Seat};
use crate::wire::{Ballot, Op};
use crate::{Config, Error, LeaveReason, PeerId, Settings, Stats, Tick};

/// What an election adds to the record of the first tick after it.
pub(crate) struct Amendment {
    pub(crate) tick: Tick,
    pub(crate) ballot: Ballot,
    pub(crate) leaving: Vec<(PeerId, LeaveReason)>,
}

pub(crate) struct Context {
    pub(crate) me: PeerId,
    pub(crate) config: Config,
    /// A joiner has the defaults here until it is admitted.
    pub(crate) settings: Settings,
    pub(crate) now: Duration,
    /// Since the last update.
    pub(crate) elapsed: Duration,

    /// The host is its proposer. A joiner has none until it is connected.
    pub(crate) ballot: Option<Ballot>,
    /// The ballot under which this participant was last in the match.
    pub(crate) followed: Option<Ballot>,
    /// Counts the hosts and the states that this participant has started from. Whatever it had
    /// asked of the host is void when this changes.
    pub(crate) epoch: u32,
    /// Counts rematches.
    pub(crate) round: u8,
    /// Whether `log` is part of the match. It is not in the lobby, or after being dropped.
    pub(crate) is_in_match: bool,
    /// No tick may be confirmed, because an election is open.
    pub(crate) is_frozen: bool,
    /// Every player has loaded the first state.
    pub(crate) has_started: bool,
    /// The host has named the final state, so nothing can be taken back.
    pub(crate) is_decided: bool,
    /// A peer of the mesh told us other input than it told the host.
    pub(crate) trusts_host_only: bool,

    pub(crate) log: Log,
    /// This participant's own input frames.
    pub(crate) input_frames: Feed,
    /// What the host puts into its next input frame.
    pub(crate) host_ops: VecDeque<Op<'static>>,
    pub(crate) amendment: Option<Amendment>,
    pub(crate) peers: Peers,

    pub(crate) events: Events,
    pub(crate) stats: Stats,
    pub(crate) failure: Option<Error>,
}

impl Context {
    pub(crate) fn new(me: PeerId, config: Config, settings: Settings) -> Self {
        Self {
            me,
            config,
            settings,
            now: Duration::ZERO,
            elapsed: Duration::ZERO,
            ballot: None,
            followed: None,
            epoch: 0,
            round: 0,
            is_in_match: false,
            is_frozen: false,
            has_started: false,
            is_decided: false,
            trusts_host_only: false,
            log: Log::default(),
            input_frames: Feed::default(),
            host_ops: VecDeque::new(),
            amendment: None,
            peers: Peers::default(),
            events: Events::default(),
            stats: Stats::default(),
            failure: None,
        }
    }

    pub(crate) fn host(&self) -> Option<PeerId> {
        self.ballot.map(|ballot| ballot.proposer)
    }

    pub(crate) fn is_host(&self) -> bool {
        self.host() == Some(self.me)
    }

    pub(crate) fn host_peer(&self) -> Option<&Peer> {
        self.peers.get(self.host()?)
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
        let ballot = self.ballot.unwrap_or_default();
        HostAddress { ballot, contact: net.contact(ballot.proposer).unwrap_or_default().into() }
    }

    /// The last confirmed tick.
    pub(crate) fn head(&self) -> Tick {
        self.log.head().tick
    }

    pub(crate) fn roster(&self) -> &Roster {
        &self.log.head().roster
    }

    pub(crate) fn seat(&self) -> Option<&Seat> {
        self.roster().active_seat(self.me).filter(|_| self.is_in_match)
    }

    pub(crate) fn input_frames_of(&self, peer: PeerId) -> Option<&Feed> {
        if peer == self.me {
            return Some(&self.input_frames);
        }
        self.peers.get(peer)?.input_frames.as_ref().map(|input_frames| &input_frames.feed)
    }

    /// Whether an election has taken `peer` out, although no record says so yet.
    pub(crate) fn is_voted_out(&self, peer: PeerId) -> bool {
        self.amendment.iter().flat_map(|amendment| &amendment.leaving).any(|(out, _)| *out == peer)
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
        let is_fresh = round != self.round || !self.is_in_match;
        if round != self.round {
            self.log.bodies = Default::default();
        }
        if is_fresh {
            (self.is_frozen, self.is_decided, self.has_started) = (false, false, false);
            self.amendment = None;
            self.host_ops.clear();
            for peer in self.peers.iter_mut() {
                peer.restart(record.tick);
                (peer.input_frames, peer.denounced) = (None, None);
            }
        }
        (self.round, self.is_in_match) = (round, true);
        self.epoch += 1;
        self.log.restart(record, self.history());
    }

    /// Ends the session. The first cause is the one that is reported.
    pub(crate) fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }
}
