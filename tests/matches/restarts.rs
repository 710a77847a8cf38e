//! Machines that come back with a stored identity, or run twice with it.

use std::time::Duration;

use rollstep::transport::Conditions;
use rollstep::{Error, Event, Options, Refusal, Settings, Status, Topology};
use rollstep_sim::MachineId;
use rollstep_tests::Probe;

use crate::setup::*;

fn join_as(sim: &mut Sim, old: MachineId, door: MachineId, options: Options) -> MachineId {
    let identity = sim[old].session.identity().clone();
    sim.join(Probe::default(), door, options.identity(identity)).unwrap()
}

fn restart(sim: &mut Sim, old: MachineId, downtime: Duration, door: MachineId) -> MachineId {
    sim[old].crash();
    sim.run_for(downtime);
    let players = sim[old].session.local_players().len();
    join_as(sim, old, door, Options::new().players(players))
}

#[test]
fn a_mesh_host_gets_its_slot_back_after_any_downtime_in_a_mesh_of_any_size() {
    for size in [2, 3, 4, 8] {
        for downtime in [0, 300, 3000, 5000, 5100, 9000, 25_000].map(ms) {
            for door in [1, size - 1] {
                println!("{size} machines, {downtime:?}, through {door}");
                let mut sim = simulation(2, round_trip(80).loss(0.05));
                let ids = gather(&mut sim, Settings::mesh(size), size, &Options::new());
                sim.run_for(secs(1));
                let new = restart(&mut sim, ids[0], downtime, ids[door]);
                await_play(&mut sim, secs(10));
                assert_eq!(player(&sim, new), player(&sim, ids[0]));
                sim.run_for(secs(1));
                finish(&mut sim, size);
            }
        }
    }
}

#[test]
fn a_guest_with_most_of_the_players_can_be_restarted() {
    let mut sim = simulation(1, round_trip(100));
    let host = sim.host(Probe::default(), Settings::mesh(3), Options::new()).unwrap();
    let couch = sim.join(Probe::default(), host, Options::new().players(2)).unwrap();
    await_play(&mut sim, secs(5));
    let new = restart(&mut sim, couch, secs(7), host);
    await_play(&mut sim, secs(5));
    assert_eq!(sim[new].session.local_players(), sim[couch].session.local_players());
    finish(&mut sim, 2);
}

#[test]
fn a_restarted_host_gives_no_majority_to_the_side_that_it_was_cut_off_from() {
    let (mut sim, [host, near, far, _]) = playing(Settings::mesh(4), round_trip(100));
    sim.partition(&[host, near]);
    sim.run_for(secs(8));
    restart(&mut sim, host, ms(0), far);
    sim.run_for(secs(5));
    assert_eq!(sim[far].session.status(), Status::Reconnecting);
}

#[test]
fn a_guest_that_restarts_in_a_pause_shows_it_and_the_host_sees_it_back() {
    each_netcode(3, |settings| {
        let (mut sim, [host, guest, _]) = playing(settings, round_trip(100));
        sim[host].session.pause().unwrap();
        sim.run_for(secs(1));
        let paused_at = sim[host].session.confirmed_tick();
        sim[host].events.clear();
        let new = restart(&mut sim, guest, secs(1), host);
        sim.run_for(secs(3));
        assert!(sim.running().all(|machine| machine.session.status() == Status::Paused));
        assert_eq!(player(&sim, new), player(&sim, guest));
        assert_eq!(count(&sim[host], |event| matches!(event, Event::Joined { .. })), 1);
        assert_eq!(sim[host].session.confirmed_tick(), paused_at + 2);
        sim[host].session.resume().unwrap();
        await_play(&mut sim, secs(2));
        finish(&mut sim, 3);
    });
}

#[test]
fn a_player_who_restarts_at_the_results_sees_them() {
    each_netcode(2, |settings| {
        let (mut sim, [host, guest]) = playing(settings, round_trip(100));
        finish(&mut sim, 2);
        let new = restart(&mut sim, guest, secs(60), host);
        sim.run_for(secs(30));
        assert_eq!(sim[new].session.status(), Status::Ended);
        assert_eq!(sim[new].world, sim[host].world);
    });
}

#[test]
fn a_slot_is_kept_across_a_rematch_for_one_who_is_away_and_not_for_one_who_left() {
    each_netcode(3, |settings| {
        let (mut sim, [host, away, leaver]) = playing(settings, round_trip(100));
        finish(&mut sim, 3);
        sim[away].crash();
        sim[leaver].session.leave();
        sim.run_for(secs(7));
        sim[host].session.rematch().unwrap();
        let newcomers = [0, 1].map(|_| {
            let newcomer = sim.join(Probe::default(), host, Options::new()).unwrap();
            sim.run_for(secs(2));
            newcomer
        });
        assert_eq!(player(&sim, newcomers[0]), player(&sim, leaver));
        assert_eq!(sim[newcomers[1]].error, Some(Error::Refused(Refusal::Full)));
        let new = join_as(&mut sim, away, host, Options::new());
        await_play(&mut sim, secs(3));
        assert_eq!(player(&sim, new), player(&sim, away));
    });
}

#[test]
fn a_stored_identity_that_asks_to_watch_watches_and_keeps_its_slot() {
    each_netcode(3, |settings| {
        let (mut sim, [host, guest, _]) = playing(settings, round_trip(100));
        sim[guest].crash();
        let spectator = join_as(&mut sim, guest, host, Options::new().spectate());
        await_play(&mut sim, secs(5));
        sim.run_for(secs(1));
        assert!(sim[spectator].session.local_players().is_empty());
        assert_eq!(sim[host].session.players().len(), 2);
        sim[spectator].crash();
        let new = join_as(&mut sim, guest, host, Options::new());
        await_play(&mut sim, secs(5));
        assert_eq!(player(&sim, new), player(&sim, guest));
        finish(&mut sim, 3);
    });
}

#[test]
fn a_kicked_identity_is_refused_by_later_hosts_too() {
    let settings = Settings::mesh(4).start_with(3);
    let (mut sim, [founder, kicked, heir]) = playing(settings, round_trip(100));
    let victim = player(&sim, kicked);
    sim[founder].session.kick(victim, "a test").unwrap();
    sim.run_for(secs(1));
    let latecomer = sim.join(Probe::default(), founder, Options::new()).unwrap();
    await_play(&mut sim, secs(5));
    for (old, new) in [(founder, heir), (heir, latecomer)] {
        sim[old].session.leave();
        sim.run_for(secs(3));
        assert!(sim[new].session.is_host());
        let again = join_as(&mut sim, kicked, new, Options::new());
        assert!(matches!(failure(&mut sim, again, secs(2)), Error::Refused(Refusal::Denied(_))));
    }
}

#[test]
fn a_second_copy_takes_the_slot_and_the_first_is_told_at_once() {
    each_netcode(3, |settings| {
        let (mut sim, [host, guest, other]) = playing(settings, round_trip(100));
        let door = if sim[host].session.topology() == Topology::Mesh { other } else { host };
        let copy = join_as(&mut sim, guest, door, Options::new());
        assert_eq!(failure(&mut sim, guest, secs(1)), Error::Replaced);
        await_play(&mut sim, secs(3));
        assert_eq!(player(&sim, copy), player(&sim, guest));
        finish(&mut sim, 3);
    });
}

#[test]
fn a_restarted_host_is_no_second_copy_while_its_old_datagrams_still_arrive() {
    let (mut sim, ids) = playing::<3>(Settings::mesh(3), round_trip(60));
    sim.set_uplink(ids[0], Conditions::new().bandwidth(1500));
    sim.run_for(secs(1));
    let new = restart(&mut sim, ids[0], Duration::ZERO, ids[1]);
    sim.run_for(secs(15));
    assert_eq!(sim[new].error, None);
    assert_eq!(player(&sim, new), player(&sim, ids[0]));
    finish(&mut sim, 3);
}

#[test]
fn a_second_copy_of_a_running_host_is_turned_away_and_disturbs_nobody() {
    for door in [0, 1] {
        let (mut sim, ids) = playing::<3>(Settings::mesh(3), round_trip(100));
        sim[ids[1]].events.clear();
        let copy = join_as(&mut sim, ids[0], ids[door], Options::new());
        assert!(failure(&mut sim, copy, secs(3)).to_string().contains("the same identity"));
        assert_eq!(sim[ids[1]].events, []);
        finish(&mut sim, 3);
    }
}

#[test]
fn a_member_who_was_cut_off_finds_a_host_that_was_restarted_and_elected_again() {
    let settings = Settings::mesh(4).timeout(secs(1)).grace(secs(40));
    let (mut sim, [host, second, third, lost]) = playing(settings, round_trip(60));
    let cut_off = |sim: &mut Sim, ids: &[MachineId]| {
        sim.heal();
        ids.iter().for_each(|&id| sim.partition(&[id]));
        sim.run_for(secs(4));
    };
    cut_off(&mut sim, &[lost]);
    sim[host].crash();
    let restarted = join_as(&mut sim, host, second, Options::new());
    cut_off(&mut sim, &[lost]);
    // The oldest member succeeds a host, so `third` has to join anew.
    cut_off(&mut sim, &[lost, third]);
    cut_off(&mut sim, &[lost]);
    sim[second].session.leave();
    sim.run_for(secs(1));
    assert!(sim[restarted].session.is_host(), "{}", describe(&sim));

    sim.heal();
    sim.run_for(secs(10));
    assert!(progress(&mut sim, lost, secs(1)) > 50, "{}", describe(&sim));
    finish(&mut sim, 3);
}
