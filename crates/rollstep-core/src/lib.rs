//! The Rollstep netcode engine, without IO.
//!
//! Games use the `rollstep` crate, which puts this [`Engine`] on a clock and a transport. The engine
//! itself has no socket, clock, thread or randomness: time and datagrams go in, and datagrams and
//! events come out through a [`Network`].

mod applicant;
mod attendance;
mod authority;
mod commands;
mod config;
mod context;
mod election;
mod ending;
mod engine;
mod error;
mod event;
pub mod files;
mod game;
mod guest;
mod host;
mod ids;
mod journal;
mod lifecycle;
pub mod limits;
mod link;
mod messenger;
mod moment;
mod overview;
mod pacing;
mod rate_limit;
mod record;
mod repair;
mod replication;
mod roster;
mod settings;
mod stats;
mod timeline;
mod view;
mod wire;

#[cfg(fuzzing)]
pub mod hostile;
#[cfg(all(test, not(fuzzing)))]
mod hostile;

pub use applicant::Applicant;
pub use attendance::Participant;
pub use config::{Config, InputDelay};
pub use context::Network;
pub use engine::Engine;
pub use error::{Error, Refusal};
pub use event::{Disconnection, Event, LeaveReason, Outcome};
pub use game::{
    Cause, Command, Commands, Confirmed, ConfirmedState, Effect, EffectEvent, EffectId, Effects,
    Emission, Entities, EntityEvent, Game, Messages, Observer, Profiles, Record, Save, Step,
    StepOutcome, View, ViewEntity,
};
pub use ids::{CommandId, PeerId, Player, Players, PlayersIter, Tick, Who};
pub use messenger::Message;
pub use moment::Moment;
pub use settings::{Mode, Settings, Start, Topology};
pub use stats::{PeerStats, Stats, Status, Waiting};

/// For `rollstep` alone, which requires this very version. Any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use crate::game::is_in_view;
    pub use crate::settings::{confirmation_delay, ticks_per_datagram};
}
