//! What a session can be asked.

use std::time::Duration;

use rollstep_core::{Game, Mode, PeerStats, Players, Stats, Status, Tick, Topology, Waiting};
use rollstep_net::Identity;

use super::Session;
use crate::transport::Transport;

impl<G: Game, T: Transport> Session<G, T> {
    /// Where this participant stands.
    pub fn status(&self) -> Status {
        self.engine.status()
    }

    /// What the next tick is waiting for, if it is overdue.
    pub fn waiting(&self) -> Option<Waiting> {
        self.engine.waiting()
    }

    /// The players at this machine. There are none in a lobby, or until they have their seats.
    pub fn local_players(&self) -> Players {
        self.engine.local_players()
    }

    /// The players in the match, bots included, as of the [`confirmed_tick`](Self::confirmed_tick).
    pub fn players(&self) -> Players {
        self.engine.players()
    }

    /// The tick that the world is at.
    pub fn tick(&self) -> Tick {
        self.engine.tick()
    }

    /// The last tick whose result is final here. In lockstep that is the world's.
    pub fn confirmed_tick(&self) -> Tick {
        self.engine.confirmed_tick()
    }

    /// The state of the [`confirmed_tick`](Self::confirmed_tick).
    pub fn confirmed<'a>(&'a mut self, world: &'a G) -> &'a G::Snapshot {
        self.engine.confirmed(world)
    }

    /// The tick that input which is set now is for.
    pub fn input_tick(&self) -> Tick {
        self.engine.input_tick()
    }

    /// For drawing between ticks: how far to go from the previous tick's state to the world's, from 0 to 1.
    /// In lockstep with [`views`](crate::Settings::views), the previous state is the last view's.
    pub fn blend(&self) -> f32 {
        self.engine.blend()
    }

    /// How long after the last update the next tick is due. A loop that draws nothing can sleep this long.
    pub fn until_next_tick(&self) -> Duration {
        self.engine.until_next_tick()
    }

    /// Whether this participant is the host. In a mesh that can change.
    pub fn is_host(&self) -> bool {
        self.engine.is_host()
    }

    /// Who confirms ticks. A joiner knows once it is admitted.
    pub fn topology(&self) -> Topology {
        self.engine.topology()
    }

    /// Ticks a second. A joiner knows once it is admitted.
    pub fn tick_rate(&self) -> u32 {
        self.engine.tick_rate()
    }

    /// Lockstep or prediction: never [`Mode::Auto`], and the old mode until a switch is complete.
    /// In a lobby, the mode that the match would start in.
    pub fn mode(&self) -> Mode {
        self.engine.mode()
    }

    /// The input delay in force, in ticks.
    pub fn input_delay(&self) -> u32 {
        self.engine.input_delay()
    }

    /// This session's counters.
    pub fn stats(&self) -> Stats {
        self.engine.stats()
    }

    /// The links to the participants that this one talks to. A host's include those in its lobby.
    pub fn peers(&self) -> impl Iterator<Item = PeerStats> {
        self.engine.peers().map(|(peer, mut stats)| {
            stats.is_relayed = self.connections.is_relayed(peer);
            stats
        })
    }

    /// How many datagrams were dropped before they reached the match, by reason: forged, replayed
    /// and so on. The names are stable.
    pub fn drops(&self) -> impl Iterator<Item = (&'static str, u64)> + use<G, T> {
        self.connections.endpoint.drops().iter()
    }

    /// Who this machine is: see [`Options::identity`](crate::Options::identity).
    pub fn identity(&self) -> &Identity {
        self.connections.endpoint.identity()
    }
}
