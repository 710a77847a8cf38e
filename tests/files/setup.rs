//! Matches to record, and a disk to record them on.

use std::io::{self, Cursor, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rollstep::files::{FileError, Recording, Replay};
use rollstep::transport::Conditions;
use rollstep::{Event, Options, Settings, Tick};
use rollstep_sim::{MachineId, Simulation};

use crate::camp::{Camp, Input};

pub(crate) type Sim = Simulation<Camp>;

pub(crate) fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub(crate) fn both_topologies(players: usize) -> [Settings; 2] {
    [Settings::mesh(players), Settings::server(players)]
}

/// A host and a guest, 80 ms apart on a network that loses a little.
pub(crate) fn pair(settings: Settings, host: Camp, guest: Camp) -> (Sim, MachineId, MachineId) {
    let mut sim = Simulation::new(6);
    sim.set_conditions(Conditions::new().delay(Duration::from_millis(40)).loss(0.02));
    sim.set_inputs(|player, tick, _| Input::held(player, tick));
    let host = sim.host(host, settings, Options::new()).unwrap();
    let guest = sim.join(Camp::faulty(guest.is_faulty_at), host, Options::new()).unwrap();
    (sim, host, guest)
}

pub(crate) fn run_to_tick(sim: &mut Sim, machine: MachineId, tick: u64) {
    assert!(sim.run_until(seconds(600), |sim| sim[machine].session.confirmed_tick().get() >= tick));
}

pub(crate) fn finish(sim: &mut Sim) {
    assert!(sim.run_to_end(seconds(600)), "the match did not end");
    for id in sim.ids() {
        if sim[id].is_running() {
            sim[id].session.stop_recording().unwrap();
        }
    }
}

pub(crate) fn repairs(sim: &Sim, machine: MachineId) -> impl Iterator<Item = &Event> {
    sim[machine].events.iter().filter(|event| matches!(event, Event::Repaired { .. }))
}

/// A file in memory that stays readable while a session writes to it.
#[derive(Clone)]
pub(crate) struct Disk {
    bytes: Arc<Mutex<Vec<u8>>>,
    capacity: usize,
}

impl Disk {
    pub(crate) fn of(capacity: usize) -> Self {
        Self { bytes: Arc::default(), capacity }
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.bytes.lock().unwrap().clone()
    }
}

impl Write for Disk {
    fn write(&mut self, new: &[u8]) -> io::Result<usize> {
        let mut bytes = self.bytes.lock().unwrap();
        match new.len().min(self.capacity - bytes.len()) {
            0 => Err(io::ErrorKind::StorageFull.into()),
            fitting => bytes.write(&new[..fitting]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn record_with(sim: &mut Sim, machine: MachineId, options: Recording) -> Disk {
    let disk = Disk::of(usize::MAX);
    sim[machine].session.record_to(disk.clone(), options).unwrap();
    disk
}

/// With a hash of every tick, so that playback notices any that is wrong.
pub(crate) fn record(sim: &mut Sim, machine: MachineId) -> Disk {
    record_with(sim, machine, Recording::new().hash_interval(Duration::ZERO))
}

pub(crate) fn open(bytes: &[u8], world: &mut Camp) -> Result<Replay<Camp>, FileError> {
    Replay::new(Cursor::new(bytes.to_vec()), world)
}

/// Plays all of a file on a correct build. Returns the replay, and each tick with its hash.
pub(crate) fn play(bytes: &[u8]) -> (Replay<Camp>, Vec<(Tick, u64)>) {
    let mut world = Camp::new();
    let mut replay = open(bytes, &mut world).unwrap();
    let mut hashes = Vec::new();
    while replay.step(&mut world).unwrap() {
        hashes.push((replay.tick(), world.state_hash()));
    }
    (replay, hashes)
}

/// Plays all of a file, and holds every tick against what `witness` had in the live match.
pub(crate) fn play_as_seen_by(bytes: &[u8], sim: &Sim, witness: MachineId) -> Replay<Camp> {
    let (replay, hashes) = play(bytes);
    assert!(!hashes.is_empty());
    for (tick, hash) in hashes {
        assert_eq!(Some(hash), sim[witness].stays()[0].hash(tick), "tick {tick}");
    }
    replay
}

/// A whole match of `ticks`, as its host recorded it with a keyframe every two seconds.
pub(crate) fn sample_replay(ticks: u64) -> Vec<u8> {
    let settings = Settings::mesh(2).last_tick(Tick::new(ticks));
    let (mut sim, host, guest) = pair(settings, Camp::new(), Camp::new());
    let disk = record_with(&mut sim, host, Recording::new().keyframe_interval(seconds(2)));
    run_to_tick(&mut sim, guest, 20);
    let me = sim[guest].session.local_players().first().unwrap();
    sim[guest].session.send_command(me, &vec![1, 2, 3]).unwrap();
    finish(&mut sim);
    disk.bytes()
}
