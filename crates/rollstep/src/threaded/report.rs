use std::time::Instant;

use rollstep_core::{
    Game, Mode, Participant, PeerId, PeerStats, Players, Stats, Status, Tick, Topology, Waiting,
};

use crate::Session;
use crate::transport::Transport;

/// What the [`Session`]'s methods of the same names said after one update.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Where this participant stands.
    pub status: Status,
    /// What the next tick is waiting for, if it is overdue.
    pub waiting: Option<Waiting>,
    /// The players at this machine.
    pub local_players: Players,
    /// The players in the match.
    pub players: Players,
    /// Which of them are bots.
    pub bots: Players,
    /// The bots that this machine plays.
    pub local_bots: Players,
    /// The slots that no person has.
    pub free_slots: Players,
    /// How the others know this machine.
    pub id: PeerId,
    /// Everybody whom the host has admitted.
    pub participants: Vec<Participant>,
    /// The tick that the view shows.
    pub tick: Tick,
    /// The last tick whose result is final here.
    pub confirmed_tick: Tick,
    /// The tick that an input which is set now is for.
    pub input_tick: Tick,
    /// Ticks a second.
    pub tick_rate: u32,
    /// Who confirms a tick.
    pub topology: Topology,
    /// Whether this participant is the host.
    pub is_host: bool,
    /// Lockstep or prediction.
    pub mode: Mode,
    /// The input delay in force, in ticks.
    pub input_delay: u32,
    /// The session's counters.
    pub stats: Stats,
    /// The links to the other participants.
    pub peers: Vec<PeerStats>,
    blend: f32,
    made: Instant,
}

impl Report {
    /// For drawing between ticks, as [`Session::blend`], but for this very moment.
    pub fn blend(&self) -> f32 {
        (self.blend + self.made.elapsed().as_secs_f32() * self.tick_rate as f32).min(1.0)
    }

    /// An `old` report lends its buffers.
    pub(super) fn of<G: Game, T: Transport>(session: &Session<G, T>, old: Option<Self>) -> Self {
        let (mut peers, mut participants) =
            old.map(|it| (it.peers, it.participants)).unwrap_or_default();
        participants.clear();
        participants.extend(session.participants());
        peers.clear();
        peers.extend(session.peers());
        Self {
            status: session.status(),
            waiting: session.waiting(),
            local_players: session.local_players(),
            players: session.players(),
            bots: session.bots(),
            local_bots: session.local_bots(),
            free_slots: session.free_slots(),
            id: session.id(),
            participants,
            tick: session.tick(),
            confirmed_tick: session.confirmed_tick(),
            input_tick: session.input_tick(),
            topology: session.topology(),
            is_host: session.is_host(),
            mode: session.mode(),
            input_delay: session.input_delay(),
            stats: session.stats(),
            peers,
            blend: session.blend(),
            tick_rate: session.tick_rate(),
            made: Instant::now(),
        }
    }
}
