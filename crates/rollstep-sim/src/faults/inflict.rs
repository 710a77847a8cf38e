//! What each fault does to a simulation.

use std::time::Duration;

use rollstep::{Game, Status, Topology};

use super::Subject;
use super::lobby::people;
use super::plan::{Fault, pick};
use super::storm::Storm;
use crate::MachineId;

impl<G: Game> Storm<G> {
    pub(super) fn inflict(
        &mut self,
        subject: &mut impl Subject<Game = G>,
        fault: Fault,
        storm_end: Duration,
    ) -> Result<(), String> {
        let now = self.sim.now();
        let until = |length| (now + length).min(storm_end);
        if let Fault::Strain(strain, length) = fault {
            self.strain(strain, until(length) - now);
            return Ok(());
        }
        if fault == Fault::Reseat {
            self.reseat();
            return Ok(());
        }
        let mut others: Vec<_> = self.sim.ids().filter(|&id| self.sim[id].is_running()).collect();
        self.rng.shuffle(&mut others);
        let is_for_host = matches!(
            fault,
            Fault::Join(_) | Fault::Pause | Fault::Resume | Fault::End | Fault::Kick
        );
        let hosts_share = if matches!(fault, Fault::Restart(_)) { 0.3 } else { 0.15 };
        let host = self.host().filter(|_| is_for_host || self.rng.chance(hosts_share));
        let Some(id) = host.or(others.first().copied()) else { return Ok(()) };
        others.retain(|&other| other != id);
        self.faults += 1;
        self.log.push((
            now,
            format!(
                "{fault:?} on {id}, others {:?}",
                others.iter().map(|id| id.0).collect::<Vec<_>>()
            ),
        ));
        let machine = &mut self.sim[id];
        // As in `tell_hosts`, a session may refuse a call.
        match fault {
            Fault::Weather { loss, extra_delay, length } => {
                self.sim.set_conditions(
                    self.plan.conditions.loss(loss).burst(3.0).delay(self.plan.delay + extra_delay),
                );
                self.weather_until = Some(until(length));
            }
            Fault::Cut { both_ways, length } => {
                for &other in others.iter().take(1) {
                    self.cuts.push((id, other, until(length)));
                    self.cuts.extend(both_ways.then(|| (other, id, until(length))));
                }
            }
            Fault::Mute { is_deaf, length } => {
                let cut = |&other| {
                    if is_deaf { (other, id, until(length)) } else { (id, other, until(length)) }
                };
                self.cuts.extend(others.iter().map(cut));
            }
            Fault::Partition { companions, length } => {
                let (side, rest) = others.split_at(companions.min(others.len()));
                for &inside in side.iter().chain([&id]) {
                    self.cuts.extend(rest.iter().flat_map(|&other| {
                        [(inside, other, until(length)), (other, inside, until(length))]
                    }));
                }
            }
            Fault::Freeze(length) => machine.freeze(until(length) - now),
            Fault::Crash => machine.crash(),
            Fault::Restart(downtime) if !self.fates[id.0].has_left => {
                machine.crash();
                self.comebacks.push((id, until(downtime)));
            }
            Fault::SecondCopy
                if machine.session.topology() == Topology::Server && !machine.session.is_host() =>
            {
                self.fates[id.0].was_copied = true;
                self.come_back(subject, id)?;
            }
            Fault::Restart(_) | Fault::SecondCopy | Fault::Strain(..) | Fault::Reseat => {}
            Fault::Leave => {
                machine.session.leave();
                self.fates[id.0].has_left = true;
            }
            Fault::Kick => {
                let victim =
                    others.first().and_then(|&it| self.sim[it].session.local_players().first());
                if let Some(player) = victim
                    && self.sim[id].session.kick(player, "a test").is_ok()
                {
                    // The slot may have changed hands, and a joiner does not know its slot yet.
                    let is_outdated =
                        others.first().is_some_and(|it| self.fates[it.0].is_leaving());
                    for other in others {
                        let players = self.sim[other].session.local_players();
                        let is_joining = players.is_empty() && self.fates[other.0].players > 0;
                        let had_it = self.fates[other.0].predecessor.is_some_and(|old| {
                            self.sim[old].session.local_players().contains(player)
                        });
                        self.fates[other.0].was_removed |=
                            players.contains(player) || is_joining && (is_outdated || had_it);
                    }
                }
            }
            Fault::Drift(share) => machine.set_clock_drift(share),
            Fault::FrameRate(hertz) => machine.set_frame_rate(hertz),
            // Two that move at once have no way to find each other.
            Fault::NewAddress if self.fates.iter().any(|fate| fate.has_moved) => {}
            Fault::NewAddress => {
                self.fates[id.0].has_moved = true;
                self.sim.change_address(id);
            }
            Fault::Join(players) => {
                let options = self.plan.options::<G>(&mut self.rng, players);
                let newcomer = self.add(subject, players, options, Some(id), None)?;
                self.sim[newcomer].set_frame_rate(pick(&mut self.rng, &[30, 60]));
            }
            Fault::Switch(mode) => _ = machine.session.set_mode(mode),
            Fault::Delay(delay) => _ = machine.session.set_input_delay(delay),
            Fault::Corrupt
                if machine.session.status() == Status::Playing && !self.was_ended_early =>
            {
                subject.corrupt(&mut machine.world);
                self.fates[id.0].was_corrupted = true;
            }
            Fault::Corrupt => {}
            Fault::RequestRepair => machine.session.request_repair(),
            Fault::Pause => _ = machine.session.pause(),
            Fault::Resume => _ = machine.session.resume(),
            Fault::End => self.was_ended_early |= machine.session.end().is_ok(),
        }
        self.apply_cuts();
        Ok(())
    }

    /// The machine's successor dials somebody whom it was playing with, as a game would.
    pub(super) fn come_back(
        &mut self,
        subject: &impl Subject<Game = G>,
        old: MachineId,
    ) -> Result<(), String> {
        let (session, fate) = (&self.sim[old].session, &self.fates[old.0]);
        let is_fellow = |&id: &MachineId| {
            let other = &self.sim[id];
            id != old
                && other.is_running()
                && !self.fates[id.0].is_leaving()
                && self.fates[id.0].predecessor != Some(old)
                && !(other.session.local_players() & (people(session) - session.local_players()))
                    .is_empty()
        };
        let fellows: Vec<_> = self.sim.ids().filter(is_fellow).collect();
        let is_mesh = session.topology() == Topology::Mesh;
        let door = if is_mesh && !fellows.is_empty() {
            Some(pick(&mut self.arrivals_rng, &fellows))
        } else {
            // A member that played on alone has nobody to come back to.
            fate.door
                .filter(|_| !session.is_host() && (!is_mesh || session.local_players().is_empty()))
        };
        let Some(door) = door else { return Ok(()) };
        let (players, was_removed) = (fate.players, fate.was_removed);
        let options = self
            .plan
            .options::<G>(&mut self.arrivals_rng, players)
            .identity(session.identity().clone());
        let new = self.add(subject, players, options, Some(door), Some(old))?;
        self.fates[new.0].was_removed = was_removed;
        self.log.push((self.sim.now(), format!("{old} comes back as {new}, through {door}")));
        Ok(())
    }
}
