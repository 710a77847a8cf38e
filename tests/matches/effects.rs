//! Effects are shown once, and then confirmed or cancelled once.

use std::time::Duration;

use rollstep::limits::MAX_QUEUED_EFFECTS;
use rollstep::{
    Effect, EffectEvent, Effects, Game, Mode, Options, Player, Record, Settings, Step, Tick,
};
use rollstep_sim::{MachineId, Simulation};
use rollstep_tests::{Mark, Pad, Probe, Stage};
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

/// What the host and a guest have been told by the end of a match.
fn stages(settings: Settings, mut meddle: impl FnMut(&mut Sim, MachineId)) -> [Stage; 2] {
    let mut sim = simulation(1, round_trip(150).loss(0.05));
    // A rollback would undo the meddling, so the sticks seldom move.
    sim.set_inputs(|player, tick, _| Pad::held(player, Tick::new(tick.get() / 70 * 70)));
    let ids = gather(&mut sim, settings.last_tick(Tick::new(600)), 2, &Options::new());
    let mut stages = [Stage::default(), Stage::default()];
    for _ in 0..16 * 60 {
        sim.run_until(ms(17), |sim| {
            for (stage, &id) in stages.iter_mut().zip(&ids) {
                stage.watch(sim[id].session.effects()).unwrap();
            }
            false
        });
        meddle(&mut sim, ids[1]);
    }
    end(&mut sim, 2);
    stages.iter_mut().for_each(|stage| stage.confirmed.sort());
    assert!(stages.iter().all(Stage::is_settled));
    stages
}

#[test]
fn a_guest_that_goes_wrong_again_and_again_confirms_just_what_the_host_does() {
    for hash_interval in [1, 60] {
        each_netcode(2, |settings| {
            let [host, guest] = stages(settings.hash_interval(hash_interval), |sim, guest| {
                // Both the rewards and the laps go wrong.
                let world = &mut sim[guest].world;
                if (100..580).contains(&world.tick) && world.tick % 50 < 25 {
                    world.digest += 1;
                    world.positions[0] += 90;
                }
            });
            assert!(guest.rebuilds > 3 && !guest.cancelled.is_empty());
            assert_eq!(guest.confirmed, host.confirmed);
        });
    }
}

#[test]
fn in_lockstep_an_effect_is_shown_in_the_update_that_runs_its_tick() {
    for topology in TOPOLOGIES {
        let settings = settings(topology, 2).mode(Mode::Lockstep).hash_interval(30);
        let (mut sim, [_, guest]) = playing(settings, round_trip(200));
        sim[guest].session.effects().for_each(drop);
        let (mut before, mut shown) = (sim[guest].session.tick(), 0);
        sim.run_until(secs(5), |sim| {
            for event in sim[guest].session.effects() {
                if let EffectEvent::Show(Effect { tick, value: Mark::Lap(_), .. }) = event {
                    assert!(tick > before);
                    shown += 1;
                }
            }
            before = sim[guest].session.tick();
            false
        });
        assert!(shown > 20);
    }
}

#[test]
fn rewards_wait_neither_for_the_end_of_a_pause_nor_for_rare_hashes() {
    for hash_interval in [60, 61, 36_000] {
        let settings = Settings::server(2).hash_interval(hash_interval);
        let mut sim = simulation(1, round_trip(100));
        let ids = gather(&mut sim, settings, 2, &Options::new());
        let mut stages = [Stage::default(), Stage::default()];
        while sim[ids[0]].session.tick().get() < 170 {
            run_watching(&mut sim, ids[1], &mut stages[1], ms(20));
        }
        stages[0].watch(sim[ids[0]].session.effects()).unwrap();
        if hash_interval == 60 {
            sim[ids[0]].session.pause().unwrap();
        }
        run_watching(
            &mut sim,
            ids[1],
            &mut stages[1],
            ms(if hash_interval == 60 { 1000 } else { 140 }),
        );
        let is_reward = |(_, mark): &&(Tick, Mark)| matches!(mark, Mark::Reward(_));
        let last = stages[0].confirmed.iter().rfind(is_reward).unwrap();
        assert!(last.0.get() > 122 && stages[1].confirmed.contains(last), "{hash_interval}");
    }
}

/// Emits a number of rewards on tick 100, and many sparks after them.
#[derive(Clone, Serialize, Deserialize)]
struct Chest {
    rewards: u64,
    padding: usize,
    is_wrong: bool,
}

impl Game for Chest {
    type Input = ();

    fn step(&mut self, step: &mut Step<Self>) {
        if step.tick().get() == 100 {
            (0..self.rewards).for_each(|_| step.emit_confirmed(Some(vec![0; self.padding])));
            (0..1000).for_each(|_| step.emit(None));
        }
    }
}

impl Effects for Chest {
    type Effect = Option<Vec<u8>>;
}

#[test]
fn a_repair_brings_256_rewards_or_16_kib_of_them_and_none_to_a_delayed_spectator() {
    let arrivals = |rewards, padding, delay| {
        let (mut sim, chest) = (Simulation::new(1), Chest { rewards, padding, is_wrong: false });
        sim.set_conditions(round_trip(200));
        let settings = Settings::server(1).spectators(1).spectator_delay(delay).keep_states(0);
        let host = sim.host(chest.clone(), settings, Options::new()).unwrap();
        let guest = sim.join(chest, host, Options::new().spectate()).unwrap();
        assert!(sim.run_until(secs(9), |sim| sim[guest].session.tick().get() >= 97));
        sim[guest].world.is_wrong = true;
        sim.run_for(secs(5));
        let is_reward = |it: &_| matches!(it, EffectEvent::Confirm(Effect { value: Some(_), .. }));
        sim[guest].session.effects().filter(is_reward).count()
    };
    assert_eq!([256, 257].map(|rewards| arrivals(rewards, 0, ms(0))), [256, 256]);
    // Each takes 3 bytes besides its padding, and counts as 22 more.
    assert_eq!([999, 1000].map(|padding| arrivals(16, padding, ms(0))), [16, 15]);
    assert_eq!(arrivals(1, 0, ms(500)), 0);
}

#[test]
fn a_repair_that_finds_nothing_wrong_loses_no_effect() {
    let mut sim = Simulation::new(1);
    sim.set_conditions(round_trip(200));
    let chest = Chest { rewards: 300, padding: 0, is_wrong: false };
    let settings = Settings::server(2).keep_states(0);
    let host = sim.host(chest.clone(), settings, Options::new()).unwrap();
    let guest = sim.join(chest, host, Options::new()).unwrap();
    assert!(sim.run_until(secs(9), |sim| sim[guest].session.confirmed_tick().get() >= 95));
    sim[guest].session.request_repair();
    sim.run_for(secs(5));
    assert_eq!(sim[guest].session.stats().repairs, 1);
    let is_confirmed = |it: &_| matches!(it, EffectEvent::Confirm(_));
    assert_eq!(sim[guest].session.effects().filter(is_confirmed).count(), 1300);
}

#[test]
fn at_most_65_536_effects_wait_for_the_hosts_hash() {
    /// Emits this many rewards on its next tick.
    #[derive(Clone, Serialize, Deserialize)]
    struct Flood(usize);
    impl Game for Flood {
        type Input = ();
        fn step(&mut self, step: &mut Step<Self>) {
            (0..std::mem::take(&mut self.0)).for_each(|_| step.emit_confirmed(()));
        }
    }
    impl Effects for Flood {
        type Effect = ();
    }
    for extra in [0, 1] {
        let mut sim = Simulation::new(1);
        let settings = Settings::server(2).mode(Mode::Lockstep).hash_interval(60);
        let host = sim.host(Flood(0), settings, Options::new()).unwrap();
        let guest = sim.join(Flood(0), host, Options::new()).unwrap();
        assert!(sim.run_until(secs(9), |sim| sim[guest].session.tick().get() >= 70));
        sim[guest].session.effects().for_each(drop);
        sim[guest].world.0 = MAX_QUEUED_EFFECTS + extra;
        sim.run_for(ms(200));
        let events = Vec::from_iter(sim[guest].session.effects());
        assert_eq!(events, vec![EffectEvent::Rebuild; extra]);
    }
}

#[test]
fn a_record_tells_how_each_effect_was_emitted() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Bell;

    impl Game for Bell {
        type Input = ();

        fn step(&mut self, step: &mut Step<Self>) {
            step.emit('a');
            step.emit_keyed(7, 'b');
            step.emit_to(Player::new(1), 'c');
        }
    }

    impl Effects for Bell {
        type Effect = char;
    }

    let outcome = Record::new(Tick::new(1), 60).run(&mut Bell);
    let emissions = Vec::from_iter(outcome.emissions().map(|it| (it.value, it.key, it.to)));
    let second = Some(Player::new(1).into());
    assert_eq!(emissions, [('a', None, None), ('b', Some(7), None), ('c', None, second)]);
}
