//! Changing the mode and the input delay mid-match, by hand and by policy.

use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::{Error, Event, InputDelay, Mode, Options, Settings, Topology};
use rollstep_sim::MachineId;

use crate::setup::*;

/// Runs for `length`. Returns the longest time for which the view of `id` stood still.
fn longest_pause(sim: &mut Sim, id: MachineId, length: Duration) -> Duration {
    let (mut tick, mut since, mut longest) = (sim[id].session.tick(), sim.now(), ms(0));
    sim.run_until(length, |sim| {
        let now = sim[id].session.tick();
        assert!(now >= tick, "the view went back");
        longest = longest.max(sim.now() - since);
        if now > tick {
            (tick, since) = (now, sim.now());
        }
        false
    });
    longest
}

#[test]
fn a_thousand_random_changes_lose_and_double_nothing() {
    for topology in TOPOLOGIES {
        let (mut sim, ids) = playing::<3>(settings(topology, 3), round_trip(100).loss(0.1));
        let (mut rng, mut presses) = (Rng::new(5), [0; 3]);
        for _ in 0..1000 {
            let id = ids[rng.range(0..3)];
            if rng.chance(0.5) {
                let chooser = if topology == Topology::Mesh { ids[0] } else { id };
                let other = if sim[chooser].session.mode() == Mode::Predict {
                    Mode::Lockstep
                } else {
                    Mode::Predict
                };
                sim[chooser].session.set_mode(other).unwrap();
            } else {
                sim[id].session.set_input_delay(InputDelay::Fixed(rng.range(0..12))).unwrap();
            }
            for _ in 0..rng.range(1..8) {
                let id = ids[rng.range(0..3)];
                press(&mut sim, id);
                presses[player(&sim, id).index()] += 1;
                longest_pause(&mut sim, id, ms(rng.range(0..120)));
            }
        }
        sim.run_for(secs(2));
        finish(&mut sim, 3);
        assert_eq!(sim[ids[0]].world.presses, presses);
        assert!(sim[ids[1]].session.stats().mode_switches > 50);
    }
}

#[test]
fn a_switch_finishes_within_a_second_and_never_pauses() {
    for (topology, trip) in TOPOLOGIES.into_iter().flat_map(|t| [(t, 30), (t, 100), (t, 250)]) {
        let (mut sim, [host, guest]) = playing(settings(topology, 2), round_trip(trip));
        let chooser = if topology == Topology::Mesh { host } else { guest };
        for mode in [Mode::Lockstep, Mode::Predict, Mode::Lockstep] {
            sim[chooser].session.set_mode(mode).unwrap();
            let pause = longest_pause(&mut sim, guest, secs(1));
            assert_eq!(sim[guest].session.mode(), mode, "{topology:?} at {trip} ms");
            assert!(pause.max(longest_pause(&mut sim, guest, secs(1))) <= ms(100), "{pause:?}");
        }
        assert_eq!(count(&sim[guest], |event| matches!(event, Event::ModeChanged { .. })), 3);
        assert_eq!(count(&sim[guest], |event| matches!(event, Event::Reset { .. })), 1);
        finish(&mut sim, 2);
    }
}

#[test]
fn a_change_of_delay_finishes_within_a_second_and_never_pauses() {
    for topology in TOPOLOGIES {
        let (mut sim, [_, guest]) = playing(settings(topology, 2), round_trip(100));
        for delay in [8, 2, 30, 0] {
            sim[guest].session.set_input_delay(InputDelay::Fixed(delay)).unwrap();
            assert!(longest_pause(&mut sim, guest, secs(1)) <= ms(100));
            assert_eq!(sim[guest].session.input_delay(), delay);
        }
        finish(&mut sim, 2);
    }
}

#[test]
fn clients_choose_for_themselves_and_a_mesh_follows_its_host() {
    let (mut sim, [_, careful, bold]) = playing(Settings::server(3), round_trip(100));
    sim[careful].session.set_mode(Mode::Lockstep).unwrap();
    sim.run_for(secs(2));
    assert_eq!([careful, bold].map(|id| sim[id].session.mode()), [Mode::Lockstep, Mode::Predict]);
    finish(&mut sim, 3);

    let (mut sim, [host, guest, _]) = playing(Settings::mesh(3), round_trip(100));
    assert_eq!(sim[guest].session.set_mode(Mode::Lockstep), Err(Error::NotHost));
    sim[host].session.set_mode(Mode::Lockstep).unwrap();
    sim.run_for(secs(1));
    assert!(sim.running().all(|machine| machine.session.mode() == Mode::Lockstep));
}

#[test]
fn auto_follows_the_link_and_does_not_flap_at_the_threshold() {
    for topology in TOPOLOGIES {
        let settings = settings(topology, 2).mode(Mode::Auto).auto_threshold(ms(100));
        let (mut sim, [_, guest]) = playing(settings, round_trip(20));
        for (trip, mode) in [(20, Mode::Lockstep), (200, Mode::Predict), (20, Mode::Lockstep)] {
            sim.set_conditions(round_trip(trip));
            sim.run_for(secs(10));
            assert_eq!(sim[guest].session.mode(), mode);
        }
        let switches = sim[guest].session.stats().mode_switches;
        for trip in [65, 100].repeat(20) {
            sim.set_conditions(round_trip(trip).jitter(ms(5)));
            sim.run_for(secs(3));
        }
        assert!(sim[guest].session.stats().mode_switches - switches <= 1);
        finish(&mut sim, 2);
    }
}

#[test]
fn an_automatic_delay_stays_in_its_range_and_changes_rarely() {
    for topology in TOPOLOGIES {
        let mut sim = simulation(1, round_trip(0));
        let options = Options::new().input_delay(InputDelay::Auto { min: 3, max: 10 });
        let guest = gather(&mut sim, settings(topology, 2), 2, &options)[1];
        for (trip, expected) in [(0, 3..=3), (400, 10..=10), (80, 4..=9)] {
            sim.set_conditions(round_trip(trip));
            sim.run_for(secs(15));
            let delay = sim[guest].session.input_delay();
            assert!(expected.contains(&delay), "{topology:?}: {delay} at {trip} ms");
        }
        sim.set_conditions(round_trip(60).jitter(ms(15)));
        sim.run_for(secs(10));
        let delays: Vec<_> = (0..120)
            .map(|_| {
                sim.run_for(ms(500));
                sim[guest].session.input_delay()
            })
            .collect();
        assert!(delays.chunk_by(|a, b| a == b).count() <= 3, "{delays:?}");
    }
}

#[test]
fn a_fixed_delay_is_the_same_for_all() {
    let mut sim = simulation(1, round_trip(100));
    gather(
        &mut sim,
        Settings::mesh(3).fixed_delay(2),
        3,
        &Options::new().input_delay(InputDelay::Fixed(7)),
    );
    sim.run_for(secs(2));
    assert!(sim.running().all(|machine| machine.session.input_delay() == 2));
}
