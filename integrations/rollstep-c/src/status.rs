//! What a session is doing, and how well.

use std::time::Duration;

use rollstep::{Mode, Status, Topology};

use self::RollstepStage::*;
use crate::RollstepMode::*;
use crate::RollstepTopology::*;
use crate::memory::{fill, growable};
use crate::session::in_match;
use crate::step::bits;
use crate::{RollstepResult, SessionPtr};

/// Where a machine stands.
#[repr(u32)]
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum RollstepStage {
    /// Waiting for the host's answer.
    RollstepStageConnecting,
    /// Admitted, and waiting for the match to start.
    RollstepStageLobby,
    /// Receiving the host's state, or catching up from it.
    RollstepStageLoading,
    /// Playing or watching.
    RollstepStagePlaying,
    /// The host has paused the match.
    RollstepStagePaused,
    /// Cut off, and trying to get back in.
    RollstepStageReconnecting,
    /// The match is over, and every player has its final state.
    RollstepStageEnded,
    /// The goodbye is said, or the session has failed.
    RollstepStageClosed,
}

/// A session as of its last update.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepStatus {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// The tick that the world is at.
    pub tick: u64,
    /// The last tick whose result is final here.
    pub confirmed_tick: u64,
    /// The players in the match on that tick.
    pub players: u64,
    /// The players at this machine. There are none until they have their seats.
    pub local_players: u64,
    /// Whose input holds up a tick that is due.
    pub waiting_for: u64,
    /// Where this machine stands.
    pub stage: RollstepStage,
    /// Whether it is the host. In a mesh that can change.
    pub is_host: u32,
    /// A `RollstepTopology`. A joiner knows it, and the next two, once it is admitted.
    pub topology: u32,
    /// The `RollstepMode` in force, which is never the automatic one.
    pub mode: u32,
    /// Ticks a second.
    pub tick_rate: u32,
    /// The input delay in force, in ticks.
    pub input_delay: u32,
    /// When the next tick is due. A loop that draws nothing can sleep this long.
    pub until_next_tick_us: u32,
    /// For drawing: how far to go from the previous tick's state to the world's, from 0 to 1.
    pub blend: f32,
    /// The UDP port that it listens on, or 0 with a transport of the game's own.
    pub port: u32,
    /// How many machines it talks to.
    pub peers: u32,
}
growable!(RollstepStatus, peers: u32);

/// A session's counters, since it began.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepStats {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// Tick periods in which the game could not advance.
    pub stalled_ticks: u64,
    /// Times that the world went back to simulate ticks again.
    pub rollbacks: u64,
    /// Ticks that those ran again.
    pub resimulated_ticks: u64,
    /// The most ticks that one rollback ran again.
    pub deepest_rollback: u64,
    /// Corrections from the host that were applied here.
    pub repairs: u64,
    /// Inputs that reached this server after their tick was sealed.
    pub late_inputs: u64,
    /// Bytes sent to all peers, without encryption and IP headers.
    pub bytes_sent: u64,
    /// Bytes received from them, counted likewise.
    pub bytes_received: u64,
}
growable!(RollstepStats, bytes_received: u64);

/// The link to one other machine.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepPeer {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// Its players; none for a spectator or a dedicated server.
    pub players: u64,
    /// Bytes sent to it in the last second.
    pub send_rate: u64,
    /// Bytes received from it in the last second.
    pub receive_rate: u64,
    /// The smoothed round trip.
    pub round_trip_us: u32,
    /// The round trip's mean deviation.
    pub jitter_us: u32,
    /// The share of its recent datagrams that did not arrive, from 0 to 1.
    pub loss: f32,
    /// Whether it is the host.
    pub is_host: u32,
    /// Whether what passes between us takes a detour through the host.
    pub is_relayed: u32,
    /// Whether it is sent less than usual, because the path carries no more.
    pub is_congested: u32,
}
growable!(RollstepPeer, is_congested: u32);

fn micros(duration: Duration) -> u32 {
    duration.as_micros().try_into().unwrap_or(u32::MAX)
}

/// Gives the session's status.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_get_status(
    session: SessionPtr,
    status: *mut RollstepStatus,
) -> RollstepResult {
    in_match(session, |it| {
        let session = &it.session;
        let (is_mesh, is_lockstep) =
            (session.topology() == Topology::Mesh, session.mode() == Mode::Lockstep);
        let ours = RollstepStatus {
            struct_size: 0,
            tick: session.tick().get(),
            confirmed_tick: session.confirmed_tick().get(),
            players: bits(session.players()),
            local_players: bits(session.local_players()),
            waiting_for: session.waiting().map_or(0, |waiting| bits(waiting.players)),
            stage: match session.status() {
                Status::Connecting => RollstepStageConnecting,
                Status::Lobby { .. } => RollstepStageLobby,
                Status::Playing => RollstepStagePlaying,
                Status::Paused => RollstepStagePaused,
                Status::Reconnecting => RollstepStageReconnecting,
                Status::Ended => RollstepStageEnded,
                Status::Closed => RollstepStageClosed,
                _ => RollstepStageLoading,
            },
            is_host: session.is_host().into(),
            topology: if is_mesh { RollstepTopologyMesh } else { RollstepTopologyServer } as u32,
            mode: if is_lockstep { RollstepModeLockstep } else { RollstepModePredict } as u32,
            tick_rate: session.tick_rate(),
            input_delay: session.input_delay(),
            until_next_tick_us: micros(session.until_next_tick()),
            blend: session.blend(),
            port: session.transport().inner().port().into(),
            peers: session.peers().count() as u32,
        };
        // SAFETY: the pointer is the caller's.
        unsafe { fill(status, || Some(ours)) }
    })
}

/// Gives the session's counters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_get_stats(
    session: SessionPtr,
    stats: *mut RollstepStats,
) -> RollstepResult {
    in_match(session, |it| {
        let counters = it.session.stats();
        let ours = RollstepStats {
            struct_size: 0,
            stalled_ticks: counters.stalled_ticks,
            rollbacks: counters.rollbacks,
            resimulated_ticks: counters.resimulated_ticks,
            deepest_rollback: counters.deepest_rollback,
            repairs: counters.repairs,
            late_inputs: counters.late_inputs,
            bytes_sent: counters.bytes_sent,
            bytes_received: counters.bytes_received,
        };
        // SAFETY: the pointer is the caller's.
        unsafe { fill(stats, || Some(ours)) }
    })
}

/// Gives the link to peer number `index`, from 0, or `ROLLSTEP_NO_MORE`. An update may renumber them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_get_peer(
    session: SessionPtr,
    index: usize,
    peer: *mut RollstepPeer,
) -> RollstepResult {
    in_match(session, |it| {
        let ours = it.session.peers().nth(index).map(|link| RollstepPeer {
            struct_size: 0,
            players: bits(link.players),
            send_rate: link.send_rate,
            receive_rate: link.receive_rate,
            round_trip_us: micros(link.round_trip),
            jitter_us: micros(link.jitter),
            loss: link.loss,
            is_host: link.is_host.into(),
            is_relayed: link.is_relayed.into(),
            is_congested: link.is_congested.into(),
        });
        // SAFETY: the pointer is the caller's.
        unsafe { fill(peer, || ours) }
    })
}
