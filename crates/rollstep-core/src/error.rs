//! Why a call failed, or a session ended early.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::limits::{MAX_COMMAND_BYTES, MAX_INPUT_BYTES, tidy};
use crate::{Player, Players, Who};

/// Why a call failed. An error from `update` ends the session, and later updates repeat it; any
/// other leaves the session as it was.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or an option is out of range.
    #[error("{name} {problem}")]
    #[non_exhaustive]
    Setting {
        /// Which one.
        name: &'static str,
        /// Its value and its range.
        problem: String,
    },
    /// The player does not sit at this machine.
    #[error("{0} does not play on this machine")]
    NotLocal(Player),
    /// Only the host may do this.
    #[error("only the host may do this")]
    NotHost,
    /// The call does not fit what the match is doing now.
    #[error("{0}")]
    NotNow(&'static str),
    /// The options need a Cargo feature that this build lacks.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The input does not fit into [`MAX_INPUT_BYTES`].
    #[error("the input takes more than {MAX_INPUT_BYTES} bytes; send large data as a command")]
    InputTooLarge,
    /// The command takes this many bytes, more than [`MAX_COMMAND_BYTES`].
    #[error("the command takes {0} bytes, and the limit is {MAX_COMMAND_BYTES}")]
    CommandTooLarge(usize),
    /// A profile, a message or a part of a view is larger than its [limit](crate::limits).
    #[error("the {what} takes {size} bytes, and the limit is {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// Which of them.
        what: &'static str,
        /// Its size in bytes.
        size: usize,
        /// The limit in bytes.
        limit: usize,
    },
    /// A view, or an entity in it, has more parts than its [limit](crate::limits).
    #[error("{whole} has {count} {what}, and the limit is {limit}")]
    #[non_exhaustive]
    TooMany {
        /// What has them.
        whole: &'static str,
        /// What they are.
        what: &'static str,
        /// How many there are.
        count: usize,
        /// How many there may be.
        limit: usize,
    },
    /// Nobody who is here goes by that slot or id.
    #[error("no person here is {0}")]
    NotHere(Who),
    /// These slots are somebody else's, or the match has no such slots.
    #[error("the slots {0:?} are taken, or not in this match")]
    NotFree(Players),
    /// Too many inputs, commands or messages are waiting. Try again after an update.
    #[error("the queue of {0} is full")]
    QueueFull(&'static str),
    /// A serialized state is larger than this participant allows.
    #[error("the state takes {size} bytes, and max_state_bytes is {limit}")]
    #[non_exhaustive]
    StateTooLarge {
        /// The state's size in bytes.
        size: u64,
        /// The limit in bytes.
        limit: usize,
    },
    /// One of the game's types failed to serialize or deserialize.
    #[error("{0}")]
    Encoding(String),
    /// The host's address or id can't be understood or looked up.
    #[error("{0}")]
    Address(String),
    /// The host did not let this participant in.
    #[error("the host refused: {0}")]
    Refused(Refusal),
    /// Somebody answered whose id is not the one that the joiner expects.
    #[error("whoever answered is not the expected host, and has another identity")]
    WrongHost,
    /// Nobody answered the attempt to join.
    #[error("no answer from the host within {waited:.1?}")]
    #[non_exhaustive]
    NoAnswer {
        /// For how long it was tried.
        waited: Duration,
    },
    /// The host gave up waiting for its players.
    #[error("only {present} of {needed} players were in after {waited:.1?}")]
    #[non_exhaustive]
    TooFewPlayers {
        /// How many had joined.
        present: usize,
        /// How many the match starts with.
        needed: usize,
        /// For how long it waited.
        waited: Duration,
    },
    /// The host stayed out of reach until the grace period was over.
    #[error("the connection to the host was lost and did not come back")]
    HostLost,
    /// The host went away for good, with this note.
    #[error("the host closed the match: {0}")]
    HostLeft(String),
    /// Too few of a mesh's players stayed in reach to carry on.
    #[error("cut off from the majority of the players, who did not come back")]
    NoMajority,
    /// The host removed this participant, with this reason.
    #[error("removed by the host: {0}")]
    Kicked(String),
    /// Another session has joined with this one's identity, and has its place now.
    #[error("replaced by another session with the same identity")]
    Replaced,
    /// This machine, or its link, can't catch up with the match.
    #[error("this machine or its link is too slow to catch up with the match")]
    TooSlow,
    /// The host sent something that no correct host sends.
    #[error("the host broke the protocol: {0}")]
    Protocol(&'static str),
    /// The transport is broken for good.
    #[error("the transport failed: {0}")]
    Transport(String),
}

/// Why a host did not let a participant in.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Refusal {
    // First, so that every protocol version can read it.
    /// The two sides disagree about the protocol version, the game or a setting.
    #[error("{what} differs: {host} on the host, {joiner} here")]
    #[non_exhaustive]
    Differs {
        /// What differs.
        what: String,
        /// The host's value.
        host: String,
        /// The joiner's value.
        joiner: String,
    },
    /// There are not enough free slots.
    #[error("the match is full")]
    Full,
    /// The match is over.
    #[error("the match is over")]
    Over,
    /// The host's admission hook said no, with this reason.
    #[error("{0}")]
    Denied(String),
    /// No connection was made, for this reason: a wrong key, say, or no match of that name.
    #[error("{0}")]
    Connection(String),
}

impl Refusal {
    /// The same refusal, with the other side's text made safe to show.
    pub(crate) fn tidied(self) -> Self {
        match self {
            Self::Differs { what, host, joiner } => {
                Self::Differs { what: tidy(&what), host: tidy(&host), joiner: tidy(&joiner) }
            }
            Self::Denied(reason) => Self::Denied(tidy(&reason)),
            Self::Connection(reason) => Self::Connection(tidy(&reason)),
            Self::Full | Self::Over => self,
        }
    }
}
