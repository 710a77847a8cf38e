//! What a match's hooks are given.

use std::any::Any;
use std::fmt;
use std::time::Duration;

use rollstep::{Event, Game, Session};

use crate::SharedPort;

/// A match just after an update, as [`Match::on_update`](crate::Match::on_update) sees it.
#[non_exhaustive]
pub struct Update<'a, G: Game> {
    /// The host's session: for the lobby, bots, commands, effects, messages and the end. The server updates
    /// it, and drops the effects that the hook has not read.
    ///
    /// Once its status has been [`Ended`](rollstep::Status::Ended) for the match's
    /// [`results_time`](crate::Match::results_time), the update is the match's last, unless the hook
    /// calls [`rematch`](Session::rematch) in it.
    pub session: &'a mut Session<G, SharedPort>,
    /// The world. Change it only in a lobby, or just before a [`rematch`](Session::rematch).
    pub world: &'a mut G,
    /// What happened in this update.
    pub events: &'a [Event],
    /// How long after it was due this update began.
    pub lateness: Duration,
}

impl<G: Game> fmt::Debug for Update<'_, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Update").field("session", &self.session).finish_non_exhaustive()
    }
}

/// A match that is over, as [`Match::on_finish`](crate::Match::on_finish) sees it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finished {
    /// Its name, which is free again.
    pub name: String,
    /// How it ended.
    pub ending: Ending,
}

/// How a match ended.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Ending {
    /// It was played to its end.
    #[non_exhaustive]
    Played {
        /// The last tick.
        tick: rollstep::Tick,
        /// The hash of the final state.
        hash: u64,
    },
    /// [`Server::close`](crate::Server::close) or its own hook closed it.
    Closed,
    /// It had not started, or not finished in time, when the server shut down.
    ShutDown,
    /// It had no player for the whole [`empty_limit`](crate::Config::empty_limit).
    Deserted,
    /// It passed the [`slow_limit`](crate::Config::slow_limit).
    TooSlow,
    /// The game or a hook panicked, with this message.
    Panicked(String),
    /// Its session failed, because too few players came for example.
    Failed(rollstep::Error),
}

impl Ending {
    pub(crate) const LABELS: [&str; 7] =
        ["played", "closed", "shut_down", "deserted", "too_slow", "panicked", "failed"];

    pub(crate) fn index(&self) -> usize {
        match self {
            Self::Played { .. } => 0,
            Self::Closed => 1,
            Self::ShutDown => 2,
            Self::Deserted => 3,
            Self::TooSlow => 4,
            Self::Panicked(_) => 5,
            Self::Failed(_) => 6,
        }
    }

    pub(crate) fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        Self::Panicked(text.unwrap_or("no message").to_owned())
    }
}

/// Completes the sentence "the match ...". A panic's message stays out, since players are told this.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Played { tick, .. } => write!(f, "was played to tick {}", tick.get()),
            Self::Closed => f.write_str("was closed"),
            Self::ShutDown => f.write_str("was stopped because the server is shutting down"),
            Self::Deserted => f.write_str("had no players left"),
            Self::TooSlow => f.write_str("ran too slowly on the server"),
            Self::Panicked(_) => f.write_str("crashed on the server"),
            Self::Failed(error) => write!(f, "failed: {error}"),
        }
    }
}
