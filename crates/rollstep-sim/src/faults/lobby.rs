//! The lobby in a storm, and the checks that everybody knows who is there.

use std::time::Duration;

use rollstep::{Event, Game, Players, Session, Status};

use super::Subject;
use super::plan::pick;
use super::storm::Storm;
use crate::{MachineId, Socket};

/// After its faults, a host waits this long for everybody to be there and ready.
const HOSTS_PATIENCE: Duration = Duration::from_secs(3);

/// The players who have a say in a mesh.
pub(super) fn people<G: Game>(session: &Session<G, Socket>) -> Players {
    session.players() - session.bots()
}

impl<G: Game> Storm<G> {
    /// Keeps the lobby open through a few faults, if the plan has one.
    pub(super) fn hold_lobby(
        &mut self,
        subject: &mut impl Subject<Game = G>,
    ) -> Result<(), String> {
        if !self.plan.has_lobby {
            return Ok(());
        }
        let (length, faults) = self.plan.lobby(&mut self.lobby_rng);
        self.ready_at = self.sim.now() + length;
        self.inflict_all(subject, length, faults)
    }

    /// Does what a game's lobby would after an update that brought the events from `first` on.
    pub(super) fn attend(&mut self, id: MachineId, first: usize) {
        let (now, machine) = (self.sim.now(), &mut self.sim[id]);
        let session = &mut machine.session;
        let Some(me) = session.participants().find(|it| it.id == session.id()) else { return };
        self.fates[id.0].players = me.players.len();
        // A session may refuse any of these calls.
        for event in &machine.events[first..] {
            if let Event::SlotsRequested { peer, slots, .. } = *event {
                _ = session.set_slots(peer, slots);
            }
        }
        if matches!(session.status(), Status::Lobby { .. }) && now >= self.ready_at {
            if !me.is_ready {
                _ = session.set_ready(true);
            }
            if now >= self.ready_at + HOSTS_PATIENCE {
                _ = session.start();
            }
        }
    }

    /// Has a machine ask for other slots, or to watch. In a match that is for a spectator.
    pub(super) fn reseat(&mut self) {
        let may_ask = |&id: &MachineId| {
            let is_in_lobby = matches!(self.sim[id].session.status(), Status::Lobby { .. });
            self.sim[id].is_running() && (is_in_lobby || self.fates[id.0].players == 0)
        };
        let askers: Vec<_> = self.sim.ids().filter(may_ask).collect();
        if askers.is_empty() {
            return;
        }
        let id = pick(&mut self.lobby_rng, &askers);
        let mut free: Vec<_> = self.sim[id].session.free_slots().iter().collect();
        self.lobby_rng.shuffle(&mut free);
        let slots: Players =
            free.into_iter().take(pick(&mut self.lobby_rng, &[0, 1, 1, 1, 2])).collect();
        self.faults += 1;
        self.log.push((self.sim.now(), format!("{id} asks for the slots {slots:?}")));
        _ = self.sim[id].session.request_slots(slots);
    }

    /// Says who is wrong about the participants, or whose account the host has mixed up.
    pub(super) fn confusion(&self) -> Option<String> {
        let host = &self.sim[self.host()?].session;
        self.sim.ids().filter(|&id| self.is_awaited(id)).find_map(|id| {
            let (session, ticket) = (&self.sim[id].session, self.ticket(id));
            let players = session.local_players();
            if !session.participants().eq(host.participants()) {
                Some(format!("{id} lists {:?}", session.participants().collect::<Vec<_>>()))
            } else if !host.participants().any(|it| it.id == session.id() && it.players == players)
            {
                Some(format!("the host does not list {id} with {players:?}"))
            } else if players.iter().any(|player| host.ticket(player) != Some(&ticket)) {
                Some(format!("the host lacks the ticket of {id}"))
            } else {
                (!session.is_host() && session.ticket(session.id()).is_some())
                    .then(|| format!("{id} has a ticket, and is no host"))
            }
        })
    }

    /// A restarted machine has that of its predecessor.
    pub(super) fn ticket(&self, id: MachineId) -> [u8; 1] {
        self.fates[id.0].predecessor.map_or([id.0 as u8], |old| self.ticket(old))
    }
}
