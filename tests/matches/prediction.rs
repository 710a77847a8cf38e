//! Prediction answers at once, and rolls back what it got wrong.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rollstep::{Game, Options, Player, Settings, Step};
use rollstep_sim::Simulation;
use serde::{Deserialize, Serialize};

use crate::setup::*;

#[test]
fn stalls_are_under_a_thousandth_at_250_ms_and_five_percent_loss() {
    for (seed, topology) in (0..8).zip(TOPOLOGIES.into_iter().cycle()) {
        let mut sim = simulation(seed, round_trip(250).loss(0.05));
        let ids = gather(&mut sim, settings(topology, 3), 3, &Options::new());
        let share = stall_share(&mut sim, &ids, secs(60));
        println!("stalled {share}");
        assert!(share < 0.001, "{topology:?}, seed {seed}: {share}");
        assert_eq!(sim[ids[1]].session.input_delay(), 0);
        assert!(sim[ids[1]].session.stats().rollbacks > 100);
        finish(&mut sim, 3);
    }
}

#[test]
fn the_default_window_covers_a_round_trip_of_500_ms() {
    for topology in TOPOLOGIES {
        let (mut sim, ids) = playing::<2>(settings(topology, 2), round_trip(500));
        assert_eq!(stall_share(&mut sim, &ids, secs(10)), 0.0);
    }
}

#[test]
fn local_input_takes_effect_on_the_next_tick_and_is_not_repeated() {
    for topology in TOPOLOGIES {
        let (mut sim, [host, guest]) = playing(settings(topology, 2), round_trip(200));
        let before = sim[guest].session.tick();
        press(&mut sim, guest);
        sim.run_until(secs(1), |sim| sim[guest].session.tick() > before);
        assert_eq!(sim[guest].world.presses[1], 1);
        assert!(!sim.run_until(secs(1), |sim| sim.running().any(|m| m.world.presses[1] > 1)));
        assert_eq!(sim[host].world.presses[1], 1);
    }
}

#[test]
fn a_peer_at_its_limit_still_applies_a_correction() {
    let settings = Settings::mesh(3).prediction_window(ms(200));
    let (mut sim, [host, slow, silent]) = playing(settings, round_trip(20));
    sim.set_link(slow, host, round_trip(1200));
    sim.run_for(ms(50));
    press(&mut sim, slow);
    sim.cut(silent, host);
    sim.run_for(ms(450));
    let stalled_at = sim[host].session.tick();
    assert_eq!(stalled_at, sim[host].session.confirmed_tick() + 12);
    assert_eq!(sim[host].world.presses[player(&sim, slow).index()], 0);
    sim.run_for(ms(300));
    assert!(sim[host].session.waiting().is_some());
    assert_eq!(sim[host].world.presses[player(&sim, slow).index()], 1);
    sim.heal();
    finish(&mut sim, 3);
}

#[test]
fn three_peers_that_all_fill_their_windows_get_going_again() {
    let mut sim = simulation(1, round_trip(100));
    let ids = gather(&mut sim, Settings::mesh(3), 3, &Options::new());
    sim.set_conditions(round_trip(100).loss(1.0));
    sim.run_for(secs(2));
    assert!(sim.running().all(|machine| machine.session.waiting().is_some()));
    sim.set_conditions(round_trip(100).loss(0.3));
    assert!(progress(&mut sim, ids[2], secs(3)) > 150);
    finish(&mut sim, 3);
}

#[test]
fn a_step_can_tell_guesses_and_resimulation() {
    thread_local! {
        /// Whether player 0 and player 1 were guessed, and whether the tick ran before.
        static SEEN: RefCell<BTreeSet<[bool; 3]>> = RefCell::default();
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Spy {}
    impl Game for Spy {
        type Input = u8;
        fn step(&mut self, step: &mut Step<Self>) {
            let [first, second] = [0, 1].map(|slot| step.is_guessed(Player::new(slot)));
            SEEN.with_borrow_mut(|seen| seen.insert([first, second, step.is_resimulated()]));
        }
    }
    let mut sim = Simulation::new(1);
    sim.set_conditions(round_trip(100));
    sim.set_inputs(|_, tick, _| (tick.get() / 10) as u8);
    let host = sim.host(Spy {}, Settings::server(2), Options::new()).unwrap();
    sim.join(Spy {}, host, Options::new()).unwrap();
    sim.run_for(secs(3));
    // The server never guesses, and its client only about the other player.
    let expected =
        [[false, false, false], [false, false, true], [true, false, false], [true, false, true]];
    assert_eq!(SEEN.take(), BTreeSet::from(expected));
}
