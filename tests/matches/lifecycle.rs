//! Pausing, ending and playing again.

use rollstep::{Error, Event, Options, Settings, Status, Tick};

use crate::setup::*;

#[test]
fn a_pause_stops_everybody_on_one_tick_for_as_long_as_it_takes() {
    each_netcode(3, |settings| {
        let (mut sim, [host, guest, _]) = playing(settings, round_trip(100).loss(0.1));
        assert_eq!(sim[guest].session.pause(), Err(Error::NotHost));
        sim[host].session.pause().unwrap();
        sim.run_for(secs(2));
        let paused_at = sim[host].session.confirmed_tick();
        assert_eq!(progress(&mut sim, guest, secs(60)), 0);
        for machine in sim.running() {
            assert_eq!(
                (machine.session.status(), machine.session.confirmed_tick()),
                (Status::Paused, paused_at)
            );
        }
        sim[host].session.resume().unwrap();
        assert!((140..=190).contains(&progress(&mut sim, guest, secs(3))));
        assert_eq!(
            count(&sim[guest], |e| matches!(e, Event::Paused { .. } | Event::Resumed { .. })),
            2
        );
        finish(&mut sim, 3);
    });
}

#[test]
fn everybody_ends_on_the_last_tick_even_under_heavy_loss() {
    for seed in 0..5 {
        each_netcode(3, |settings| {
            let mut sim = simulation(seed, round_trip(100));
            gather(&mut sim, settings.last_tick(Tick::new(120)), 3, &Options::new());
            sim.set_conditions(round_trip(100).loss(0.5).burst(4.0));
            assert!(sim.run_to_end(secs(20)), "{}", describe(&sim));
            finish(&mut sim, 3);
            assert!(sim.running().all(|machine| machine.world.tick == 120));
        });
    }
}

#[test]
fn a_state_that_goes_wrong_on_the_last_ticks_is_mended_before_the_end() {
    for topology in TOPOLOGIES {
        let settings =
            settings(topology, 2).mode(rollstep::Mode::Lockstep).last_tick(Tick::new(120));
        let (mut sim, [_, guest]) = playing(settings, round_trip(100));
        sim.run_until(secs(5), |sim| sim[guest].world.tick >= 118);
        sim[guest].world.digest ^= 1;
        assert!(sim.run_to_end(secs(2)));
        end(&mut sim, 2);
        assert_eq!(sim[guest].session.stats().repairs, 1);
    }
}

#[test]
fn a_rematch_brings_a_new_map_over_the_same_connections() {
    each_netcode(3, |settings| {
        let (mut sim, ids) = playing::<3>(settings, round_trip(100).loss(0.1));
        let slots = ids.map(|id| player(&sim, id));
        assert!(matches!(sim[ids[0]].session.rematch(), Err(Error::NotNow(_))));
        for size in [5000, 0, 100] {
            end(&mut sim, 3);
            sim.restart_history(true);
            sim[ids[0]].world = heavy_world(size);
            sim[ids[0]].session.rematch().unwrap();
            await_play(&mut sim, secs(5));
            sim.run_for(secs(1));
            end(&mut sim, 3);
            sim.check(heavy_world(size)).unwrap();
            assert_eq!(ids.map(|id| player(&sim, id)), slots);
        }
    });
}

#[test]
fn a_host_that_took_over_keeps_its_slot_in_a_rematch() {
    let (mut sim, [founder, guests @ ..]) = playing::<3>(Settings::mesh(3), round_trip(100));
    let slots = guests.map(|id| player(&sim, id));
    sim[founder].session.leave();
    sim.run_for(secs(2));
    end(&mut sim, 2);
    let host = guests.into_iter().find(|&id| sim[id].session.is_host()).unwrap();
    sim.restart_history(true);
    sim[host].session.rematch().unwrap();
    await_play(&mut sim, secs(5));
    assert_eq!(guests.map(|id| player(&sim, id)), slots);
}

#[test]
fn a_link_that_dies_during_a_change_of_map_ends_in_a_reason() {
    each_netcode(2, |settings| {
        let (mut sim, [host, guest]) = playing(settings.grace(secs(2)), round_trip(100));
        end(&mut sim, 2);
        sim[host].world = heavy_world(1 << 20);
        sim[host].session.rematch().unwrap();
        sim.run_for(ms(300));
        sim.partition(&[guest]);
        assert!(matches!(failure(&mut sim, guest, secs(10)), Error::HostLost | Error::NoMajority));
        assert!(progress(&mut sim, host, secs(1)) >= 59);
    });
}
