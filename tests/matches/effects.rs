//! Effects are shown once, and then confirmed or cancelled once.

use std::time::Duration;

use rollstep::{EffectEvent, Effects, Game, Mode, Options, Player, Settings, Step, Tick};
use rollstep_sim::{MachineId, Simulation};
use rollstep_tests::{Mark, Probe, Stage};
use serde::{Deserialize, Serialize};

use crate::setup::*;

fn run_watching(sim: &mut Sim, id: MachineId, stage: &mut Stage, length: Duration) {
    sim.run_until(length, |sim| {
        stage.watch(sim[id].session.effects()).unwrap();
        false
    });
}

#[test]
fn confirmed_effects_are_those_of_a_plain_loop_in_every_netcode() {
    each_netcode(3, |settings| {
        let predicts = format!("{settings:?}").contains("Predict");
        let mut sim = simulation(1, round_trip(150).loss(0.1));
        let ids = gather(&mut sim, settings.last_tick(Tick::new(600)), 3, &Options::new());
        let mut stage = Stage::default();
        run_watching(&mut sim, ids[1], &mut stage, secs(14));
        finish(&mut sim, 3);
        let (mut world, mut plain) = (Probe::default(), Vec::new());
        for record in sim.records().unwrap() {
            plain.extend(record.run(&mut world).effects().map(|mark| (record.tick(), mark)));
        }
        plain.sort();
        stage.confirmed.sort();
        assert!(stage.is_settled() && plain.len() > 100);
        assert_eq!(stage.confirmed, plain);
        assert_eq!(!stage.cancelled.is_empty(), predicts);
    });
}

#[test]
fn one_that_first_appears_in_a_resimulation_is_shown_once() {
    for topology in TOPOLOGIES {
        let mut sim = simulation(1, round_trip(200));
        let ids = gather(&mut sim, settings(topology, 2), 2, &Options::new());
        let (host, guest, mut stage) = (ids[0], ids[1], Stage::default());
        press(&mut sim, host);
        run_watching(&mut sim, guest, &mut stage, secs(1));
        for list in [&stage.shown, &stage.confirmed] {
            assert_eq!(list.iter().filter(|(_, mark)| matches!(mark, Mark::Press(_))).count(), 1);
        }
    }
}

#[test]
fn the_view_is_rebuilt_after_a_join_and_after_a_repair() {
    let (mut sim, [host]) =
        playing(Settings::server(2).start_with(1).mode(Mode::Lockstep), round_trip(100));
    let (late, mut stage) =
        (sim.join(Probe::default(), host, Options::new()).unwrap(), Stage::default());
    run_watching(&mut sim, late, &mut stage, secs(2));
    assert_eq!(stage.rebuilds, 1);
    sim[late].world.digest ^= 1;
    run_watching(&mut sim, late, &mut stage, secs(2));
    assert_eq!(stage.rebuilds, 2);
}

/// A shot is fired on tick 100, and lands on tick 103 unless the host's player holds it up.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Range {
    lands_on: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Sight {
    Spawn,
    Hit,
    Kill,
}

impl Game for Range {
    type Input = u8;

    fn step(&mut self, step: &mut Step<Self>) {
        let tick = step.tick().get();
        if tick == 100 {
            self.lands_on = 103 + u64::from(*step.input(Player::new(0)).unwrap());
            step.emit(Sight::Spawn);
        } else if tick == self.lands_on {
            step.emit_keyed(1, Sight::Hit);
            step.emit_confirmed(Sight::Kill);
        }
    }
}

impl Effects for Range {
    type Effect = Sight;
}

/// What a predicting client is told about `sight`, if the shot is held up by `hold_up` ticks.
fn story(hold_up: u8, sight: Sight) -> Vec<(&'static str, u64)> {
    let mut sim = Simulation::new(1);
    sim.set_conditions(round_trip(250));
    sim.set_inputs(move |_, tick, _| if tick.get() == 100 { hold_up } else { 0 });
    let host = sim.host(Range::default(), Settings::server(2), Options::new()).unwrap();
    let client = sim.join(Range::default(), host, Options::new()).unwrap();
    sim.run_for(secs(6));
    let tell = |event| {
        let (what, effect) = match event {
            EffectEvent::Show(effect) => ("show", effect),
            EffectEvent::Confirm(effect) => ("confirm", effect),
            EffectEvent::Cancel(effect) => ("cancel", effect),
            _ => return None,
        };
        (effect.value == sight).then_some((what, effect.tick.get()))
    };
    sim[client].session.effects().filter_map(tell).collect()
}

#[test]
fn a_predicted_spawn_stays_one_spawn_through_a_rollback() {
    assert_eq!(story(2, Sight::Spawn), [("show", 100), ("confirm", 100)]);
}

#[test]
fn a_keyed_effect_may_move_by_two_ticks_and_no_more() {
    assert_eq!(story(2, Sight::Hit), [("show", 103), ("confirm", 105)]);
    assert_eq!(
        story(3, Sight::Hit),
        [("show", 103), ("cancel", 103), ("show", 106), ("confirm", 106)]
    );
}

#[test]
fn a_held_effect_is_shown_only_once_it_is_certain() {
    assert_eq!(story(3, Sight::Kill), [("show", 106), ("confirm", 106)]);
}
