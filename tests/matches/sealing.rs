//! A server keeps its own time.

use rollstep::{Game, Mode, Options, Player, Settings, Step};
use rollstep_sim::Simulation;
use serde::{Deserialize, Serialize};

use crate::setup::*;

#[test]
fn a_slow_client_holds_up_nobody() {
    let (mut sim, [host, good, slow]) =
        playing(Settings::server(3).mode(Mode::Lockstep), round_trip(100));
    sim[slow].freeze(secs(3));
    assert_eq!(stall_share(&mut sim, &[host, good], secs(5)), 0.0);
    finish(&mut sim, 3);
}

#[test]
fn a_setting_makes_it_wait_for_everybody() {
    let (mut sim, [host, slow]) = playing(Settings::server(2).wait_for_all(true), round_trip(100));
    sim[slow].freeze(secs(2));
    sim.run_for(ms(500));
    assert_eq!(sim[host].session.waiting().unwrap().players, player(&sim, slow).into());
    let confirmed = sim[host].session.confirmed_tick();
    sim.run_for(secs(1));
    assert_eq!(sim[host].session.confirmed_tick(), confirmed);
    sim.run_for(secs(2));
    finish(&mut sim, 2);
    assert_eq!(sim[host].session.stats().late_inputs, 0);
}

#[test]
fn a_lag_spike_loses_no_press_and_leaves_no_delay() {
    for mode in [Mode::Lockstep, Mode::Predict] {
        let (mut sim, [host, client]) = playing(Settings::server(2).mode(mode), round_trip(100));
        let lead = |sim: &Sim| sim[client].session.input_tick().since(sim[host].session.tick());
        sim.run_for(secs(5));
        let (lead_before, delay_before) = (lead(&sim), sim[client].session.input_delay());
        sim.cut(client, host);
        for _ in 0..5 {
            press(&mut sim, client);
            sim.run_for(ms(100));
        }
        sim.heal();
        sim.run_for(secs(2));
        assert_eq!(sim[host].world.presses[1], 5);
        assert!(sim[host].session.stats().late_inputs > 20);
        sim.run_for(secs(10));
        assert!(lead(&sim) <= lead_before + 1 && sim[client].session.input_delay() <= delay_before);
        finish(&mut sim, 2);
    }
}

#[test]
fn traffic_does_not_grow_with_rollback_depth() {
    let rate = |trip| {
        let (mut sim, [host, client]) = playing(Settings::server(2), round_trip(trip));
        let before = sim.traffic(host, client).datagrams;
        let rate = byte_rate(&mut sim, host, client, secs(10));
        assert!((599..=601).contains(&(sim.traffic(host, client).datagrams - before)));
        rate
    };
    // Unacknowledged changes are repeated, which is all that a longer link adds.
    assert!(rate(500) < 2 * rate(20), "{} against {}", rate(500), rate(20));
}

#[test]
fn a_client_keeps_its_lead_at_15_hz_on_localhost() {
    for seed in 0..4 {
        let mut sim = simulation(seed, round_trip(0));
        let ids = gather(&mut sim, Settings::server(2).tick_rate(15), 2, &Options::new());
        sim.run_for(secs(30));
        assert_eq!(sim[ids[0]].session.stats().late_inputs, 0);
        assert!(sim[ids[1]].session.tick() > sim[ids[0]].session.tick());
    }
}

#[test]
fn a_hook_clamps_what_a_client_sends() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Sprint {
        fastest: u8,
    }
    impl Game for Sprint {
        type Input = u8;
        fn step(&mut self, step: &mut Step<Self>) {
            self.fastest = step.inputs().map(|(_, speed)| *speed).fold(self.fastest, u8::max);
        }
        fn validate_input(&self, _: Player, speed: u8) -> u8 {
            speed.min(10)
        }
    }
    let mut sim = Simulation::new(1);
    sim.set_inputs(|_, _, _| 200);
    let host = sim.host(Sprint::default(), Settings::server(1), Options::new().players(0)).unwrap();
    let client = sim.join(Sprint::default(), host, Options::new()).unwrap();
    sim.run_for(secs(1));
    sim[host].session.end().unwrap();
    assert!(sim.run_to_end(secs(2)));
    assert_eq!([sim[host].world.fastest, sim[client].world.fastest], [10, 10]);
}

#[test]
fn a_fast_clock_buys_no_speed() {
    each_netcode(2, |settings| {
        let (mut sim, [host, cheat]) = playing(settings, round_trip(100));
        sim[cheat].set_clock_drift(1.0);
        // A mesh gives way to a peer's clock by the few percent that it steers with.
        assert!(progress(&mut sim, host, secs(10)) <= 632);
        assert!(sim[cheat].session.tick().since(sim[host].session.tick()) < 60);
        finish(&mut sim, 2);
    });
}
