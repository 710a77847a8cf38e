//! Runs a simulation through a plan, and keeps track of what was done to whom.

use std::fmt::Write;
use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::{Error, Game, Options, Session, Status};

use super::invariants::Watch;
use super::plan::{Fault, Plan};
use super::{Subject, Turn};
use crate::{MachineId, Simulation, Socket};

/// What was done to a machine, which may excuse how it ends.
#[derive(Default)]
pub(super) struct Fate {
    pub(super) watch: Watch,
    /// The machine that it joined through.
    pub(super) door: Option<MachineId>,
    /// How many players it asked for.
    pub(super) players: usize,
    /// The machine whose identity it has.
    pub(super) predecessor: Option<MachineId>,
    pub(super) is_latecomer: bool,
    pub(super) was_removed: bool,
    /// A second copy was started while it ran.
    pub(super) was_copied: bool,
    pub(super) was_corrupted: bool,
    pub(super) has_moved: bool,
    pub(super) has_left: bool,
    /// Its line has been strained, and has had a limit since.
    pub(super) has_limited_line: bool,
    /// When its session failed, nobody else was playing either.
    pub(super) failed_in_standstill: bool,
    /// It was out before the rematch.
    pub(super) was_judged: bool,
}

impl Fate {
    pub(super) fn is_leaving(&self) -> bool {
        self.has_left || self.was_removed
    }
}

pub(super) struct Storm<G: Game> {
    pub(super) sim: Simulation<G>,
    pub(super) plan: Plan,
    pub(super) fates: Vec<Fate>,
    pub(super) faults: u32,
    /// No machine with a damaged world has been the host.
    pub(super) is_pure: bool,
    pub(super) was_ended_early: bool,
    pub(super) rng: Rng,
    pub(super) arrivals_rng: Rng,
    pub(super) strain_rng: Rng,
    pub(super) lobby_rng: Rng,
    /// From when those in a lobby are ready.
    pub(super) ready_at: Duration,
    /// Machines under a strain, each with the time at which it ends.
    pub(super) strains: Vec<(MachineId, Duration)>,
    /// Machines that are down, each with the time at which it is started again.
    pub(super) comebacks: Vec<(MachineId, Duration)>,
    /// Each with the time at which it ends.
    pub(super) cuts: Vec<(MachineId, MachineId, Duration)>,
    pub(super) weather_until: Option<Duration>,
    is_calm: bool,
    pub(super) log: Vec<(Duration, String)>,
}

impl<G: Game> Storm<G> {
    pub(super) fn new(seed: u64, plan: Plan) -> Self {
        let mut sim = Simulation::new(seed);
        sim.set_conditions(plan.conditions);
        let mut links_rng = Rng::new(seed).stream(20);
        if links_rng.chance(0.25) {
            sim.network.borrow_mut().max_datagram = 1150;
        }
        Self {
            sim,
            plan,
            fates: Vec::new(),
            faults: 0,
            is_pure: true,
            was_ended_early: false,
            rng: Rng::new(seed).stream(2),
            arrivals_rng: Rng::new(seed).stream(4),
            strain_rng: Rng::new(seed).stream(5),
            lobby_rng: Rng::new(seed).stream(6),
            ready_at: Duration::ZERO,
            strains: Vec::new(),
            comebacks: Vec::new(),
            cuts: Vec::new(),
            weather_until: None,
            is_calm: false,
            log: Vec::new(),
        }
    }

    /// Adds the first machines. Most storms wait until they play.
    pub(super) fn gather(&mut self, subject: &mut impl Subject<Game = G>) -> Result<(), String> {
        for players in self.plan.machines.clone() {
            let options = self.plan.options::<G>(&mut self.rng, players);
            self.add(subject, players, options, self.sim.ids().next(), None)?;
        }
        self.hold_lobby(subject)?;
        // A lobby's faults may have called the match off.
        let is_whole = self.sim.ids().all(|id| self.sim[id].is_running())
            && self.fates.iter().all(|fate| !fate.has_moved && !fate.was_copied && !fate.has_left);
        // A short delay in lockstep slows a mesh down, and a spectator's delay counts in ticks.
        let deadline = self.sim.now() + Duration::from_secs(30);
        if self.rng.chance(0.8) && is_whole {
            while !self.is_everybody_playing() {
                self.run_for(Duration::from_millis(100), subject)?;
                if self.sim.now() > deadline {
                    return Err("the match did not start".to_owned());
                }
            }
        }
        Ok(())
    }

    /// Shows the results for a while. Returns false if no host is left for the rematch.
    pub(super) fn rematch(&mut self, subject: &mut impl Subject<Game = G>) -> Result<bool, String> {
        let (length, faults) = self.plan.results(&mut self.arrivals_rng);
        self.inflict_all(subject, length, faults)?;
        // One who came back for the results may have been elected before it heard of the end.
        let deadline = self.sim.now() + Duration::from_secs(10);
        while self.host().is_some_and(|host| self.sim[host].session.status() != Status::Ended)
            && self.sim.now() < deadline
        {
            self.run_for(Duration::from_millis(100), subject)?;
        }
        let Some(host) = self.host() else { return Ok(false) };
        self.sim.restart_history(true);
        self.sim.ids().for_each(|id| self.fates[id.0].was_judged = !self.sim[id].is_running());
        self.sim[host].world = subject.world();
        self.was_ended_early = false;
        self.sim[host].session.rematch().map_err(|error| format!("no rematch: {error}"))?;
        self.hold_lobby(subject)?;
        Ok(true)
    }

    /// Runs one schedule of faults, then heals the network.
    pub(super) fn rage(&mut self, subject: &mut impl Subject<Game = G>) -> Result<(), String> {
        let (length, mut faults) = self.plan.schedule(&mut self.rng);
        self.plan.add_arrivals(&mut self.arrivals_rng, length, &mut faults);
        Plan::add_strains(&mut self.strain_rng, length, &mut faults);
        if self.plan.has_lobby {
            Plan::add_reseats(&mut self.lobby_rng, length, &mut faults);
        }
        self.is_calm = false;
        self.inflict_all(subject, length, faults)?;
        self.is_calm = true;
        self.log.push((self.sim.now(), "calm".to_owned()));
        Ok(())
    }

    pub(super) fn inflict_all(
        &mut self,
        subject: &mut impl Subject<Game = G>,
        length: Duration,
        faults: Vec<(Duration, Fault)>,
    ) -> Result<(), String> {
        let start = self.sim.now();
        for (time, fault) in faults {
            self.run_for((start + time).saturating_sub(self.sim.now()), subject)?;
            self.inflict(subject, fault, start + length)?;
        }
        self.run_for((start + length).saturating_sub(self.sim.now()), subject)
    }

    pub(super) fn run_for(
        &mut self,
        length: Duration,
        subject: &mut impl Subject<Game = G>,
    ) -> Result<(), String> {
        let end = self.sim.now() + length;
        loop {
            let lifts = self
                .cuts
                .iter()
                .map(|(.., until)| *until)
                .chain(self.weather_until)
                .chain(self.comebacks.iter().chain(&self.strains).map(|(_, time)| *time));
            let deadline = lifts.fold(end, Duration::min);
            while let Some(id) = self.sim.step_with(deadline, |id| subject.observer(id)) {
                self.follow(id, subject).map_err(|problem| format!("{id}: {problem}"))?;
            }
            self.cuts.retain(|(.., until)| *until > deadline);
            self.apply_cuts();
            if self.weather_until.take_if(|until| *until <= deadline).is_some() {
                self.sim.set_conditions(self.plan.conditions);
            }
            for id in take_due(&mut self.strains, deadline) {
                self.relieve(subject, id);
            }
            for old in take_due(&mut self.comebacks, deadline) {
                self.come_back(subject, old)?;
            }
            if deadline == end {
                return Ok(());
            }
        }
    }

    /// Whether every running machine is in the match, and has confirmed a tick of late.
    pub(super) fn is_everybody_playing(&self) -> bool {
        self.sim
            .ids()
            .filter(|&id| self.is_awaited(id))
            .all(|id| self.fates[id.0].watch.is_playing(&self.sim[id], self.sim.now()))
    }

    /// Whether every running player shows the pause, whenever it arrived.
    pub(super) fn is_everybody_paused(&self) -> bool {
        let is_awaited = |&id: &MachineId| self.is_awaited(id) && self.fates[id.0].players > 0;
        self.sim.ids().filter(is_awaited).all(|id| self.sim[id].session.status() == Status::Paused)
    }

    /// One that a second copy has replaced at the results keeps showing them.
    pub(super) fn is_awaited(&self, id: MachineId) -> bool {
        let (machine, fate) = (&self.sim[id], &self.fates[id.0]);
        let is_replaced = fate.was_copied && machine.session.status() == Status::Ended;
        machine.is_running() && !fate.was_removed && !is_replaced
    }

    /// A call may come at a bad moment, and is then refused.
    pub(super) fn tell_hosts(
        &mut self,
        call: impl Fn(&mut Session<G, Socket>) -> Result<(), Error>,
    ) {
        for id in self.sim.ids() {
            if self.sim[id].is_running() && self.sim[id].session.is_host() {
                _ = call(&mut self.sim[id].session);
            }
        }
    }

    pub(super) fn story(&self) -> String {
        let mut story = format!("{:?}\n", self.plan);
        for (time, line) in &self.log {
            _ = writeln!(story, "{:8.3} {line}", time.as_secs_f64());
        }
        for id in self.sim.ids() {
            let (machine, session) = (&self.sim[id], &self.sim[id].session);
            let (players, role) =
                (session.local_players(), if session.is_host() { "host" } else { "guest" });
            _ = writeln!(
                story,
                "{:8.3} {id}, {role} {players:?}: {session:?} {:?}",
                self.sim.now().as_secs_f64(),
                machine.error
            );
        }
        story
    }

    fn follow(
        &mut self,
        id: MachineId,
        subject: &mut impl Subject<Game = G>,
    ) -> Result<(), String> {
        if self.sim[id].error.is_some() {
            let plays = |other: MachineId| {
                self.fates[other.0].watch.is_playing(&self.sim[other], self.sim.now())
            };
            self.fates[id.0].failed_in_standstill = !self.sim.ids().any(plays);
        }
        let (now, fate) = (self.sim.now(), &mut self.fates[id.0]);
        let machine = &mut self.sim[id];
        self.is_pure &= !(fate.was_corrupted && machine.session.is_host());
        let first_event = fate.watch.events_read;
        fate.watch.check(machine, now, self.plan.tick_rate, |line| {
            self.log.push((now, format!("  {id}: {line}")))
        })?;
        if self.plan.has_lobby {
            self.attend(id, first_event);
        }
        subject.play(Turn {
            id,
            machine: &mut self.sim[id],
            rng: &mut self.rng,
            is_calm: self.is_calm,
            now,
        })
    }

    pub(super) fn is_host_leaving(&self) -> bool {
        self.host().is_some_and(|host| self.fates[host.0].has_left)
    }

    pub(super) fn host(&self) -> Option<MachineId> {
        self.sim.ids().find(|&id| self.sim[id].is_running() && self.sim[id].session.is_host())
    }

    pub(super) fn add(
        &mut self,
        subject: &impl Subject<Game = G>,
        players: usize,
        options: Options,
        door: Option<MachineId>,
        predecessor: Option<MachineId>,
    ) -> Result<MachineId, String> {
        let id = MachineId(self.fates.len());
        let is_latecomer = id.0 >= self.plan.machines.len();
        self.fates.push(Fate { door, players, predecessor, is_latecomer, ..Fate::default() });
        let mut options = options.ticket(self.ticket(id));
        if let Some(door) = door.filter(|_| self.plan.is_encrypted) {
            options = options.expect_host(self.sim[door].session.id());
        }
        let added = match door {
            Some(door) => self.sim.join(subject.world(), door, options),
            None => self.sim.host(subject.world(), self.plan.settings.clone(), options),
        };
        self.widen_lines(subject);
        added.map_err(|error| error.to_string())
    }

    pub(super) fn apply_cuts(&mut self) {
        self.sim.heal();
        self.cuts.iter().for_each(|&(from, to, _)| self.sim.cut(from, to));
    }
}

fn take_due(list: &mut Vec<(MachineId, Duration)>, now: Duration) -> Vec<MachineId> {
    list.extract_if(.., |(_, time)| *time <= now).map(|(id, _)| id).collect()
}
