//! Inflicts a plan's faults on a simulation.

use std::fmt::Write;
use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::{Error, Game, Session, Status};

use super::invariants::Watch;
use super::plan::{Fault, Plan, pick};
use super::{Subject, Turn};
use crate::{MachineId, Simulation, Socket};

/// What was done to a machine, which may excuse how it ends.
#[derive(Default)]
pub(super) struct Fate {
    pub(super) watch: Watch,
    /// The machine that it joined through.
    pub(super) door: Option<MachineId>,
    pub(super) is_latecomer: bool,
    pub(super) was_removed: bool,
    pub(super) was_corrupted: bool,
    pub(super) has_moved: bool,
    has_left: bool,
    /// It was out before the rematch.
    pub(super) was_judged: bool,
}

pub(super) struct Storm<G: Game> {
    pub(super) sim: Simulation<G>,
    pub(super) plan: Plan,
    pub(super) fates: Vec<Fate>,
    pub(super) faults: u32,
    /// No machine with a damaged world has been the host.
    pub(super) is_pure: bool,
    pub(super) was_ended_early: bool,
    rng: Rng,
    /// Each with the time at which it ends.
    cuts: Vec<(MachineId, MachineId, Duration)>,
    weather_until: Option<Duration>,
    is_calm: bool,
    log: Vec<(Duration, String)>,
}

impl<G: Game> Storm<G> {
    pub(super) fn new(seed: u64, plan: Plan) -> Self {
        let mut sim = Simulation::new(seed);
        sim.set_conditions(plan.conditions);
        Self {
            sim,
            plan,
            fates: Vec::new(),
            faults: 0,
            is_pure: true,
            was_ended_early: false,
            rng: Rng::new(seed).stream(2),
            cuts: Vec::new(),
            weather_until: None,
            is_calm: false,
            log: Vec::new(),
        }
    }

    /// Adds the first machines. Most storms wait until they play.
    pub(super) fn gather(&mut self, subject: &mut impl Subject<Game = G>) -> Result<(), String> {
        for players in self.plan.machines.clone() {
            self.add(subject, players, self.sim.ids().next())?;
        }
        if self.rng.chance(0.8) {
            while !self.is_everybody_playing() {
                self.run_for(Duration::from_millis(100), subject)?;
                if self.sim.now() > Duration::from_secs(20) {
                    return Err("the match did not start".to_owned());
                }
            }
        }
        Ok(())
    }

    pub(super) fn rematch(&mut self, subject: &mut impl Subject<Game = G>) -> Result<(), String> {
        let host = self.host().ok_or("there is no host for the rematch")?;
        self.sim.restart_history(true);
        self.sim.ids().for_each(|id| self.fates[id.0].was_judged = !self.sim[id].is_running());
        self.sim[host].world = subject.world();
        self.was_ended_early = false;
        self.sim[host].session.rematch().map_err(|error| format!("no rematch: {error}"))
    }

    /// Runs one schedule of faults, then heals the network.
    pub(super) fn rage(&mut self, subject: &mut impl Subject<Game = G>) -> Result<(), String> {
        let (start, (length, faults)) = (self.sim.now(), self.plan.schedule(&mut self.rng));
        self.is_calm = false;
        for (time, fault) in faults {
            self.run_for((start + time).saturating_sub(self.sim.now()), subject)?;
            self.inflict(subject, fault, start + length)?;
        }
        self.run_for((start + length).saturating_sub(self.sim.now()), subject)?;
        self.is_calm = true;
        self.log.push((self.sim.now(), "calm".to_owned()));
        Ok(())
    }

    pub(super) fn run_for(
        &mut self,
        length: Duration,
        subject: &mut impl Subject<Game = G>,
    ) -> Result<(), String> {
        let end = self.sim.now() + length;
        loop {
            let lifts = self.cuts.iter().map(|(.., until)| *until).chain(self.weather_until);
            let deadline = lifts.fold(end, Duration::min);
            while let Some(id) = self.sim.step(deadline) {
                self.follow(id, subject).map_err(|problem| format!("{id}: {problem}"))?;
            }
            self.cuts.retain(|(.., until)| *until > deadline);
            self.apply_cuts();
            if self.weather_until.take_if(|until| *until <= deadline).is_some() {
                self.sim.set_conditions(self.plan.conditions);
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
            .filter(|&id| self.sim[id].is_running() && !self.fates[id.0].was_removed)
            .all(|id| self.fates[id.0].watch.is_playing(&self.sim[id], self.sim.now()))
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
        let (now, fate) = (self.sim.now(), &mut self.fates[id.0]);
        let machine = &mut self.sim[id];
        self.is_pure &= !(fate.was_corrupted && machine.session.is_host());
        fate.watch.check(machine, now, self.plan.tick_rate, |line| {
            self.log.push((now, format!("  {id}: {line}")))
        })?;
        subject.play(Turn { id, machine, rng: &mut self.rng, is_calm: self.is_calm })
    }

    pub(super) fn is_host_leaving(&self) -> bool {
        self.host().is_some_and(|host| self.fates[host.0].has_left)
    }

    fn host(&self) -> Option<MachineId> {
        self.sim.ids().find(|&id| self.sim[id].is_running() && self.sim[id].session.is_host())
    }

    fn add(
        &mut self,
        subject: &impl Subject<Game = G>,
        players: usize,
        door: Option<MachineId>,
    ) -> Result<(), String> {
        let options = self.plan.options(&mut self.rng, players);
        let id = match door {
            Some(door) => self.sim.join(subject.world(), door, options),
            None => self.sim.host(subject.world(), self.plan.settings.clone(), options),
        };
        let is_latecomer = id.map_err(|error| error.to_string())?.0 >= self.plan.machines.len();
        self.fates.push(Fate { door, is_latecomer, ..Fate::default() });
        Ok(())
    }

    fn apply_cuts(&mut self) {
        self.sim.heal();
        self.cuts.iter().for_each(|&(from, to, _)| self.sim.cut(from, to));
    }

    fn inflict(
        &mut self,
        subject: &mut impl Subject<Game = G>,
        fault: Fault,
        storm_end: Duration,
    ) -> Result<(), String> {
        let mut others: Vec<_> = self.sim.ids().filter(|&id| self.sim[id].is_running()).collect();
        self.rng.shuffle(&mut others);
        let is_for_host = matches!(
            fault,
            Fault::Join(_) | Fault::Pause | Fault::Resume | Fault::End | Fault::Kick
        );
        let host = self.host().filter(|_| is_for_host || self.rng.chance(0.15));
        let Some(id) = host.or(others.first().copied()) else { return Ok(()) };
        others.retain(|&other| other != id);
        let now = self.sim.now();
        let until = |length| (now + length).min(storm_end);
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
            Fault::Leave => {
                machine.session.leave();
                self.fates[id.0].has_left = true;
            }
            Fault::Kick => {
                let victim = others.first().and_then(|&other| {
                    Some((other, self.sim[other].session.local_players().first()?))
                });
                if let Some((other, player)) = victim {
                    self.fates[other.0].was_removed |=
                        self.sim[id].session.kick(player, "a test").is_ok();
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
                self.add(subject, players, Some(id))?;
                let newcomer = MachineId(self.fates.len() - 1);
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
}
