//! Joining a match that is under way.

use std::time::Duration;

use rollstep::transport::Conditions;
use rollstep::{Error, Event, Mode, Options, Settings, Status};
use rollstep_sim::MachineId;
use rollstep_tests::Probe;

use crate::setup::*;

/// A match of one, in a world of this many bytes, with a slot open.
fn open_match(seed: u64, bytes: usize, conditions: Conditions) -> (Sim, MachineId) {
    let mut sim = simulation(seed, conditions);
    let settings = Settings::server(3).start_with(1).mode(Mode::Lockstep).hash_interval(36_000);
    let host = sim.host(heavy_world(bytes), settings, Options::new()).unwrap();
    sim.run_for(secs(1));
    (sim, host)
}

fn time_to_join(sim: &mut Sim, host: MachineId) -> Duration {
    let start = sim.now();
    sim.join(Probe::default(), host, Options::new()).unwrap();
    await_play(sim, secs(300));
    sim.now() - start
}

#[test]
fn everybody_sees_a_latecomer_on_the_same_tick_and_nobody_waits() {
    each_netcode(3, |settings| {
        let (mut sim, [host, guest]) = playing(settings.start_with(2), round_trip(100));
        sim.run_for(secs(2));
        let late = sim.join(Probe::default(), host, Options::new()).unwrap();
        assert!(stall_share(&mut sim, &[host, guest], secs(4)) < 0.01);
        let who = player(&sim, late);
        let arrival = |id: MachineId| {
            sim[id]
                .events
                .iter()
                .find(|e| matches!(e, Event::Joined { player, .. } if *player == who))
                .unwrap()
        };
        assert!(arrival(host) == arrival(guest) && arrival(host) == arrival(late));
        finish(&mut sim, 3);
        assert_ne!(sim[host].world.positions[who.index()], 0);
    });
}

#[test]
fn a_megabyte_joins_within_three_seconds_and_ten_in_proportion() {
    for seed in 0..3 {
        let [one, ten] = [1 << 20, 10 << 20].map(|bytes| {
            let (mut sim, host) = open_match(seed, bytes, round_trip(100).loss(0.05));
            let time = time_to_join(&mut sim, host);
            end(&mut sim, 2);
            time
        });
        println!("1 MB in {one:?}, 10 MB in {ten:?}");
        assert!(one <= secs(3) && ten <= 10 * one);
    }
}

#[test]
fn a_transfer_reports_progress_and_starves_nobody() {
    let (mut sim, host) = open_match(1, 4 << 20, round_trip(100));
    time_to_join(&mut sim, host);
    sim.run_for(secs(1));
    let guest = sim.ids().nth(1).unwrap();
    let stalls = sim[guest].session.stats().stalled_ticks;
    let late = sim.join(Probe::default(), host, Options::new()).unwrap();
    let mut reports = Vec::new();
    sim.run_until(secs(10), |sim| {
        if let Status::Loading { received, total, .. } = sim[late].session.status() {
            assert!(total > 4 << 20 && received <= total);
            reports.push(received);
        }
        sim[late].session.status() == Status::Playing
    });
    reports.dedup();
    assert!(reports.len() > 10 && reports.is_sorted());
    assert_eq!(sim[guest].session.stats().stalled_ticks, stalls);
    end(&mut sim, 3);
}

#[test]
fn the_limit_on_a_state_is_a_setting() {
    let (mut sim, host) = open_match(1, 100_000, round_trip(100));
    let [tight, roomy] = [100_000, 101_000].map(|limit| {
        sim.join(Probe::default(), host, Options::new().max_state_bytes(limit)).unwrap()
    });
    assert!(matches!(
        failure(&mut sim, tight, secs(2)),
        Error::StateTooLarge { limit: 100_000, .. }
    ));
    await_play(&mut sim, secs(3));
    assert!(sim[roomy].is_running());
}

#[test]
fn a_joiner_that_cannot_catch_up_is_told() {
    let (mut sim, host) = open_match(1, 200_000, round_trip(100));
    let late = sim.join(Probe::default(), host, Options::new()).unwrap();
    sim.run_until(secs(2), |sim| {
        matches!(sim[late].session.status(), Status::Lobby { .. } | Status::Loading { .. })
    });
    sim[late].set_frame_rate(1);
    assert_eq!(failure(&mut sim, late, secs(60)), Error::TooSlow);
    assert!(progress(&mut sim, host, secs(1)) >= 59);
}

/// Both machines' memory is counted together, so this holds each to less than the promise.
fn join_within_twice_the_state_each(bytes: usize) {
    let (mut sim, host) = open_match(1, bytes, round_trip(100).loss(0.05));
    let memory =
        allocation_counter::measure(|| println!("joined in {:?}", time_to_join(&mut sim, host)));
    // What stays is the joiner's world.
    let excess = (memory.bytes_max as f64 - bytes as f64) / bytes as f64;
    println!("peak above steady play, host and joiner together: {excess:.2} states");
    assert!(excess < 2.0 + (16 << 20) as f64 / bytes as f64);
    end(&mut sim, 2);
}

#[test]
fn a_large_world_joins_in_bounded_memory() {
    join_within_twice_the_state_each(32 << 20);
}

#[test]
#[ignore = "takes a gigabyte"]
fn a_world_of_256_mb_joins_in_bounded_memory() {
    join_within_twice_the_state_each(256 << 20);
}
