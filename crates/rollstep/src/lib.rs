//! Lockstep and rollback netcode for action games, peer to peer or with a server.

pub mod files;
mod history;
mod motion;
mod options;
mod session;
pub mod smoothing;
#[cfg(feature = "threaded")]
pub mod threaded;
pub mod transport;

pub use rollstep_core::{
    Applicant, Cause, Command, CommandId, Commands, Confirmed, ConfirmedState, Disconnection,
    Effect, EffectEvent, EffectId, Effects, Emission, Entities, EntityEvent, Error, Event, Game,
    InputDelay, LeaveReason, Message, Messages, Mode, Moment, Observer, Outcome, Participant,
    PeerId, PeerStats, Player, Players, PlayersIter, Profiles, Record, Refusal, Save, Settings,
    Start, Stats, Status, Step, StepOutcome, Tick, Topology, View, ViewEntity, Waiting, Who,
    limits,
};
pub use rollstep_determinism as determinism;
pub use rollstep_net::{Identity, Key, ParseSecretError};

pub use self::history::History;
pub use self::options::Options;
pub use self::session::{Session, Target};

/// For `rollstep-server` and `rollstep-sim`, which require this very version. Any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use rollstep_core::__private::{confirmation_delay, ticks_per_datagram};

    #[cfg(any(feature = "udp", feature = "laminar"))]
    pub use crate::transport::socket::Socket;
}
