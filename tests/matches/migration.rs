//! A mesh outlives its host, and never splits in two.

use rollstep::{Disconnection, Error, Event, Mode, Options, Settings, Status};
use rollstep_tests::Probe;

use crate::setup::*;

#[test]
fn a_majority_elects_another_host_who_admits_newcomers() {
    for mode in [Mode::Lockstep, Mode::Predict] {
        let (mut sim, [host, heir, other]) =
            playing(Settings::mesh(4).start_with(3).mode(mode), round_trip(100).loss(0.1));
        sim[host].crash();
        sim.run_for(secs(7));
        assert_eq!(sim.running().filter(|machine| machine.session.is_host()).count(), 1);
        for id in [heir, other] {
            assert_eq!(count(&sim[id], |event| matches!(event, Event::HostChanged { .. })), 1);
            assert_eq!(sim[id].session.mode(), mode);
            assert!(progress(&mut sim, id, secs(1)) >= 55);
        }
        sim.join(Probe::default(), other, Options::new()).unwrap();
        await_play(&mut sim, secs(5));
        finish(&mut sim, 3);
    }
}

#[test]
fn a_host_that_leaves_hands_over_first() {
    for machines in [2, 3] {
        let mut sim = simulation(1, round_trip(100));
        let ids = gather(&mut sim, Settings::mesh(machines), machines, &Options::new());
        sim.run_for(secs(1));
        sim[ids[0]].session.leave();
        assert!(sim.run_until(secs(1), |sim| !sim[ids[0]].is_running()));
        assert!(sim.running().any(|machine| machine.session.is_host()));
        assert!(progress(&mut sim, ids[1], secs(2)) > 110);
        finish(&mut sim, machines - 1);
    }
}

#[test]
#[ignore = "plays 120 matches"]
fn a_young_mesh_outlives_a_host_that_goes_while_a_latecomer_is_being_seated() {
    for (wait, crashes) in (300..900).step_by(10).flat_map(|it| [(it, false), (it, true)]) {
        let mut sim = simulation(1, round_trip(60));
        let settings = Settings::mesh(4).start_with(1);
        let host = sim.host(Probe::default(), settings, Options::new()).unwrap();
        let guests = [(); 2].map(|()| sim.join(Probe::default(), host, Options::new()).unwrap());
        await_play(&mut sim, secs(2));
        sim.run_for(ms(200));
        sim.join(Probe::default(), host, Options::new()).unwrap();
        sim.run_for(ms(wait));
        if crashes {
            sim[host].crash()
        } else {
            sim[host].session.leave()
        }
        sim.run_for(secs(12));
        assert!(progress(&mut sim, guests[0], secs(1)) > 50, "{wait} ms: {}", describe(&sim));
    }
}

#[test]
fn in_a_partition_one_side_continues_and_the_other_comes_back() {
    // The side with the host, and whether it is the one that goes on.
    for (machines, with_host, host_wins) in
        [(3, 1, false), (3, 2, true), (4, 2, true), (5, 2, false), (2, 1, true)]
    {
        let mut sim = simulation(1, round_trip(100));
        let ids = gather(&mut sim, Settings::mesh(machines), machines, &Options::new());
        sim.run_for(secs(1));
        let (side, rest) = ids.split_at(with_host);
        let (winners, losers) = if host_wins { (side, rest) } else { (rest, side) };
        sim.partition(side);
        sim.run_for(secs(8));
        assert!(progress(&mut sim, winners[0], secs(1)) >= 57);
        for &loser in losers {
            assert_eq!(progress(&mut sim, loser, secs(1)), 0);
            assert_eq!(sim[loser].session.status(), Status::Reconnecting);
            let is_told = |event: &Event| {
                matches!(event, Event::Reconnecting { reason: Disconnection::NoMajority, .. })
            };
            assert_eq!(count(&sim[loser], is_told), 1);
        }
        sim.heal();
        sim.run_for(secs(4));
        assert!(sim.running().all(|m| m.session.players().len() == machines), "{}", describe(&sim));
        finish(&mut sim, machines);
    }
}

#[test]
fn a_minority_that_stays_alone_ends_with_a_reason() {
    let (mut sim, [host, guest, last]) = playing(Settings::mesh(3), round_trip(100));
    sim[host].crash();
    sim[guest].crash();
    assert_eq!(failure(&mut sim, last, secs(36)), Error::NoMajority);
}
