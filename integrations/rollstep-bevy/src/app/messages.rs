//! What a match tells the app.

use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use rollstep::{EffectEvent, Status};

use crate::Rules;

/// An event of the session.
#[derive(Message, Clone, Debug, PartialEq)]
pub struct SessionEvent(pub rollstep::Event);

/// Why the session has ended, or why it has refused what the input system gave. It is logged too.
#[derive(Message, Clone, Debug, PartialEq)]
pub struct SessionError(pub rollstep::Error);

/// A change to what the app should show, from [`Step::emit`](crate::Step::emit) and its kin.
#[derive(Message)]
pub struct EffectMessage<R: Rules>(pub EffectEvent<R::Effect>);

/// What another machine has sent with [`Session::send_message`](rollstep::Session::send_message).
#[derive(Message)]
pub struct PeerMessage<R: Rules>(pub rollstep::Message<R::Message>);

/// The session's [`Status`], as a state. The session has the details, such as a load's progress.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatchState {
    /// The app has no [`Match`](crate::Match).
    #[default]
    NoMatch,
    /// Waiting for the host's answer.
    Connecting,
    /// Admitted, and waiting for a match to start.
    Lobby,
    /// Receiving the host's state.
    Loading,
    /// Running the ticks that passed meanwhile, or waiting for the others to load.
    CatchingUp,
    /// Playing or watching.
    Playing,
    /// The host has paused the match.
    Paused,
    /// Cut off, and trying to get back in.
    Reconnecting,
    /// The match is over. A rematch may follow.
    Ended,
    /// The session is over, because it has left or through a [`SessionError`].
    Closed,
}

impl From<Status> for MatchState {
    fn from(status: Status) -> Self {
        match status {
            Status::Lobby { .. } => Self::Lobby,
            Status::Loading { .. } => Self::Loading,
            Status::CatchingUp { .. } => Self::CatchingUp,
            Status::Playing => Self::Playing,
            Status::Paused => Self::Paused,
            Status::Reconnecting => Self::Reconnecting,
            Status::Ended => Self::Ended,
            Status::Closed => Self::Closed,
            _ => Self::Connecting,
        }
    }
}
