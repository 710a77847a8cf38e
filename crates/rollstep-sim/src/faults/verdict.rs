//! Whether a match ended as it should have.

use std::time::Duration;

use rollstep::{Disconnection, Error, Event, Game, Players, Refusal, Tick, Topology};

use super::Subject;
use super::lobby::people;
use super::storm::{Fate, Storm};
use crate::MachineId;

const NEWS_SPREADS: Duration = Duration::from_secs(1);

/// Returns whether the match was played to its end.
pub(super) fn judge<S: Subject>(storm: &Storm<S::Game>, subject: &mut S) -> Result<bool, String> {
    let sim = &storm.sim;
    // Guests who never heard of the rematch still stand at the end of the last match, as do those
    // who arrived at its results.
    let has_run_nothing = |id: MachineId| match sim[id].stays() {
        [stay] => stay.start() == stay.end() && storm.fates[id.0].predecessor.is_some(),
        stays => stays.is_empty(),
    };
    let mut endings = sim
        .ids()
        .filter(|&id| !sim[id].stays().is_empty() && (sim[id].is_running() || !has_run_nothing(id)))
        .filter_map(|id| storm.fates[id.0].watch.ending)
        .filter(|&ending| !is_forgotten(storm, ending) && !is_stragglers(storm, ending));
    let ending = endings.next();
    // With views, each has the hash of its own part.
    let has_views = storm.plan.views.is_some();
    if endings.any(|other| ending.is_some_and(|it| it.0 != other.0 || it != other && !has_views)) {
        return Err("the machines ended on different states".to_owned());
    }
    if sim.ids().all(|id| !sim[id].is_running() || has_run_nothing(id)) {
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
    if let Some(id) = sim.ids().find(|&id| has_lost_slots(storm, id)) {
        return Err(format!("{id} did not get its predecessor's slots"));
    }
    let was_damaged = |id: MachineId, _| storm.fates[id.0].was_corrupted || !storm.is_pure;
    sim.check_but(subject.world(), was_damaged).map_err(|divergence| divergence.to_string())?;
    subject.after_match(sim, storm.is_pure)?;
    Ok(sim.running().any(|machine| machine.session.is_host()))
}

/// Whether a mesh's host that was a quorum by itself came to this end, and was then restarted.
/// Members who missed it play on.
fn is_forgotten<G: Game>(storm: &Storm<G>, ending: (Tick, u64)) -> bool {
    storm.fates.iter().filter_map(|fate| fate.predecessor).any(|old| {
        let session = &storm.sim[old].session;
        storm.fates[old.0].watch.ending == Some(ending)
            && session.is_host()
            && 2 * session.local_players().len() >= people(session).len()
            && has_new_host(storm)
    })
}

/// Whether this is the end of a damaged member that missed its host's, and then took its place.
fn is_stragglers<G: Game>(storm: &Storm<G>, ending: (Tick, u64)) -> bool {
    let hosts_ended = |id: MachineId| {
        let was_host = storm.sim[id].session.is_host() || storm.fates[id.0].has_left;
        was_host && is_lost(storm, id) && storm.fates[id.0].watch.ending.is_some()
    };
    let is_damaged_host = |id: MachineId| {
        let Fate { was_corrupted, watch, .. } = &storm.fates[id.0];
        *was_corrupted && watch.ending == Some(ending) && storm.sim[id].session.is_host()
    };
    has_new_host(storm) && storm.sim.ids().any(hosts_ended) && storm.sim.ids().any(is_damaged_host)
}

fn has_lost_slots<G: Game>(storm: &Storm<G>, id: MachineId) -> bool {
    let (me, now) = (storm.sim[id].session.id(), storm.sim[id].session.local_players());
    let is_wish = |event: &Event| matches!(*event, Event::SlotsRequested { peer, slots, .. } if (peer, slots) == (me, now));
    let has_asked = || storm.sim.ids().any(|host| storm.sim[host].events.iter().any(is_wish));
    kept_slots(storm, id).is_some_and(|kept| !now.is_empty() && now != kept && !has_asked())
}

/// The slots that a restarted machine has a right to.
fn kept_slots<G: Game>(storm: &Storm<G>, id: MachineId) -> Option<Players> {
    let old = storm.fates[id.0].predecessor?;
    let (fate, slots) = (&storm.fates[old.0], storm.sim[old].session.local_players());
    let may_be_void = fate.is_latecomer && has_new_host(storm);
    // A second copy's goodbye gives them up too.
    let has_copy_left = storm.sim.ids().any(|copy| {
        copy < id && storm.fates[copy.0].predecessor == Some(old) && storm.fates[copy.0].has_left
    });
    let has_left = fate.is_leaving() || has_copy_left;
    (!slots.is_empty() && !may_be_void && !has_left && !fate.was_judged).then_some(slots)
}

fn has_new_host<G: Game>(storm: &Storm<G>) -> bool {
    storm.sim.ids().any(|id| {
        storm.sim[id].events.iter().any(|event| matches!(event, Event::HostChanged { .. }))
    })
}

/// Whether another machine has had its identity while it ran.
fn has_second_copy<G: Game>(storm: &Storm<G>, id: MachineId) -> bool {
    let has_twin = storm.fates[id.0].predecessor.is_some()
        || storm.fates.iter().any(|fate| fate.predecessor == Some(id));
    has_twin && storm.fates.iter().any(|fate| fate.was_copied)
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
    if is_one_restart(storm) {
        return true;
    }
    // One that has moved may be in reach only through a relay, which may be the one that is lost.
    let is_in_reach = |&id: &MachineId| !is_lost(storm, id) && !storm.fates[id.0].has_moved;
    let survivors = || {
        sim.ids()
            .filter(has_played)
            .filter(is_in_reach)
            .filter(|id| storm.fates[id.0].watch.is_seated)
    };
    // A seat that is confirmed counts before any machine has run its tick.
    let was_joining =
        |&id: &MachineId| !storm.fates[id.0].watch.is_seated && !sim[id].stays().is_empty();
    let half_joined: usize =
        sim.ids().filter(was_joining).map(|id| storm.fates[id.0].players).sum();
    // So does one from the lobby, whose machine the host has missed since before the first tick.
    let never_heard = if has_played(&first) { 0 } else { storm.fates[first.0].watch.unheard.len() };
    let has_majority = |id: MachineId| {
        // A join counts only where it is known to all, which it is to those who have long played on.
        let known_since = storm.fates[id.0].watch.confirmed_at;
        let is_back = |other: &MachineId| {
            let Fate { predecessor, watch, .. } = &storm.fates[other.0];
            let margin = if is_lost(storm, id) { NEWS_SPREADS } else { Duration::ZERO };
            let needs_proof = is_lost(storm, id) || predecessor.is_some();
            !needs_proof || watch.joined_at.is_none_or(|time| time + margin <= known_since)
        };
        let alive = survivors().filter(is_back).flat_map(|id| sim[id].session.local_players());
        let players = people(&sim[id].session);
        // A host may have voted out those whom it did not hear, just before it was lost.
        let was_host = is_lost(storm, id) && sim[id].session.is_host();
        let doubtful = if was_host { storm.fates[id.0].watch.unheard } else { Players::NONE };
        2 * ((players & alive.collect()) - doubtful).len()
            > players.len() + half_joined + never_heard
    };
    survivors().next().is_some() && sim.ids().filter(has_played).all(has_majority)
}

/// Whether all that a mesh has lost is one machine, which came back to another that was still in it.
fn is_one_restart<G: Game>(storm: &Storm<G>) -> bool {
    let is_dropped =
        |event: &Event| matches!(event, Event::Reconnecting { reason: Disconnection::Dropped, .. });
    let is_member = |id: MachineId| {
        storm.fates[id.0].watch.first_played.is_some()
            && !storm.sim[id].stays().is_empty()
            && !storm.sim[id].events.iter().any(is_dropped)
    };
    // One who does not know that the door has joined does not answer its proposal.
    let is_known = |door: MachineId| {
        let players = storm.sim[door].session.local_players();
        let knows = |id: MachineId| (players - people(&storm.sim[id].session)).is_empty();
        storm.sim.ids().filter(|&id| is_member(id) && !is_lost(storm, id)).all(knows)
    };
    let mut lost = storm.sim.ids().filter(|&id| is_lost(storm, id));
    let (Some(old), None) = (lost.next(), lost.next()) else { return false };
    let is_back = |fate: &Fate| {
        fate.predecessor == Some(old)
            && fate.door.is_some_and(|door| is_member(door) && is_known(door))
    };
    // One that is out of the match just then, or has yet to load it, is a second loss.
    let is_accounted_for = |id: MachineId| {
        let fate = &storm.fates[id.0];
        let is_outsider =
            fate.players == 0 || fate.is_latecomer && storm.sim[id].stays().is_empty();
        let is_no_loss = (is_outsider || is_member(id)) && !has_missed_its_seat(storm, id);
        id == old || fate.predecessor == Some(old) || is_no_loss
    };
    storm.fates.iter().any(is_back)
        && storm.fates.iter().all(|fate| !fate.has_moved)
        && storm.sim.ids().all(is_accounted_for)
}

/// Whether a latecomer was given slots, and was cut off before it had run the tick of its joining.
fn has_missed_its_seat<G: Game>(storm: &Storm<G>, id: MachineId) -> bool {
    let session = &storm.sim[id].session;
    let is_missed = |event: &Event| matches!(*event, Event::Joined { peer, tick, .. } if peer == Some(session.id()) && tick > session.confirmed_tick());
    storm.fates[id.0].is_latecomer
        && storm.sim.ids().any(|other| storm.sim[other].events.iter().any(is_missed))
}

fn is_excused<G: Game>(storm: &Storm<G>, id: MachineId, error: &Error) -> bool {
    let fate = &storm.fates[id.0];
    let is_door_gone = fate
        .door
        .is_some_and(|door| !storm.sim[door].is_running() || storm.fates[door.0].has_moved);
    let has_played = fate.watch.first_played.is_some();
    let is_findable = |other: MachineId| {
        let Fate { watch, has_moved, .. } = &storm.fates[other.0];
        let (machine, reached) = (&storm.sim[other], storm.sim[id].session.confirmed_tick());
        // One that was frozen confirms old ticks late, so both the time and the tick must fit.
        let is_known = watch.first_played.is_some_and(|time| time <= fate.watch.confirmed_at)
            && machine.stays().first().is_none_or(|stay| stay.start() <= reached);
        // A joiner learns addresses from the host, which has none of those that it reaches by a relay.
        let was_joining = fate.players > 0 && !fate.watch.is_seated;
        is_known
            && (!was_joining || storm.sim.traffic(id, other).datagrams > 0)
            && !has_moved
            && machine.is_running()
            && !(machine.session.local_players() & people(&storm.sim[id].session)).is_empty()
    };
    let knows_nobody =
        storm.sim[id].session.topology() == Topology::Mesh && !storm.sim.ids().any(is_findable);
    let has_no_host = storm.sim.running().all(|machine| !machine.session.is_host());
    let was_crowded_out = storm.fates.iter().any(|fate| fate.is_latecomer);
    let mut ancestors =
        std::iter::successors(Some(fate), |it| Some(&storm.fates[it.predecessor?.0]));
    ancestors.any(|it| it.was_removed)
        || fate.was_judged
        || storm.was_ended_early
        || match error {
            // Others may be given the slots of one who has no seat yet.
            Error::Refused(Refusal::Full)
                if storm.plan.has_lobby
                    && storm.sim[id].session.local_players().is_empty()
                    && kept_slots(storm, id).is_none() =>
            {
                true
            }
            // An election may void a latecomer's joining, and with it the claim to a slot.
            Error::Refused(Refusal::Full) => {
                (!has_played && kept_slots(storm, id).is_none()
                    || fate.is_latecomer && has_new_host(storm))
                    && was_crowded_out
            }
            Error::Refused(Refusal::Over) => storm.plan.matches > 1,
            Error::Replaced | Error::HostLost if has_second_copy(storm, id) => true,
            // One who gives up may thereby give the rest a majority.
            Error::NoMajority | Error::HostLost
                if fate.failed_in_standstill && !must_survive(storm) =>
            {
                true
            }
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
