//! Where this participant stands, and under which host. `docs/architecture.md` draws it.

use std::collections::VecDeque;

use crate::link::message::HostAddress;
use crate::wire::Ballot;
use crate::{Error, LeaveReason, PeerId, Tick};

#[derive(Default)]
enum Stage {
    /// The log is not part of a match: in the lobby, on the way in, or after being dropped.
    #[default]
    Outside,
    Playing,
    /// Has promised a ballot, and confirms nothing until a commit. One who is decided still votes,
    /// for the members who missed the decision.
    Electing {
        is_decided: bool,
    },
    /// The host has named the final state, so nothing can be taken back.
    Decided,
    /// Has said goodbye from this stage, and waits to be heard.
    Leaving(Box<Stage>),
    Closed,
}

/// A change that outdates the state of some parts. `engine/transitions.rs` builds that afresh.
pub(crate) enum Transition {
    /// Into a match, from outside it or from the one before.
    Entered {
        is_rematch: bool,
    },
    /// To a newer state of the same match.
    Reloaded,
    HostChanged,
    /// With the host that the match has gone on under, if that is another.
    DroppedOut(Option<HostAddress>),
    /// The host is back in the lobby, for a rematch.
    Reopened,
}

/// What an election adds to the record of the first tick after it.
pub(crate) struct Amendment {
    pub(crate) tick: Tick,
    pub(crate) ballot: Ballot,
    pub(crate) leaving: Vec<(PeerId, LeaveReason)>,
}

#[derive(Default)]
pub(crate) struct Lifecycle {
    stage: Stage,
    /// The host is its proposer. A joiner has none until it is connected.
    ballot: Option<Ballot>,
    /// The ballot under which this participant was last in the match.
    followed: Option<Ballot>,
    /// Counts rematches.
    round: u8,
    amendment: Option<Amendment>,
    /// Whether the log holds it.
    is_recorded: bool,
    failure: Option<Error>,
    transitions: VecDeque<Transition>,
}

/// The transitions.
impl Lifecycle {
    /// Names the first host: this participant, or the peer that it has dialled.
    pub(crate) fn begin_under(&mut self, host: PeerId) {
        self.ballot = Some(Ballot { number: 0, proposer: host });
    }

    /// Takes part in the match of this round, from a state that the host names. Returns whether
    /// that begins a new stay.
    pub(crate) fn enter(&mut self, round: u8) -> bool {
        let is_rematch = round != self.round;
        let is_same_stay = self.is_in_match() && !is_rematch;
        if !is_same_stay {
            (self.stage, self.round) = (Stage::Playing, round);
            self.amendment = None;
        }
        let transition =
            if is_same_stay { Transition::Reloaded } else { Transition::Entered { is_rematch } };
        self.transitions.push_back(transition);
        !is_same_stay
    }

    /// Learns from a record under which ballot the present host was elected.
    pub(crate) fn follow(&mut self, recorded: Ballot) {
        if self.host() == Some(recorded.proposer) {
            self.ballot = self.ballot.max(Some(recorded));
        }
        self.followed = self.ballot;
    }

    pub(crate) fn promise(&mut self) {
        self.stage = Stage::Electing { is_decided: self.is_decided() };
    }

    /// Follows an election's commit.
    pub(crate) fn install(&mut self, amendment: Amendment) {
        if self.host() != Some(amendment.ballot.proposer) {
            self.transitions.push_back(Transition::HostChanged);
        }
        self.stage = if self.is_decided() { Stage::Decided } else { Stage::Playing };
        (self.ballot, self.followed) = (Some(amendment.ballot), Some(amendment.ballot));
        (self.amendment, self.is_recorded) = (Some(amendment), false);
    }

    /// Sets the last election's amendment aside while the log holds it. A new state can take the
    /// log back to before it.
    pub(crate) fn confirm_through(&mut self, head: Tick) {
        self.is_recorded = self.amended() <= head;
    }

    pub(crate) fn decide(&mut self) {
        self.stage =
            if self.is_frozen() { Stage::Electing { is_decided: true } } else { Stage::Decided };
    }

    /// Falls out of the match, and will apply again: to `host`, or else to the same one.
    pub(crate) fn drop_out(&mut self, host: Option<HostAddress>) {
        self.stage = Stage::Outside;
        self.ballot = host.as_ref().map(|host| host.ballot).or(self.ballot);
        self.transitions.push_back(Transition::DroppedOut(host));
    }

    pub(crate) fn reopen(&mut self) {
        (self.stage, self.round) = (Stage::Outside, self.round.wrapping_add(1));
        self.transitions.push_back(Transition::Reopened);
    }

    /// Ends the session with this update. The first cause is the one that is reported.
    pub(crate) fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    pub(crate) fn leave(&mut self) {
        if !self.has_left() {
            self.stage = Stage::Leaving(Box::new(std::mem::take(&mut self.stage)));
        }
    }

    pub(crate) fn close(&mut self) {
        self.stage = Stage::Closed;
    }

    pub(crate) fn next_transition(&mut self) -> Option<Transition> {
        self.transitions.pop_front()
    }
}

impl Lifecycle {
    pub(crate) fn ballot(&self) -> Option<Ballot> {
        self.ballot
    }

    pub(crate) fn host(&self) -> Option<PeerId> {
        self.ballot.map(|ballot| ballot.proposer)
    }

    pub(crate) fn followed(&self) -> Option<Ballot> {
        self.followed
    }

    pub(crate) fn round(&self) -> u8 {
        self.round
    }

    pub(crate) fn amendment(&self) -> Option<&Amendment> {
        self.amendment.as_ref().filter(|_| !self.is_recorded)
    }

    /// The tick of the last amendment in this stay.
    pub(crate) fn amended(&self) -> Tick {
        self.amendment.as_ref().map_or_else(Tick::default, |amendment| amendment.tick)
    }

    pub(crate) fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    /// Whether the log is part of the match.
    pub(crate) fn is_in_match(&self) -> bool {
        !matches!(self.standing(), Stage::Outside | Stage::Closed)
    }

    /// Whether no tick may be confirmed, because an election is open.
    pub(crate) fn is_frozen(&self) -> bool {
        matches!(self.standing(), Stage::Electing { .. })
    }

    pub(crate) fn is_decided(&self) -> bool {
        matches!(self.standing(), Stage::Decided | Stage::Electing { is_decided: true })
    }

    /// Whether it has said goodbye.
    pub(crate) fn has_left(&self) -> bool {
        matches!(self.stage, Stage::Leaving(_) | Stage::Closed)
    }

    pub(crate) fn is_closed(&self) -> bool {
        matches!(self.stage, Stage::Closed)
    }

    /// A leaver keeps repeating its last input frames, so it still counts as where it was.
    fn standing(&self) -> &Stage {
        match &self.stage {
            Stage::Leaving(from) => from,
            stage => stage,
        }
    }
}
