//! What a session tells the game.

use std::collections::VecDeque;

use rollstep_determinism::Difference;
use serde::{Deserialize, Serialize};

use crate::limits::MAX_QUEUED_EVENTS;
use crate::{CommandId, Mode, PeerId, Player, Players, Tick, Who};

/// Something that happened in a match, for the interface and the log. The simulation must not
/// depend on these: it learns what it needs from its [`Step`](crate::Step).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The world was replaced by the host's, at the start, on a join or rejoin, or for a rematch.
    #[non_exhaustive]
    Reset {
        /// The tick of the new state.
        tick: Tick,
    },
    /// A player entered the match.
    #[non_exhaustive]
    Joined {
        /// Who.
        player: Player,
        /// The first tick with this player.
        tick: Tick,
        /// Their machine, or `None` for a bot.
        peer: Option<PeerId>,
    },
    /// A player is out of the match.
    #[non_exhaustive]
    Left {
        /// Who.
        player: Player,
        /// The first tick without this player.
        tick: Tick,
        /// Why.
        reason: LeaveReason,
        /// Their machine, or `None` for a bot.
        peer: Option<PeerId>,
    },
    /// A machine is among the [`Participant`](crate::Participant)s now: in the lobby, on its way
    /// into the match, or watching. A newcomer gets one for everybody, itself included.
    #[non_exhaustive]
    Arrived {
        /// Which.
        peer: PeerId,
    },
    /// A participant's slots, readiness or profiles have changed.
    #[non_exhaustive]
    Updated {
        /// Which.
        peer: PeerId,
    },
    /// A machine is no longer among the participants. Its profile can still be read.
    #[non_exhaustive]
    Departed {
        /// Which.
        peer: PeerId,
    },
    /// For the host: a participant would like these slots in place of its own, or none, to watch.
    /// Nothing changes unless the host sets them.
    #[non_exhaustive]
    SlotsRequested {
        /// Which participant.
        peer: PeerId,
        /// The slots, which need not be free.
        slots: Players,
    },
    /// For the host: somebody has proposed a profile. Nothing changes unless the host sets it.
    #[non_exhaustive]
    ProfileProposed {
        /// The player or spectator.
        who: Who,
    },
    /// The host has changed the settings in the lobby, so nobody is ready any more.
    #[non_exhaustive]
    SettingsChanged {},
    /// Reliable messages were dropped, because this machine's link or game did not keep up with
    /// them. They were from whoever sent the most.
    #[non_exhaustive]
    MessagesLost {
        /// How many.
        count: u64,
    },
    /// A machine has gone quiet, and will be dropped at the time-out unless it is heard again.
    #[non_exhaustive]
    Interrupted {
        /// Its players; none for a dedicated server.
        players: Players,
    },
    /// A machine that had gone quiet is heard again.
    #[non_exhaustive]
    Recovered {
        /// Its players.
        players: Players,
    },
    /// The path to a machine carries less than the match would send, or does so no longer. Until
    /// then, fewer datagrams go there, and input takes longer.
    #[non_exhaustive]
    Congestion {
        /// Its players; none for a dedicated server.
        players: Players,
        /// Whether it has begun or ended.
        is_congested: bool,
    },
    /// This participant is cut off from the match and is trying to get back in.
    #[non_exhaustive]
    Reconnecting {
        /// Why.
        reason: Disconnection,
    },
    /// Another machine of the mesh is the host now.
    #[non_exhaustive]
    HostChanged {
        /// Its players.
        players: Players,
    },
    /// The host paused the match after this tick.
    #[non_exhaustive]
    Paused {
        /// The last tick before the pause.
        tick: Tick,
    },
    /// The pause is over.
    #[non_exhaustive]
    Resumed {
        /// The first tick after the pause.
        tick: Tick,
    },
    /// The match is over, and this world is in the same state as the host's.
    #[non_exhaustive]
    Ended {
        /// The last tick.
        tick: Tick,
        /// The hash of the final state.
        hash: u64,
    },
    /// After the end, the host has left or has been silent for the time-out: expect no rematch.
    /// Messages, readiness, requests and proposals are refused from now on.
    #[non_exhaustive]
    HostGone {
        /// What it said, if it said goodbye.
        note: Option<String>,
    },
    /// A switch to this mode is complete.
    #[non_exhaustive]
    ModeChanged {
        /// Lockstep or prediction.
        mode: Mode,
    },
    /// This participant's state differs from the host's. A repair is on its way.
    ///
    /// A game that keeps going wrong gets three of these, and then one a minute.
    #[non_exhaustive]
    Desync {
        /// The first hashed tick whose result differed.
        tick: Tick,
        /// Its hash here.
        local_hash: u64,
        /// Its hash on the host.
        host_hash: u64,
    },
    /// A reported desync, or one that the game asked about, is repaired.
    #[non_exhaustive]
    Repaired {
        /// The tick whose state was compared and replaced.
        tick: Tick,
        /// The bytes received for it.
        bytes: u64,
        /// Up to 32 fields that differed: left is this participant's value, right the host's.
        differences: Vec<Difference>,
    },
    /// These players of a mesh sent this machine other input than they sent the host. For the rest
    /// of the match it takes its records from the host alone.
    #[non_exhaustive]
    ConflictingInput {
        /// Whose input differed.
        players: Players,
    },
    /// What became of a command that this participant sent.
    #[non_exhaustive]
    Command {
        /// Which.
        id: CommandId,
        /// Its outcome.
        outcome: Outcome,
    },
    /// The replay could not be written any further. The match goes on.
    #[non_exhaustive]
    RecordingStopped {
        /// What went wrong.
        reason: String,
    },
    /// Older events were dropped because the game did not read them.
    #[non_exhaustive]
    Overflow {
        /// How many.
        lost: u64,
    },
}

impl Event {
    /// For a [`Repaired`](Self::Repaired) that found a difference, a line such as
    /// `tick 4127: monsters[17].hp is 38 here and 40 on the host`.
    pub fn describe_desync(&self) -> Option<String> {
        let Self::Repaired { tick, differences, .. } = self else { return None };
        let (first, others) = differences.split_first()?;
        let more = if others.is_empty() { "" } else { ", and more differs" };
        Some(describe_difference(*tick, first, "here") + more)
    }
}

pub(crate) fn describe_difference(tick: Tick, difference: &Difference, reporter: &str) -> String {
    let path = Some(difference.path()).filter(|path| !path.is_empty()).unwrap_or("the state");
    let (left, right) = (difference.left(), difference.right());
    format!("tick {tick}: {path} is {left} {reporter} and {right} on the host")
}

/// Why a player is out of a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LeaveReason {
    /// They said goodbye.
    Goodbye,
    /// They fell silent or behind. Their slot is kept for the grace period.
    TimedOut,
    /// The host removed them.
    Kicked,
    /// It was a bot, which the host has removed or a person has replaced.
    BotRemoved,
}

/// Why a participant is cut off from a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Disconnection {
    /// The host has been silent for the whole time-out.
    HostSilent,
    /// Too few of the mesh's players are in reach to carry on.
    NoMajority,
    /// The others carried on without this participant.
    Dropped,
}

/// What became of a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Outcome {
    /// Everybody ran it.
    #[non_exhaustive]
    Applied {
        /// The tick that it ran on.
        tick: Tick,
    },
    /// The game's step rejected it.
    #[non_exhaustive]
    Rejected {
        /// The tick that it ran on.
        tick: Tick,
        /// What the step said.
        reason: String,
    },
    /// The link or the match ended before its fate was known; or, very rarely, the sender had to
    /// rejoin, and a new host has not seen it run.
    Unknown,
}

/// The bounded queue of events.
#[derive(Default)]
pub(crate) struct Events {
    queue: VecDeque<Event>,
    lost: u64,
}

impl Events {
    pub(crate) fn push(&mut self, event: Event) {
        tracing::debug!(?event);
        if self.queue.len() == MAX_QUEUED_EVENTS {
            self.queue.pop_front();
            self.lost += 1;
        }
        self.queue.push_back(event);
    }

    pub(crate) fn pop(&mut self) -> Option<Event> {
        match std::mem::take(&mut self.lost) {
            0 => self.queue.pop_front(),
            lost => Some(Event::Overflow { lost }),
        }
    }
}
