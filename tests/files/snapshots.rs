//! Saving a match, and going on with it later.

use std::fs;

use rollstep::files::{self, FileError, Recording};
use rollstep::transport::Offline;
use rollstep::{Event, Game, Session, Settings, Step};

use crate::camp::Camp;
use crate::setup::*;

#[test]
fn a_new_match_goes_on_from_a_guests_snapshot() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("camp.snapshot");
    for settings in both_topologies(2) {
        let (mut sim, host, guest) = pair(settings.clone().tick_rate(30), Camp::new(), Camp::new());
        let machine = &mut sim[guest];
        assert!(matches!(
            machine.session.save_snapshot(&machine.world, &path),
            Err(FileError::NotNow(_))
        ));
        run_to_tick(&mut sim, host, 10);
        sim[host].session.send_host_command(&vec![1]).unwrap();
        run_to_tick(&mut sim, guest, 100);
        let machine = &mut sim[guest];
        machine.session.save_snapshot(&machine.world, &path).unwrap();
        let tick = machine.session.confirmed_tick();
        assert!(machine.session.tick() > tick, "the live world is a prediction");
        run_to_tick(&mut sim, host, 120);

        let load = || {
            let mut world = Camp::new();
            (files::load_snapshot(&path, &mut world).unwrap(), world)
        };
        let (saved, world) = load();
        assert_eq!((saved.tick(), saved.slots(), saved.players().len()), (tick, 2, 2));
        assert_eq!(Some(world.state_hash()), sim[host].stays()[0].hash(tick));

        let (mut sim, host, guest) =
            pair(settings.continue_from(&saved).last_tick(tick + 60), world, Camp::new());
        run_to_tick(&mut sim, host, tick.get() + 10);
        sim[host].session.send_host_command(&vec![2]).unwrap();
        finish(&mut sim);
        sim.check(load().1).unwrap();
        assert_eq!((sim[guest].stays()[0].start(), sim[guest].session.tick_rate()), (tick, 30));
        let [old, new] = sim[guest].world.state.tents[..] else { panic!("two commands ran") };
        assert_ne!(old, new, "a command's id is never used twice");
    }
}

/// Fails to serialize once it is spoilt.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Fragile {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_sound: bool,
}

impl Game for Fragile {
    type Input = ();

    fn step(&mut self, _: &mut Step<Self>) {}
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("save");
    let mut session =
        Session::host(Offline, Settings::mesh(1).mode(rollstep::Mode::Lockstep)).unwrap();
    let mut world = Fragile { is_sound: true };
    session.update_at(seconds(0), &mut world, ()).unwrap();
    session.save_snapshot(&world, &path).unwrap();
    let old = fs::read(&path).unwrap();

    world.is_sound = false;
    assert!(matches!(session.save_snapshot(&world, &path), Err(FileError::State(_))));
    assert_eq!(fs::read(&path).unwrap(), old);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

    world.is_sound = true;
    assert!(matches!(session.save_snapshot(&world, &folder), Err(FileError::Io(_))));
    assert!(matches!(session.save_snapshot_to(&world, Disk::of(40)), Err(FileError::Io(_))));
}

/// Serde can write this, and can't read it back without field names.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[serde(untagged)]
enum Unreadable {
    Number(u8),
}

impl Game for Unreadable {
    type Input = ();

    fn step(&mut self, _: &mut Step<Self>) {}
}

#[test]
fn a_state_that_would_not_load_is_neither_saved_nor_recorded() {
    let mut session = Session::host(Offline, Settings::mesh(1)).unwrap();
    let (mut world, disk) = (Unreadable::Number(1), Disk::of(usize::MAX));
    session.record_to(disk.clone(), Recording::new()).unwrap();
    session.update_at(seconds(0), &mut world, ()).unwrap();
    assert!(session.events().any(|event| matches!(event, Event::RecordingStopped { .. })));
    let error = session.save_snapshot_to(&world, disk.clone()).unwrap_err();
    assert!(error.to_string().starts_with("the state `Unreadable` can't be read back"), "{error}");
    assert!(disk.bytes().is_empty());
}

#[test]
fn a_large_empty_world_is_padded_and_loads() {
    let mut world = Camp::new();
    world.state.ballast = vec![0; 4 << 20];
    let mut session = Session::host(Offline, Settings::mesh(1)).unwrap();
    session.update_at(seconds(0), &mut world, ()).unwrap();
    let mut bytes = Vec::new();
    session.save_snapshot_to(&world, &mut bytes).unwrap();
    assert!((98_000..100_000).contains(&bytes.len()), "{}", bytes.len());
    let mut loaded = Camp::new();
    files::load_snapshot_from(&bytes[..], &mut loaded).unwrap();
    assert!(&loaded.state == session.confirmed(&world));
}
