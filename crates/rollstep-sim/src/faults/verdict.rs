//! Whether a match ended as it should have.

use rollstep::{Error, Game, Players, Refusal, Topology};

use super::Subject;
use super::storm::{Fate, Storm};
use crate::{Machine, MachineId};

/// Returns whether the match was played to its end.
pub(super) fn judge<S: Subject>(storm: &Storm<S::Game>, subject: &mut S) -> Result<bool, String> {
    let sim = &storm.sim;
    let mut endings = sim
        .ids()
        .filter(|&id| !sim[id].stays().is_empty())
        .filter_map(|id| storm.fates[id.0].watch.ending);
    let ending = endings.next();
    if endings.any(|other| Some(other) != ending) {
        return Err("the machines ended on different states".to_owned());
    }
    // Guests who never heard of the rematch still stand at the end of the last match.
    if sim.ids().all(|id| !sim[id].is_running() || sim[id].stays().is_empty()) {
        return if must_survive(storm) {
            Err("the match died although enough of it survived".to_owned())
        } else {
            Ok(false)
        };
    }
    if let Some(id) = sim
        .ids()
        .find(|&id| sim[id].error.as_ref().is_some_and(|error| !is_excused(storm, id, error)))
    {
        return Err(format!("{id} dropped out of a match that went on"));
    }
    let was_damaged = |id: MachineId, _| storm.fates[id.0].was_corrupted || !storm.is_pure;
    sim.check_but(subject.world(), was_damaged).map_err(|divergence| divergence.to_string())?;
    subject.after_match(sim, storm.is_pure)?;
    Ok(sim.running().any(|machine| machine.session.is_host()))
}

/// Whether it crashed, left or was removed, as opposed to giving up.
fn is_lost<G: Game>(storm: &Storm<G>, id: MachineId) -> bool {
    let machine = &storm.sim[id];
    !machine.is_running() && machine.error.is_none() || storm.fates[id.0].was_removed
}

/// The server survived, or a strict majority of the players did, as every machine last knew them.
fn must_survive<G: Game>(storm: &Storm<G>) -> bool {
    let (sim, first) = (&storm.sim, MachineId(0));
    // A latecomer may take a slot that one of the first machines needed.
    let was_short = matches!(sim[first].error, Some(Error::TooFewPlayers { .. }))
        && sim.ids().any(|id| {
            !storm.fates[id.0].is_latecomer && sim[id].error == Some(Error::Refused(Refusal::Full))
        });
    if storm.was_ended_early || was_short {
        return false;
    }
    if sim.ids().all(|id| !is_lost(storm, id) && !storm.fates[id.0].has_moved) {
        return true;
    }
    let has_played = |id: &MachineId| {
        storm.fates[id.0].watch.first_played.is_some() && !sim[*id].stays().is_empty()
    };
    if sim[first].session.topology() == Topology::Server {
        return !is_lost(storm, first) && has_played(&first);
    }
    // One that has moved may be in reach only through a relay, which may be the one that is lost.
    let is_in_reach = |&id: &MachineId| !is_lost(storm, id) && !storm.fates[id.0].has_moved;
    let survivors = || sim.ids().filter(has_played).filter(is_in_reach);
    let alive: Players = survivors().flat_map(|id| sim[id].session.local_players()).collect();
    let has_majority = |machine: &Machine<G>| {
        let players = machine.session.players();
        2 * (players & alive).len() > players.len()
    };
    survivors().next().is_some() && sim.ids().filter(has_played).all(|id| has_majority(&sim[id]))
}

fn is_excused<G: Game>(storm: &Storm<G>, id: MachineId, error: &Error) -> bool {
    let fate = &storm.fates[id.0];
    let is_door_gone = fate
        .door
        .is_some_and(|door| !storm.sim[door].is_running() || storm.fates[door.0].has_moved);
    let has_played = fate.watch.first_played.is_some();
    let is_findable = |other: MachineId| {
        let Fate { watch, has_moved, .. } = &storm.fates[other.0];
        let is_known = watch.first_played.is_some_and(|time| time <= fate.watch.confirmed_at);
        let machine = &storm.sim[other];
        is_known
            && !has_moved
            && machine.is_running()
            && !machine.session.local_players().is_empty()
    };
    let knows_nobody =
        storm.sim[id].session.topology() == Topology::Mesh && !storm.sim.ids().any(is_findable);
    let has_no_host = storm.sim.running().all(|machine| !machine.session.is_host());
    let has_new_host =
        !storm.sim[MachineId(0)].session.is_host() || !storm.sim[MachineId(0)].is_running();
    let was_crowded_out = storm.fates.iter().any(|fate| fate.is_latecomer);
    fate.was_removed
        || fate.was_judged
        || storm.was_ended_early
        || match error {
            // An election may void a latecomer's joining, and with it the claim to a slot.
            Error::Refused(Refusal::Full) => {
                (!has_played || fate.is_latecomer && has_new_host) && was_crowded_out
            }
            Error::Refused(Refusal::Over) => storm.plan.matches > 1,
            Error::NoAnswer { .. } | Error::HostLost | Error::HostLeft(_) | Error::NoMajority => {
                if has_played {
                    knows_nobody
                } else {
                    is_door_gone || has_no_host
                }
            }
            _ => false,
        }
}
