//! What a session is doing, and how well.

use std::time::Duration;

use crate::{PeerId, Players, Tick};

/// Where a participant stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Waiting for the host's answer.
    Connecting,
    /// Admitted, and waiting for a match to start.
    #[non_exhaustive]
    Lobby {
        /// How many players are in.
        present: usize,
        /// How many the match starts with.
        needed: usize,
    },
    /// Receiving the host's state.
    #[non_exhaustive]
    Loading {
        /// Bytes of it that are here.
        received: u64,
        /// Its size in bytes.
        total: u64,
    },
    /// Running the ticks that passed meanwhile, or waiting for the others to load.
    #[non_exhaustive]
    CatchingUp {
        /// How many confirmed ticks are left to run.
        behind: u64,
    },
    /// Playing or watching.
    Playing,
    /// The host has paused the match.
    Paused,
    /// Cut off, and trying to get back in.
    Reconnecting,
    /// The match is over and every player has its final state. It is safe to drop the session.
    Ended,
    /// The goodbye is said, or the session has failed. It is safe to drop it.
    Closed,
}

/// Why the next tick can't run although it is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waiting {
    /// The tick whose record is missing.
    pub tick: Tick,
    /// Whose input for it is missing. None, if only the host's word is.
    pub players: Players,
    /// How long ago the last tick ran.
    pub duration: Duration,
}

/// A session's counters, since it began.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Tick periods in which the game could not advance.
    pub stalled_ticks: u64,
    /// Times that the world went back to simulate ticks again.
    pub rollbacks: u64,
    /// Ticks that those ran again.
    pub resimulated_ticks: u64,
    /// The most ticks that one rollback ran again.
    pub deepest_rollback: u64,
    /// Completed switches between lockstep and prediction.
    pub mode_switches: u64,
    /// Corrections from the host that were applied here.
    pub repairs: u64,
    /// Bytes received for them.
    pub repair_bytes: u64,
    /// Corrections that this participant sent as the host.
    pub repairs_sent: u64,
    /// Inputs that reached this server after their tick was sealed, and were merged into a later one.
    pub late_inputs: u64,
    /// Datagrams, inputs and messages from peers that were malformed or not theirs to send.
    pub refused: u64,
    /// Bytes sent to all peers, past and present, without encryption and IP headers.
    pub bytes_sent: u64,
    /// Bytes received from them, counted likewise.
    pub bytes_received: u64,
}

/// The link to one other machine.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PeerStats {
    /// Which machine.
    pub id: PeerId,
    /// Its players; none for a spectator or a dedicated server.
    pub players: Players,
    /// Whether it is the host.
    pub is_host: bool,
    /// Whether what passes between us takes a detour: through the host, or the transport's relay.
    pub is_relayed: bool,
    /// The smoothed round trip of the network, without the wait for each side's next update.
    pub round_trip: Duration,
    /// The round trip's mean deviation.
    pub jitter: Duration,
    /// The share of its recent datagrams that did not arrive, from 0 to 1.
    pub loss: f32,
    /// How long datagrams wait in a queue on the way there and back. It is zero unless that
    /// stands out from the jitter.
    pub queue_delay: Duration,
    /// Whether it is sent less than usual, because the path carries no more.
    pub is_congested: bool,
    /// Bytes sent to it in the last second, without encryption and IP headers.
    pub send_rate: u64,
    /// Bytes received from it in the last second, counted likewise.
    pub receive_rate: u64,
    /// Bytes sent to it in all.
    pub bytes_sent: u64,
    /// Bytes received from it in all.
    pub bytes_received: u64,
    /// How many ticks a surprise from it would roll back now.
    pub rollback_depth: u64,
}
