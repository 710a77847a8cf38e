//! Everybody confirms the same ticks, whatever the network does.

use rollstep::{Error, Event, Options, Player, Settings, Tick};
use rollstep_tests::{Pad, Probe};

use crate::setup::*;

#[test]
fn confirmed_states_equal_a_plain_loop_on_a_terrible_network() {
    let terrible = round_trip(100).loss(0.2).jitter(ms(30)).duplicates(0.1).reordering(0.1);
    for players in [2, 3, 8] {
        each_netcode(players, |settings| {
            let mut sim = simulation(players as u64, terrible);
            gather(&mut sim, settings, players, &Options::new());
            sim.run_for(secs(10));
            finish(&mut sim, players);
            for machine in sim.running() {
                assert!(machine.world.tick > 550, "{}", describe(&sim));
                assert_eq!(count(machine, |event| matches!(event, Event::Desync { .. })), 0);
            }
        });
    }
}

#[test]
fn the_largest_matches_agree() {
    for (settings, players) in [(Settings::mesh(16), 16), (Settings::server(64), 64)] {
        let mut sim = simulation(1, round_trip(100).loss(0.05));
        gather(&mut sim, settings, players, &Options::new());
        sim.run_for(secs(3));
        finish(&mut sim, players);
        assert!(sim.running().all(|machine| machine.session.players().len() == players));
    }
}

#[test]
fn several_players_share_a_machine_and_speak_only_for_themselves() {
    each_netcode(6, |settings| {
        let mut sim = simulation(1, round_trip(100).loss(0.05));
        let ids = gather(&mut sim, settings, 3, &Options::new().players(2));
        for foreign in [player(&sim, ids[0]), Player::new(9)] {
            let refusal = sim[ids[1]].session.set_input(foreign, Pad::default());
            assert_eq!(refusal, Err(Error::NotLocal(foreign)));
        }
        sim.run_for(secs(2));
        finish(&mut sim, 3);
        let positions = &sim[ids[0]].world.positions;
        assert_eq!(positions.iter().filter(|&&position| position != 0).count(), 6);
    });
}

#[test]
fn a_match_without_remote_players_runs_without_delay() {
    each_netcode(1, |settings| {
        let (mut sim, [alone]) = playing(settings, round_trip(0));
        press(&mut sim, alone);
        assert_eq!(progress(&mut sim, alone, ms(17)), 1);
        assert_eq!(sim[alone].world.presses, [1]);
        finish(&mut sim, 1);
        assert_eq!(sim[alone].session.stats().rollbacks, 0);
    });
}

#[test]
fn tick_numbers_may_outgrow_any_width_on_the_wire() {
    for first in [(1 << 16) - 100, (1 << 32) - 100] {
        each_netcode(2, |settings| {
            let settings = settings.first_tick(Tick::new(first));
            let (mut sim, [_, guest]) = playing(settings, round_trip(100).loss(0.1));
            sim.run_for(secs(5));
            finish(&mut sim, 2);
            assert!(sim[guest].world.tick > first + 300);
        });
    }
}

#[test]
fn a_seed_repeats_a_match_to_the_byte() {
    let play = |seed| {
        let mut sim = simulation(seed, round_trip(100).loss(0.2).jitter(ms(30)));
        let ids = gather(&mut sim, Settings::server(3), 3, &Options::new());
        sim.run_for(secs(3));
        (Probe::clone(&sim[ids[1]].world), sim.traffic(ids[0], ids[2]).bytes)
    };
    assert_eq!(play(1), play(1));
    assert_ne!(play(1), play(2));
}
