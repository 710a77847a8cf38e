//! Format 1 hashed a set in the order of its table. `v1/fog.replay` has such hashes, and
//! `v2/fog.replay` the later ones.

use std::collections::HashSet;
use std::hash::{BuildHasherDefault, Hasher};
use std::io::Cursor;

use rollstep::determinism::{Shared, SharedMap, field, hash};
use rollstep::files::{FileError, Replay};
use rollstep::{Game, Step};
use serde::{Deserialize, Serialize};

/// Each byte is its own hash, so that a set's order is the same in every run.
#[derive(Default)]
struct Identity(u64);

impl Hasher for Identity {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes[0].into();
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

type Cells = HashSet<u8, BuildHasherDefault<Identity>>;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Fog {
    seen: Cells,
    mapped: Shared<Cells>,
    by_row: SharedMap<u8, Cells>,
    #[serde(with = "field::unordered")]
    marked: HashSet<u8>,
    newest: HashSet<u8>,
    digest: u64,
}

impl Game for Fog {
    type Input = ();

    fn step(&mut self, step: &mut Step<Self>) {
        let cell = (step.tick().get() - 1).min(40) as u8;
        self.seen.insert(cell);
        self.mapped.edit().insert(cell);
        self.by_row.insert(cell / 8, self.seen.clone());
        self.marked.insert(cell);
        self.newest = HashSet::from([cell]);
        self.digest ^= hash(&self.mapped);
    }
}

fn open(world: &mut Fog) -> Replay<Fog> {
    Replay::new(Cursor::new(include_bytes!("v1/fog.replay")), world).unwrap()
}

#[test]
fn a_replay_of_format_1_with_sets_verifies() {
    let mut world = Fog::default();
    let mut replay = open(&mut world);
    while replay.step(&mut world).unwrap() {}
    assert_eq!((replay.hashes_checked(), world.seen.len()), (50, 41));
}

#[test]
fn so_does_one_of_format_2() {
    let mut world = Fog::default();
    let mut replay = Replay::new(Cursor::new(include_bytes!("v2/fog.replay")), &mut world).unwrap();
    while replay.step(&mut world).unwrap() {}
    assert_eq!((replay.hashes_checked(), world.seen.len()), (50, 41));
}

#[test]
fn a_wrong_set_is_still_noticed_in_format_1() {
    let mut world = Fog::default();
    let mut replay = open(&mut world);
    (0..5).for_each(|_| assert!(replay.step(&mut world).unwrap()));
    world.seen.remove(&2);
    assert!(matches!(replay.step(&mut world), Err(FileError::Diverged { .. })));
}
