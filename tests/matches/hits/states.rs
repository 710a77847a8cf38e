//! An observer sees every confirmed state.

use std::cell::Cell;

use rollstep::smoothing::{Policy, Smoother};
use rollstep::{ConfirmedState, Game, Mode, Observer, Options, Save, Settings, Step, Tick};
use rollstep_sim::Simulation;
use rollstep_tests::{Pad, Probe};

use crate::setup::*;

#[derive(Default)]
struct Digests(Vec<(Tick, u64)>);

impl Observer<Probe> for Digests {
    fn confirmed_state(&mut self, state: &ConfirmedState<'_, Probe>) {
        self.0.push((state.tick(), state.snapshot().digest));
    }
}

#[test]
fn none_is_skipped_although_updates_confirm_several_at_once() {
    each_netcode(2, |settings| {
        let mut sim = Simulation::<Probe, Digests>::observed(1);
        sim.set_conditions(round_trip(150).loss(0.1).jitter(ms(30)));
        sim.set_inputs(|player, tick, _| Pad::held(player, tick));
        let settings = settings.last_tick(Tick::new(300)).hash_interval(7);
        let host = sim.host(Probe::default(), settings, Options::new()).unwrap();
        let guest = sim.join(Probe::default(), host, Options::new()).unwrap();
        sim[guest].set_frame_rate(25);
        assert!(sim.run_to_end(secs(30)));
        let (mut plain, mut due) = (Probe::default(), vec![(Tick::new(0), 0)]);
        for record in sim.records().unwrap() {
            record.run(&mut plain);
            due.push((record.tick(), plain.digest));
        }
        assert!(due.len() == 301 && sim[guest].observer.0 == due && sim[host].observer.0 == due);
    });
}

/// A world that is not its own snapshot.
#[derive(Default)]
struct Counter {
    ticks: u32,
    saves: Cell<u32>,
}

impl Save for Counter {
    type Snapshot = u32;

    fn save(&self) -> u32 {
        self.saves.set(self.saves.get() + 1);
        self.ticks
    }

    fn load(&mut self, ticks: &u32) {
        self.ticks = *ticks;
    }
}

impl Game for Counter {
    type Input = ();

    fn step(&mut self, _: &mut Step<Self>) {
        self.ticks += 1;
    }
}

#[test]
fn a_world_with_its_own_snapshots_is_saved_only_for_an_observer_that_looks() {
    let mut sim = Simulation::<Counter, Option<Smoother<Counter, (), 1>>>::observed(1);
    let settings = Settings::mesh(2).mode(Mode::Lockstep).hash_interval(1000);
    let host = sim.host(Counter::default(), settings, Options::new()).unwrap();
    let guest = sim.join(Counter::default(), host, Options::new()).unwrap();
    let smoother = || Smoother::new(Policy::new(2.0), |_: &Counter, _| {});
    sim[host].observer = Some(smoother());
    let past =
        smoother().with_past_from(|state, scene| _ = scene.add((), [*state.snapshot() as f32]));
    sim[guest].observer = Some(past);
    sim.run_for(secs(3));
    assert!(sim[host].world.saves.get() < 5 && sim[guest].world.saves.get() > 100);

    let screen = sim[guest].observer.as_mut().unwrap();
    screen.advance_with(ms(16), 1.0, |_| true);
    let drawn = screen.pose(&()).unwrap().position;
    assert_eq!(drawn, [sim[guest].world.ticks as f32]);
}
