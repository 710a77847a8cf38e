//! Whole matches in virtual time.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::ops::{Index, IndexMut};
use std::rc::Rc;
use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::transport::Conditions;
use rollstep::{
    Error, Game, Observer, Options, Player, Record, Session, Settings, Status, Tick, Topology,
};

use crate::history::Canon;
use crate::network::Network;
use crate::{Divergence, Machine, MachineId, Socket, Stay, Traffic};

type Script<G> = Box<dyn FnMut(Player, Tick, &G) -> <G as Game>::Input>;

/// Real sessions on a virtual network and a virtual clock. Index it with a [`MachineId`] to reach a
/// machine's session and world. Each machine has an observer of type `O`.
///
/// ```
/// # use rollstep::{Game, Options, Settings, Step, Tick, transport::Conditions};
/// # use {rollstep_sim::Simulation, std::time::Duration};
/// # #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// # struct Race { positions: [i32; 2] }
/// # impl Game for Race {
/// #     type Input = i8;
/// #     fn step(&mut self, step: &mut Step<Self>) {
/// #         for (player, input) in step.inputs() { self.positions[player.index()] += i32::from(*input); }
/// #     }
/// # }
/// let mut sim = Simulation::new(7);
/// sim.set_conditions(Conditions::new().delay(Duration::from_millis(50)).loss(0.2));
/// sim.set_inputs(|_player, tick, _world| (tick.get() / 10 % 3) as i8);
/// let settings = Settings::mesh(2).last_tick(Tick::new(600));
/// let host = sim.host(Race::default(), settings, Options::new())?;
/// sim.join(Race::default(), host, Options::new())?;
/// assert!(sim.run_to_end(Duration::from_secs(20)));
/// sim.check(Race::default())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Simulation<G: Game, O = ()> {
    machines: Vec<Machine<G, O>>,
    pub(crate) network: Rc<RefCell<Network>>,
    rng: Rng,
    script: Option<Script<G>>,
    keeps_history: bool,
}

impl<G: Game> Simulation<G> {
    /// A perfect network without machines. The seed decides everything that is left to chance.
    pub fn new(seed: u64) -> Self {
        Self::observed(seed)
    }
}

impl<G: Game, O: Observer<G> + Default> Simulation<G, O> {
    /// Like [`new`](Simulation::new), for machines that each have an observer.
    pub fn observed(seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let network = Rc::new(RefCell::new(Network::new(Rng::new(rng.next_u64()))));
        Self { machines: Vec::new(), network, rng, script: None, keeps_history: true }
    }

    /// Adds a machine that hosts a match.
    pub fn host(
        &mut self,
        world: G,
        settings: Settings,
        options: Options,
    ) -> Result<MachineId, Error> {
        self.add(world, options, |socket, options| Session::host_with(socket, settings, options))
    }

    /// Adds a machine that joins the match at `host`.
    pub fn join(
        &mut self,
        world: G,
        host: MachineId,
        options: Options,
    ) -> Result<MachineId, Error> {
        let address = self.network.borrow().address(host);
        self.add(world, options, |socket, options| Session::join_with(socket, address, options))
    }

    /// Gives each local player and bot, before each update, the input that `script` returns for that player,
    /// the tick that the input is for, and the machine's world.
    pub fn set_inputs(&mut self, script: impl FnMut(Player, Tick, &G) -> G::Input + 'static) {
        self.script = Some(Box::new(script));
    }

    /// Forgets the confirmed ticks so far, as before a rematch, and says whether to keep those after
    /// each machine's next reset. [`check`](Self::check) needs them; a very long match can't afford them.
    pub fn restart_history(&mut self, keep: bool) {
        self.keeps_history = keep;
        for machine in &mut self.machines {
            machine.history.clear();
            machine.history.is_kept = keep;
        }
    }

    /// Sets the conditions of every direction between machines, present and future. Each has a
    /// bandwidth of its own.
    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.network.borrow_mut().set_conditions(conditions);
    }

    /// Sets the conditions from one machine to another.
    pub fn set_link(&mut self, from: MachineId, to: MachineId, conditions: Conditions) {
        self.network.borrow_mut().wire(from, to).set_conditions(conditions);
    }

    /// Sets the conditions of a machine's way out, which all that it sends goes through first.
    pub fn set_uplink(&mut self, machine: MachineId, conditions: Conditions) {
        self.network.borrow_mut().uplink(machine).set_conditions(conditions);
    }

    /// Sets the conditions of a machine's way in, which all that it receives goes through last.
    pub fn set_downlink(&mut self, machine: MachineId, conditions: Conditions) {
        self.network.borrow_mut().downlink(machine).set_conditions(conditions);
    }

    /// Holds back all that a machine sends for this long, as a hiccup of its line does.
    pub fn stall_uplink(&mut self, machine: MachineId, length: Duration) {
        let until = self.now() + length;
        self.network.borrow_mut().uplink(machine).stalled_until = until;
    }

    /// Holds back all that is sent to a machine for this long.
    pub fn stall_downlink(&mut self, machine: MachineId, length: Duration) {
        let until = self.now() + length;
        self.network.borrow_mut().downlink(machine).stalled_until = until;
    }

    /// Loses everything that `from` sends to `to`, until [`heal`](Self::heal).
    pub fn cut(&mut self, from: MachineId, to: MachineId) {
        self.network.borrow_mut().wire(from, to).is_cut = true;
    }

    /// Cuts both directions between `side` and all other machines.
    pub fn partition(&mut self, side: &[MachineId]) {
        for other in self.ids().filter(|id| !side.contains(id)) {
            for &inside in side {
                self.cut(inside, other);
                self.cut(other, inside);
            }
        }
    }

    /// Ends all cuts.
    pub fn heal(&mut self) {
        self.network.borrow_mut().wires().for_each(|wire| wire.is_cut = false);
    }

    /// Moves a machine to a new address, as from Wi-Fi to a mobile network.
    pub fn change_address(&mut self, machine: MachineId) {
        self.network.borrow_mut().move_machine(machine);
    }

    /// What `from` has sent to `to` so far.
    pub fn traffic(&self, from: MachineId, to: MachineId) -> Traffic {
        self.network.borrow_mut().wire(from, to).traffic
    }

    /// The virtual time since the simulation began.
    pub fn now(&self) -> Duration {
        self.network.borrow().now
    }

    /// All machines, in the order in which they were added.
    pub fn ids(&self) -> impl Iterator<Item = MachineId> + use<G, O> {
        (0..self.machines.len()).map(MachineId)
    }

    /// The machines that have neither crashed, failed nor left.
    pub fn running(&self) -> impl Iterator<Item = &Machine<G, O>> {
        self.machines.iter().filter(|machine| machine.is_running())
    }

    /// Runs the next update of any machine, and says whose it was. If there is none before the time
    /// `deadline`, the clock moves there instead.
    pub fn step(&mut self, deadline: Duration) -> Option<MachineId> {
        self.step_with(deadline, |_| ())
    }

    /// Like [`step`](Self::step), with one more observer for the machine that is updated.
    pub(crate) fn step_with<X: Observer<G>>(
        &mut self,
        deadline: Duration,
        observer: impl FnOnce(MachineId) -> X,
    ) -> Option<MachineId> {
        let frames = self.ids().filter_map(|id| Some((self[id].next_frame?, id)));
        let next = frames.min().filter(|(time, _)| *time <= deadline);
        let now = next.map_or(deadline, |(time, _)| time).max(self.now());
        self.network.borrow_mut().now = now;
        let (_, id) = next?;
        let machine = &mut self.machines[id.0];
        if let Some(script) = &mut self.script {
            for player in machine.session.local_players() | machine.session.local_bots() {
                let input = script(player, machine.session.input_tick(), &machine.world);
                if let Err(error) = machine.session.set_input(player, input) {
                    panic!("{id} refused the script's input: {error}");
                }
            }
        }
        let _span = tracing::debug_span!("update", ?now, machine = id.0).entered();
        machine.update(id, &self.network, observer(id));
        Some(id)
    }

    /// Lets this much time pass.
    pub fn run_for(&mut self, length: Duration) {
        self.run_until(length, |_| false);
    }

    /// Runs until `is_done`, which is asked after every update, but for `limit` at most. Returns
    /// whether it is done.
    pub fn run_until(
        &mut self,
        limit: Duration,
        mut is_done: impl FnMut(&mut Self) -> bool,
    ) -> bool {
        let deadline = self.now() + limit;
        while !is_done(self) {
            if self.step(deadline).is_none() {
                return false;
            }
        }
        true
    }

    /// Runs until the match has ended on every running machine, but for `limit` at most. Returns
    /// whether it has, which it has not if no machine is left.
    #[must_use]
    pub fn run_to_end(&mut self, limit: Duration) -> bool {
        let has_ended = |machine: &Machine<G, O>| machine.session.status() == Status::Ended;
        self.run_until(limit, |sim| sim.running().all(has_ended)) && self.running().next().is_some()
    }

    /// The match's records from its start: those that stand, if a machine was cut off.
    pub fn records(&self) -> Result<Vec<Record<G>>, Divergence> {
        Ok(self.canon()?.records().cloned().collect())
    }

    /// Checks that all machines confirmed the same records, and that each of their hashes equals
    /// that of a plain loop over those records from `world`, the state that the match began with.
    /// That is one match: call [`restart_history`](Self::restart_history) before a rematch.
    /// Of a client with a view, it checks what that knows of the records: its own input.
    pub fn check(&self, world: G) -> Result<(), Divergence> {
        self.check_but(world, |_, _| false)
    }

    /// Like [`check`](Self::check), but for the states of a machine and tick that are `excused`.
    pub fn check_but(
        &self,
        world: G,
        excused: impl Fn(MachineId, Tick) -> bool,
    ) -> Result<(), Divergence> {
        let canon = self.canon()?;
        let hash = canon.hashes(world);
        for (machine, stay) in self.stays() {
            let fork = canon.fork(stay).into_iter().chain(stay.rewritten).min();
            let is_mesh = self[machine].session.topology() == Topology::Mesh;
            let is_out = |tick| {
                canon.entry(tick).is_none_or(|entry| (entry.players & stay.own_players).is_empty())
            };
            let is_current = self[machine].is_running()
                && self[machine].stays().last().is_some_and(|last| std::ptr::eq(last, stay));
            let was_dropped = |fork: Tick| {
                // After the last tick there is none on which it could be seen to leave.
                !self[machine].is_running()
                    || self[machine].stays().last().is_some_and(|last| last.start() == canon.end())
                    || (fork.get()..=canon.end().get()).map(Tick::new).any(is_out)
            };
            // Only a mesh peer that the others went on without may have ticks voided.
            if let Some(tick) = fork.filter(|&fork| !is_mesh || is_current || !was_dropped(fork)) {
                return Err(Divergence::Record { machine, tick });
            }
            let differs = |&tick: &Tick| {
                stay.hash(tick).zip(hash(tick)).is_some_and(|(own, plain)| own != plain)
            };
            let standing = stay.ticks().take_while(|&tick| Some(tick) != fork);
            // A joiner may have been given a state from ticks that were voided later.
            let is_inherited = |tick| {
                let is_source = |other: &Stay<G>| {
                    canon.fork(other).is_some_and(|fork| fork <= stay.start())
                        && other.hash(tick) == stay.hash(tick)
                };
                !is_current && self.stays().any(|(_, other)| is_source(other))
            };
            let is_wrong = |&tick: &Tick| !excused(machine, tick) && !is_inherited(tick);
            if let Some(tick) = standing.filter(differs).find(is_wrong) {
                return Err(Divergence::State {
                    machine,
                    tick,
                    repair: self[machine].repair_of(tick),
                });
            }
        }
        Ok(())
    }

    fn canon(&self) -> Result<Canon<'_, G>, Divergence> {
        let rank = |(id, stay): &(MachineId, &Stay<G>)| {
            let machine = &self[*id];
            let is_last = machine.stays().last().is_some_and(|last| std::ptr::eq(last, *stay));
            (
                is_last && machine.session.status() == Status::Ended,
                stay.end(),
                Reverse(stay.start()),
            )
        };
        let is_whole = |id: MachineId| self[id].session.is_host() || !self[id].session.has_views();
        let stays = || self.stays().filter(|(id, _)| is_whole(*id));
        let (_, last) = stays().max_by_key(rank).ok_or(Divergence::NoHistory)?;
        Canon::trace(last, &stays().map(|(_, stay)| stay).collect::<Vec<_>>())
    }

    fn stays(&self) -> impl Iterator<Item = (MachineId, &Stay<G>)> {
        self.ids().flat_map(|id| self[id].stays().iter().map(move |stay| (id, stay)))
    }

    fn add(
        &mut self,
        world: G,
        options: Options,
        open: impl FnOnce(Socket, Options) -> Result<Session<G, Socket>, Error>,
    ) -> Result<MachineId, Error> {
        let id = MachineId(self.machines.len());
        let options = options.seed(std::array::from_fn(|_| self.rng.next_u32() as u8));
        let session = open(Socket { network: self.network.clone(), machine: id }, options)?;
        self.network.borrow_mut().add_machine();
        // Machines neither update at the same moments nor agree about the time.
        let first_frame = self.now() + Duration::from_micros(self.rng.range(0..16_000));
        let clock = Duration::from_micros(self.rng.range(0..100_000_000));
        let mut machine = Machine::new(session, world, O::default(), first_frame, clock);
        machine.history.is_kept = self.keeps_history;
        self.machines.push(machine);
        Ok(id)
    }
}

impl<G: Game, O> Index<MachineId> for Simulation<G, O> {
    type Output = Machine<G, O>;

    fn index(&self, id: MachineId) -> &Machine<G, O> {
        &self.machines[id.0]
    }
}

impl<G: Game, O> IndexMut<MachineId> for Simulation<G, O> {
    fn index_mut(&mut self, id: MachineId) -> &mut Machine<G, O> {
        &mut self.machines[id.0]
    }
}
