//! Watching.

use rollstep::{Options, Settings, Status};
use rollstep_sim::MachineId;
use rollstep_tests::Probe;

use crate::setup::*;

fn watch(sim: &mut Sim, host: MachineId) -> MachineId {
    let spectator = sim.join(Probe::default(), host, Options::new().spectate()).unwrap();
    await_play(sim, secs(10));
    spectator
}

#[test]
fn a_spectator_sees_a_player_leave_on_the_same_tick() {
    each_netcode(3, |settings| {
        let (mut sim, [host, _, leaver]) = playing(settings, round_trip(100).loss(0.05));
        let (spectator, who) = (watch(&mut sim, host), player(&sim, leaver));
        sim[leaver].session.leave();
        sim.run_for(secs(2));
        assert_eq!(departures(&sim[spectator], who).len(), 1);
        assert_eq!(departures(&sim[spectator], who), departures(&sim[host], who));
        assert!(sim[spectator].session.local_players().is_empty());
        finish(&mut sim, 3);
    });
}

#[test]
fn slow_and_vanished_spectators_never_affect_the_players() {
    each_netcode(2, |settings| {
        let (mut sim, players) = playing::<2>(settings, round_trip(100));
        let [frozen, vanished, slow, polite] = [(); 4].map(|()| watch(&mut sim, players[0]));
        sim[frozen].freeze(secs(8));
        sim[vanished].crash();
        sim[slow].set_frame_rate(5);
        sim[polite].session.leave();
        assert_eq!(stall_share(&mut sim, &players, secs(15)), 0.0);
        finish(&mut sim, 4);
    });
}

#[test]
fn a_delay_holds_the_match_back_from_spectators() {
    each_netcode(2, |settings| {
        let (mut sim, [host, _]) = playing(settings.spectator_delay(secs(3)), round_trip(100));
        let spectator = watch(&mut sim, host);
        let is_early = |sim: &mut Sim| {
            sim[host].session.confirmed_tick().since(sim[spectator].session.tick()) < 178
        };
        assert!(!sim.run_until(secs(5), is_early));
        assert!(sim[host].session.tick().since(sim[spectator].session.tick()) < 210);
        finish(&mut sim, 3);
    });
}

#[test]
fn a_delayed_spectator_watches_the_end_at_normal_speed_after_the_host_has_left() {
    each_netcode(2, |settings| {
        let (mut sim, [host, _]) = playing(settings.spectator_delay(secs(5)), round_trip(100));
        let spectator = watch(&mut sim, host);
        sim[host].session.end().unwrap();
        assert!(sim.run_until(secs(2), |sim| sim[host].session.status() == Status::Ended));
        sim[host].session.leave();
        assert!((175..=185).contains(&progress(&mut sim, spectator, secs(3))));
        assert!(sim.run_until(secs(3), |sim| sim[spectator].session.status() == Status::Ended));
        assert_eq!(sim[spectator].world, sim[host].world);
    });
}

#[test]
fn a_spectator_follows_a_mesh_to_its_new_host() {
    let (mut sim, [host, _, _]) = playing(Settings::mesh(3), round_trip(100));
    let spectator = watch(&mut sim, host);
    sim[host].crash();
    sim.run_for(secs(9));
    assert_eq!(sim[spectator].session.status(), Status::Playing);
    finish(&mut sim, 3);
}

#[test]
fn a_delayed_spectator_neither_slows_a_joiner_nor_waits_twice_for_a_repair() {
    let mut sim = simulation(1, round_trip(100));
    let settings = Settings::server(2).start_with(1).spectator_delay(secs(30));
    let host = sim.host(heavy_world(20_000), settings, Options::new()).unwrap();
    sim.run_for(secs(1));
    let spectator = sim.join(Probe::default(), host, Options::new().spectate()).unwrap();
    sim.run_for(secs(25));
    let joined_at = sim[host].session.tick();
    let joiner = sim.join(Probe::default(), host, Options::new()).unwrap();
    await_play(&mut sim, secs(10));
    assert!(sim[joiner].stays()[0].start() >= joined_at);

    sim[spectator].world.digest ^= 1;
    let is_early = |sim: &mut Sim| {
        sim[host].session.confirmed_tick().since(sim[spectator].session.tick()) < 1798
    };
    assert!(!sim.run_until(secs(33), is_early));
    assert_eq!(sim[spectator].session.stats().repairs, 1);
}
