//! Whoever records, the replay is the match.

use std::time::Duration;

use rollstep::files::{self, FileError, Recording};
use rollstep::transport::Offline;
use rollstep::{Event, Mode, Options, Session, Settings, Status, Tick};

use crate::camp::Camp;
use crate::container::keyframes;
use crate::setup::*;

const END: Tick = Tick::new(600);

#[test]
fn host_guest_late_joiner_and_spectator_record_the_same_match() {
    for settings in both_topologies(3) {
        for mode in [Mode::Lockstep, Mode::Predict] {
            let settings = settings.clone().mode(mode).start_with(2).last_tick(END);
            let (mut sim, host, guest) = pair(settings, Camp::new(), Camp::new());
            let early = [record(&mut sim, host), record(&mut sim, guest)];
            run_to_tick(&mut sim, host, 100);
            let late = [Options::new(), Options::new().spectate()].map(|options| {
                let id = sim.join(Camp::new(), host, options).unwrap();
                record(&mut sim, id)
            });
            let me = sim[guest].session.local_players().first().unwrap();
            run_to_tick(&mut sim, host, 200);
            sim[guest].session.send_command(me, &vec![7; 100_000]).unwrap();
            sim[host].session.send_host_command(&vec![8]).unwrap();
            finish(&mut sim);
            assert_eq!(sim[host].world.state.tents.len(), 2);

            for disk in early {
                let replay = play_as_seen_by(&disk.bytes(), &sim, host);
                assert_eq!(replay.ticks(), Tick::new(0)..=END);
                assert_eq!((replay.hashes_checked(), replay.is_cut_short()), (600, false));
            }
            for disk in late {
                let replay = play_as_seen_by(&disk.bytes(), &sim, host);
                assert!((100..200).contains(&replay.ticks().start().get()));
                assert_eq!((replay.tick(), replay.players().len()), (END, 3));
            }
        }
    }
}

#[test]
fn a_repaired_guest_records_the_hosts_match_and_not_its_own_mistake() {
    for settings in both_topologies(2) {
        let (mut sim, host, guest) =
            pair(settings.last_tick(END), Camp::new(), Camp::faulty(|tick| tick == 100));
        let disk = record(&mut sim, guest);
        finish(&mut sim);
        assert_eq!(repairs(&sim, guest).count(), 1);
        assert!(play_as_seen_by(&disk.bytes(), &sim, host).hashes_checked() > 550);
    }
}

#[test]
fn a_recording_that_starts_from_a_wrong_state_is_put_right_by_the_repair() {
    for late_by in [1, 4, 8, 12] {
        let settings = Settings::server(2).keep_states(60).last_tick(END);
        let (mut sim, host, guest) = pair(settings, Camp::new(), Camp::faulty(|tick| tick == 100));
        run_to_tick(&mut sim, guest, 100 + late_by);
        let disk = record(&mut sim, guest);
        finish(&mut sim);
        let (replay, hashes) = play(&disk.bytes());
        assert_eq!(hashes.last(), Some(&(END, sim[host].world.state_hash())));
        assert!(replay.hashes_checked() > 100);
    }
}

#[test]
fn a_guest_that_is_repaired_all_the_time_writes_few_keyframes() {
    let settings = Settings::server(2).last_tick(Tick::new(1800));
    let (mut sim, host, guest) = pair(settings, Camp::new(), Camp::faulty(|_| true));
    let disk = record(&mut sim, guest);
    finish(&mut sim);
    assert!(sim[guest].session.stats().repairs > 60);
    assert!((6..=8).contains(&keyframes(&disk.bytes()).1));
    play_as_seen_by(&disk.bytes(), &sim, host);

    // The faulty build plays it too, and ends where the host did.
    let mut world = Camp::faulty(|_| true);
    let mut replay = open(&disk.bytes(), &mut world).unwrap();
    while replay.step(&mut world).unwrap() {}
    assert_eq!(world.state, sim[host].world.state);
}

#[test]
fn a_recording_goes_on_when_its_participant_becomes_the_host() {
    let (mut sim, host, guest) = pair(Settings::mesh(3).last_tick(END), Camp::new(), Camp::new());
    let third = sim.join(Camp::new(), host, Options::new()).unwrap();
    let disks = [record(&mut sim, guest), record(&mut sim, third)];
    run_to_tick(&mut sim, host, 200);
    sim[host].crash();
    finish(&mut sim);
    assert!(sim[guest].session.is_host() || sim[third].session.is_host());
    for disk in disks {
        let replay = play_as_seen_by(&disk.bytes(), &sim, guest);
        assert_eq!(replay.ticks(), Tick::new(0)..=END);
        // The second around the election has no host to agree with.
        assert!(replay.hashes_checked() >= 540, "{} hashes", replay.hashes_checked());
    }
}

#[test]
fn a_new_host_that_had_gone_wrong_still_records_a_replay_that_plays() {
    let cases = [0, 60].into_iter().flat_map(|kept| (200..208).map(move |crash| (kept, crash)));
    for ((kept, crash), wrong_one) in cases.flat_map(|case| [(case, 1), (case, 2)]) {
        let settings = Settings::mesh(3).keep_states(kept).last_tick(END);
        let (mut sim, host, guest) = pair(settings, Camp::new(), Camp::new());
        let ids = [host, guest, sim.join(Camp::new(), host, Options::new()).unwrap()];
        sim[ids[wrong_one]].world.is_faulty_at = |tick| tick == 200;
        let disks = [record(&mut sim, ids[1]), record(&mut sim, ids[2])];
        run_to_tick(&mut sim, host, crash);
        sim[host].crash();
        finish(&mut sim);
        for disk in disks {
            assert_eq!(play(&disk.bytes()).1.last(), Some(&(END, sim[guest].world.state_hash())));
        }
    }
}

#[test]
fn playback_jumps_over_the_time_that_the_recorder_was_out() {
    for settings in both_topologies(3) {
        let settings = settings.timeout(seconds(1)).last_tick(END);
        let (mut sim, host, guest) = pair(settings, Camp::new(), Camp::new());
        sim.join(Camp::new(), host, Options::new()).unwrap();
        let disk = record(&mut sim, guest);
        run_to_tick(&mut sim, host, 100);
        sim.partition(&[guest]);
        run_to_tick(&mut sim, host, 300);
        sim.heal();
        finish(&mut sim);

        let (mut replay, hashes) = play(&disk.bytes());
        assert_eq!(hashes.last(), Some(&(END, sim[host].world.state_hash())));
        let jumps: Vec<_> = hashes.windows(2).filter(|two| two[1].0 != two[0].0 + 1).collect();
        assert_eq!((jumps.len(), replay.matches()), (1, 1));
        replay.seek(&mut Camp::new(), Tick::new(250)).unwrap();
        assert_eq!(replay.tick(), jumps[0][0].0);
    }
}

#[test]
fn a_rematch_is_another_match_of_the_same_file() {
    let last = Tick::new(120);
    let (mut sim, host, guest) =
        pair(Settings::server(2).last_tick(last), Camp::new(), Camp::new());
    let disks = [record(&mut sim, host), record(&mut sim, guest)];
    assert!(sim.run_to_end(seconds(10)));
    let first = sim[host].world.state.clone();
    sim[host].session.rematch().unwrap();
    assert!(sim.run_until(seconds(5), |sim| sim[guest].session.status() == Status::Playing));
    finish(&mut sim);
    for disk in disks {
        let (mut replay, hashes) = play(&disk.bytes());
        assert_eq!(hashes.last(), Some(&(last, sim[host].world.state_hash())));
        assert_eq!((replay.matches(), replay.match_index(), replay.hashes_checked()), (2, 1, 240));
        let mut world = Camp::new();
        replay.seek_match(&mut world, 0, last).unwrap();
        assert_eq!(world.state, first);
        let third = replay.seek_match(&mut world, 2, last);
        assert!(matches!(third, Err(FileError::NoSuchMatch { index: 2, matches: 2, .. })));
    }
}

#[test]
fn a_recording_that_begins_after_the_end_holds_only_the_rematch() {
    let last = Tick::new(120);
    let (mut sim, host, guest) =
        pair(Settings::server(2).last_tick(last), Camp::new(), Camp::new());
    assert!(sim.run_to_end(seconds(10)));
    let disks = [record(&mut sim, host), record(&mut sim, guest)];
    sim.run_for(seconds(1));
    sim[host].session.rematch().unwrap();
    assert!(sim.run_until(seconds(5), |sim| sim[guest].session.status() == Status::Playing));
    finish(&mut sim);
    for disk in disks {
        let (replay, _) = play(&disk.bytes());
        assert_eq!((replay.matches(), replay.ticks()), (1, Tick::new(0)..=last));
    }
}

#[test]
fn an_old_replay_is_replaced_only_once_the_match_starts() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("last.replay");
    let old = sample_replay(600);
    std::fs::write(&path, &old).unwrap();
    let record_a_second = |players| {
        let mut session = Session::host(Offline, Settings::mesh(players)).unwrap();
        session.record(&path).unwrap();
        let mut world = Camp::new();
        for frame in 0..60 {
            session.update_at(Duration::from_millis(16 * frame), &mut world, ()).unwrap();
        }
        drop(session);
        std::fs::read(&path).unwrap()
    };
    assert_eq!(record_a_second(2), old, "the second player never came");
    assert!((50..=60).contains(&play(&record_a_second(1)).0.tick().get()));
}

#[test]
fn the_file_always_holds_all_but_the_last_second() {
    let (mut sim, _, guest) =
        pair(Settings::server(2), Camp::new(), Camp::faulty(|tick| tick >= 150));
    let disk = record_with(&mut sim, guest, Recording::new().keyframe_interval(seconds(1)));
    run_to_tick(&mut sim, guest, 1);
    for _ in 0..40 {
        sim.run_for(Duration::from_millis(130));
        let (replay, _) = play(&disk.bytes());
        assert!(replay.is_cut_short());
        assert!(sim[guest].session.confirmed_tick().since(replay.tick()) < 45);
    }
}

#[test]
fn a_paused_match_is_on_the_disk_up_to_its_pause() {
    let (mut sim, host, _) = pair(Settings::server(2), Camp::new(), Camp::new());
    let disk = record(&mut sim, host);
    run_to_tick(&mut sim, host, 100);
    sim[host].session.pause().unwrap();
    sim.run_for(seconds(1));
    assert_eq!(play(&disk.bytes()).0.tick(), sim[host].session.confirmed_tick());
}

#[test]
fn a_full_disk_stops_the_recording_and_not_the_match() {
    let (mut sim, host, guest) = pair(Settings::mesh(2).last_tick(END), Camp::new(), Camp::new());
    let disk = Disk::of(700);
    sim[guest].session.record_to(disk.clone(), Recording::new()).unwrap();
    assert!(sim.run_to_end(seconds(20)));
    sim.check(Camp::new()).unwrap();
    let is_stop = |event: &&Event| matches!(event, Event::RecordingStopped { reason, .. } if reason.contains("storage"));
    assert_eq!(sim[guest].events.iter().filter(is_stop).count(), 1);
    assert!(!sim[guest].session.is_recording());
    let replay = play_as_seen_by(&disk.bytes(), &sim, host);
    assert!(replay.is_cut_short() && (100..600).contains(&replay.tick().get()));
}

#[test]
fn dropping_the_session_finishes_a_file_on_disk() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.replay");
    let (mut session, mut world) =
        (Session::host(Offline, Settings::mesh(1)).unwrap(), Camp::new());
    let error = session.record(folder.path().join("nowhere/match.replay")).unwrap_err();
    assert!(error.to_string().contains("nowhere"), "{error}");
    session.record(&path).unwrap();
    for frame in 0..100 {
        session.update_at(Duration::from_millis(16 * frame), &mut world, ()).unwrap();
    }
    assert!(matches!(session.record(&path), Err(FileError::NotNow(_))));
    let (tick, state) = (session.confirmed_tick(), session.confirmed(&world).clone());
    drop(session);

    let mut world = Camp::new();
    let mut replay = files::open_replay(&path, &mut world).unwrap();
    while replay.step(&mut world).unwrap() {}
    assert!(tick.get() > 60 && !replay.is_cut_short());
    assert_eq!((replay.tick(), world.state), (tick, state));
}

#[test]
fn an_hour_of_two_players_takes_under_a_megabyte() {
    let settings = Settings::mesh(2).last_tick(Tick::new(216_000));
    let mut sim = Sim::new(1);
    sim.restart_history(false);
    sim.set_inputs(|player, tick, _| crate::camp::Input::held(player, tick));
    let host = sim.host(Camp::new(), settings, Options::new().players(2)).unwrap();
    let disk = record_with(&mut sim, host, Recording::new());
    assert!(sim.run_to_end(seconds(3700)));
    let bytes = disk.bytes();
    assert!(bytes.len() - keyframes(&bytes).0 < 1_000_000);
    assert_eq!(play(&bytes).0.hashes_checked(), 3600);
}

#[test]
fn a_replay_can_be_shared_between_threads() {
    fn is_shareable<T: Send + Sync>() {}
    is_shareable::<files::Replay<Camp>>();
    is_shareable::<FileError>();
}
