//! What the host attaches to a player.

use std::io::Cursor;

use rollstep::limits::MAX_PROFILE_BYTES;
use rollstep::{Error, Options, Player, Record, Start, Status, Tick, Topology, Who};
use rollstep_sim::MachineId;
use rollstep_tests::{Badge, Pad, Probe};

use crate::setup::*;

/// Names each applicant after its ticket.
fn naming(name: &str) -> Options {
    Options::new().ticket(name).admit(|applicant| {
        applicant.set_profile::<Probe>(&badge(&String::from_utf8_lossy(applicant.ticket())))
    })
}

#[track_caller]
fn assert_named_throughout(sim: &Sim, id: MachineId, name: &str) {
    let slot = player(sim, id);
    for record in sim.records().unwrap().iter().filter(|record| record.input_of(slot).is_some()) {
        assert_eq!(record.profile_of(slot), Some(badge(name)), "on tick {}", record.tick());
    }
    for machine in sim.running() {
        assert_eq!(machine.session.profile(slot), Some(badge(name)));
        assert_eq!(machine.session.profile(sim[id].session.id()), Some(badge(name)));
    }
}

#[test]
fn the_step_has_a_profile_from_the_tick_of_the_join_through_a_rejoin_and_a_rematch() {
    each_netcode(4, |settings| {
        let mut sim = simulation(1, round_trip(60));
        let host = sim.host(Probe::default(), settings.start_with(2), naming("")).unwrap();
        sim[host].session.set_profile(Who::Host, &badge("ann")).unwrap();
        let [bea, cy] = ["bea", "cy"].map(|name| arrive(&mut sim, host, naming(name)));
        await_play(&mut sim, secs(5));
        drop_and_return(&mut sim, bea);
        for _ in 0..2 {
            finish(&mut sim, 3);
            for (id, name) in [(host, "ann"), (bea, "bea"), (cy, "cy")] {
                assert_named_throughout(&sim, id, name);
            }
            sim.restart_history(true);
            sim[host].world = Probe::default();
            sim[host].session.rematch().unwrap();
            sim.run_for(secs(2));
        }
    });
}

#[test]
fn profiles_outlast_their_host_even_for_those_who_are_away_or_watching() {
    let mut sim = simulation(1, round_trip(60));
    let host = sim.host(Probe::default(), settings(Topology::Mesh, 5), naming("")).unwrap();
    // No later host has the hook that would name them again.
    let names = ["bea", "cy", "di", "ed"];
    let guests = names.map(|name| arrive(&mut sim, host, Options::new().ticket(name)));
    let watcher = arrive(&mut sim, host, Options::new().ticket("fay").spectate());
    sim.partition(&[guests[3]]);
    sim.run_for(secs(7));
    sim[host].crash();
    sim.run_for(secs(7));
    sim.heal();
    sim.run_for(secs(10));
    await_play(&mut sim, secs(10));
    finish(&mut sim, 5);
    guests.into_iter().zip(names).for_each(|(id, name)| assert_named_throughout(&sim, id, name));
    assert_eq!(sim[guests[0]].session.profile(sim[watcher].session.id()), Some(badge("fay")));
}

#[test]
fn a_proposal_made_before_admission_is_there_on_the_first_tick() {
    each_netcode(3, |settings| {
        let mut sim = simulation(1, round_trip(20));
        let host = sim.host(Probe::default(), settings.start_with(2), Options::new()).unwrap();
        let guests = ["founder", "latecomer"].map(|name| {
            let id = sim.join(Probe::default(), host, Options::new()).unwrap();
            let session = &mut sim[id].session;
            session.propose_profile(session.id(), &badge(name)).unwrap();
            granting(&mut sim, host, secs(2));
            (id, name)
        });
        finish(&mut sim, 3);
        guests.into_iter().for_each(|(id, name)| assert_named_throughout(&sim, id, name));
    });
}

#[test]
fn a_proposal_changes_nothing_until_the_host_sets_it() {
    let (mut sim, [host]) = in_lobby(settings(Topology::Server, 3).start(Start::ByHand));
    let couch = arrive(&mut sim, host, Options::new().players(2));
    let second = Player::new(2);
    sim[couch].session.propose_profile(second, &badge("left")).unwrap();
    sim.run_for(secs(1));
    assert_eq!(sim[host].session.proposal(second), Some(badge("left")));
    assert!(sim.running().all(|machine| machine.session.profile(second).is_none()));
    assert_eq!(sim[couch].session.set_profile(second, &badge("x")), Err(Error::NotHost));
    assert_eq!(
        sim[couch].session.propose_profile(Player::new(0), &badge("x")),
        Err(Error::NotLocal(Player::new(0)))
    );

    sim[couch].session.propose_profile(second, &badge("right")).unwrap();
    granting(&mut sim, host, secs(1));
    let profiles = [1, 2].map(|slot| sim[couch].session.profile(Player::new(slot)));
    assert_eq!(profiles, [None, Some(badge("right"))]);
}

#[test]
fn a_change_in_a_match_reaches_every_step_on_one_tick_even_in_a_pause() {
    each_netcode(2, |settings| {
        let (mut sim, [host, guest]) = playing(settings, round_trip(100));
        let slot = player(&sim, guest);
        sim[host].session.set_profile(slot, &badge("red")).unwrap();
        sim[host].session.pause().unwrap();
        sim.run_for(secs(1));
        sim[host].session.set_profile(slot, &badge("blue")).unwrap();
        sim.run_for(secs(1));
        assert_eq!(sim[guest].session.profile(slot), Some(badge("blue")));
        assert_eq!(sim[guest].session.status(), Status::Paused);
        finish(&mut sim, 2);
    });
}

#[test]
fn a_newcomer_does_not_inherit_the_profile_of_its_slot() {
    let mut sim = simulation(1, round_trip(60));
    let [host, old] = gather(&mut sim, settings(Topology::Server, 2), 2, &Options::new())[..]
    else {
        panic!()
    };
    let (slot, old_id) = (player(&sim, old), sim[old].session.id());
    sim[host].session.set_profile(slot, &badge("old")).unwrap();
    sim[host].session.set_bots(slot).unwrap();
    sim.run_for(secs(1));
    sim[old].session.leave();
    sim.run_for(secs(1));
    let new = arrive(&mut sim, host, Options::new());
    assert_eq!((player(&sim, new), sim[new].session.profile(slot)), (slot, None));
    assert_eq!(sim[host].session.profile(old_id), Some(badge("old")), "to say who has gone");
}

#[test]
fn sixty_four_profiles_of_256_bytes_fit_and_a_larger_one_is_an_error() {
    let full = badge(&"x".repeat(MAX_PROFILE_BYTES - 3));
    let mut sim = simulation(1, round_trip(60));
    let host = sim
        .host(Probe::default(), settings(Topology::Server, 64), Options::new().players(63))
        .unwrap();
    let guest = arrive(&mut sim, host, Options::new());
    (0..64).for_each(|slot| sim[host].session.set_profile(Player::new(slot), &full).unwrap());
    let watcher = arrive(&mut sim, host, Options::new().spectate());
    for id in [guest, watcher] {
        assert!(
            (0..64).all(|slot| sim[id].session.profile(Player::new(slot)).as_ref() == Some(&full))
        );
    }
    let error =
        sim[host].session.set_profile(Who::Host, &badge(&"x".repeat(MAX_PROFILE_BYTES - 2)));
    assert_eq!(error.unwrap_err().to_string(), "the profile takes 257 bytes, and the limit is 256");
    finish(&mut sim, 3);
}

#[test]
fn a_replay_has_the_profiles_and_the_bots_wherever_it_is_sought() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut sim = simulation(1, round_trip(60));
    let host =
        sim.host(Probe::default(), settings(Topology::Mesh, 3).start_with(2), naming("")).unwrap();
    let options = rollstep::files::Recording::new().keyframe_interval(secs(1));
    sim[host].session.record_to(file.reopen().unwrap(), options).unwrap();
    let bea = arrive(&mut sim, host, naming("bea"));
    sim[host].session.set_bots(slots([2])).unwrap();
    sim[host].session.set_profile(Player::new(2), &badge("robot")).unwrap();
    sim.run_for(secs(2));
    arrive(&mut sim, host, naming("cy"));
    sim[bea].session.leave();
    sim.run_for(secs(1));
    arrive(&mut sim, host, Options::new().ticket("di"));
    finish(&mut sim, 3);
    sim[host].session.stop_recording().unwrap();

    let mut world = Probe::default();
    let mut replay =
        rollstep::files::Replay::new(Cursor::new(std::fs::read(file).unwrap()), &mut world)
            .unwrap();
    while replay.step(&mut world).unwrap() {}
    assert_eq!(world, sim[host].world);
    let cast = |record: &Record<Probe>| {
        [0, 1, 2]
            .map(Player::new)
            .map(|it| (record.input_of(it), record.is_bot(it), record.profile_of(it)))
    };
    for record in sim.records().unwrap().iter().rev().step_by(7) {
        replay.seek(&mut world, record.tick()).unwrap();
        assert_eq!(cast(&replay.record()), cast(record), "on tick {}", record.tick());
    }
}

#[test]
fn a_unit_test_can_give_a_step_profiles_and_bots() {
    let me = Player::new(0);
    let plain = Record::<Probe>::new(Tick::new(1), 60).input(me, &Pad::default()).unwrap();
    let records = [
        plain.clone(),
        plain.clone().bots(me.into()),
        plain.profile(me, &Badge::default()).unwrap(),
    ];
    let [plain, bot, named] = records.clone().map(|record| {
        let mut world = Probe::default();
        record.run(&mut world);
        world.digest
    });
    assert!(plain != bot && plain != named);
    assert!(records[0] != records[1] && records[0] != records[2]);
}
