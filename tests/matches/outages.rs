//! Dead links, frozen processes and changing addresses.

use rollstep::{Error, Event, Mode, Options, Refusal, Settings, Status};
use rollstep_tests::Probe;

use crate::setup::*;

fn is_upheaval(event: &Event) -> bool {
    matches!(event, Event::Left { .. } | Event::Reconnecting { .. } | Event::HostChanged { .. })
}

#[test]
fn anything_shorter_than_the_time_out_heals_by_itself() {
    for (victim, is_frozen) in [(0, false), (0, true), (2, false), (2, true)] {
        each_netcode(3, |settings| {
            let (mut sim, ids) = playing::<3>(settings, round_trip(100));
            if is_frozen {
                sim[ids[victim]].freeze(ms(4500))
            } else {
                sim.partition(&[ids[victim]])
            }
            sim.run_for(ms(4500));
            sim.heal();
            sim.run_for(secs(2));
            assert!((57..=63).contains(&progress(&mut sim, ids[2], secs(1))), "{}", describe(&sim));
            assert!(
                sim.running().all(|machine| count(machine, is_upheaval) == 0),
                "{}",
                describe(&sim)
            );
            finish(&mut sim, 3);
        });
    }
}

#[test]
fn after_a_longer_outage_the_player_rejoins_its_own_slot() {
    for is_frozen in [false, true] {
        each_netcode(3, |settings| {
            let (mut sim, [host, victim, _]) = playing(settings, round_trip(100));
            let who = player(&sim, victim);
            if is_frozen {
                sim[victim].freeze(secs(20))
            } else {
                sim.partition(&[victim])
            }
            sim.run_for(secs(10));
            let thief = sim.join(Probe::default(), host, Options::new()).unwrap();
            assert_eq!(failure(&mut sim, thief, secs(2)), Error::Refused(Refusal::Full));
            sim.run_for(secs(10));
            sim.heal();
            let is_back = sim.run_until(secs(3), |sim| sim[host].session.players().contains(who));
            assert!(is_back, "{}", describe(&sim));
            sim.run_for(secs(1));
            assert_eq!(player(&sim, victim), who);
            assert_eq!(count(&sim[victim], |event| matches!(event, Event::Reset { .. })), 2);
            finish(&mut sim, 3);
        });
    }
}

#[test]
fn the_slot_opens_after_the_grace_period() {
    each_netcode(2, |settings| {
        let (mut sim, [host, victim]) = playing(settings.grace(secs(3)), round_trip(100));
        sim[victim].crash();
        sim.run_for(secs(9));
        let heir = sim.join(Probe::default(), host, Options::new()).unwrap();
        await_play(&mut sim, secs(3));
        assert_eq!(player(&sim, heir), player(&sim, victim));
        finish(&mut sim, 2);
    });
}

#[test]
fn a_restarted_game_with_a_stored_identity_gets_its_slot_back() {
    each_netcode(3, |settings| {
        let (mut sim, [host, _, victim]) = playing(settings, round_trip(100));
        let identity = sim[victim].session.identity().clone();
        sim[victim].crash();
        sim.run_for(secs(2));
        let reborn = sim.join(Probe::default(), host, Options::new().identity(identity)).unwrap();
        await_play(&mut sim, secs(5));
        assert_eq!(player(&sim, reborn), player(&sim, victim));
        sim.run_for(secs(1));
        finish(&mut sim, 3);
    });
}

#[test]
fn a_new_address_needs_no_rejoin() {
    each_netcode(3, |settings| {
        let (mut sim, [_, mover, _]) = playing(settings, round_trip(100));
        sim.change_address(mover);
        assert!(progress(&mut sim, mover, secs(7)) > 390);
        assert!(sim.running().all(|machine| count(machine, is_upheaval) == 0));
        finish(&mut sim, 3);
    });
}

#[test]
fn guests_without_a_direct_path_are_relayed() {
    for mode in [Mode::Lockstep, Mode::Predict] {
        let mut sim = simulation(1, round_trip(60));
        let host =
            sim.host(Probe::default(), Settings::mesh(3).mode(mode), Options::new()).unwrap();
        let [left, right] =
            [(); 2].map(|()| sim.join(Probe::default(), host, Options::new()).unwrap());
        sim.cut(left, right);
        sim.cut(right, left);
        await_play(&mut sim, secs(4));
        sim.run_for(secs(2));
        assert!(stall_share(&mut sim, &[left, right], secs(10)) < 0.01);
        assert_eq!(sim[left].session.peers().filter(|peer| peer.is_relayed).count(), 1);
        finish(&mut sim, 3);
    }
}

#[test]
fn a_client_beyond_the_history_gets_a_fresh_state() {
    let (mut sim, [host, client]) = playing(Settings::server(2).grace(secs(300)), round_trip(100));
    sim[client].freeze(secs(120));
    sim.run_for(secs(125));
    assert_eq!(sim[client].session.status(), Status::Playing, "{}", describe(&sim));
    assert!(sim[client].session.tick() > sim[host].session.tick());
    assert!(sim[client].stays()[1].start().get() > 7000);
    finish(&mut sim, 2);
}
