//! Runs a recording again, and checks its hashes.

use std::fmt;
use std::path::Path;

use arena_rules::Arena;
use rollstep::Game;
use rollstep::files::{Replay, open_replay};
use serde::Serialize;

use crate::{Failure, console};

#[derive(Serialize)]
struct Check {
    ticks: u64,
    hash: String,
    hashes_checked: u64,
    cut_short: bool,
}

pub(crate) fn open(path: &Path) -> Result<(Replay<Arena>, Arena), Failure> {
    let mut arena = Arena::default();
    let replay = open_replay(path, &mut arena)?;
    if replay.is_cut_short() {
        let last = *replay.ticks().end();
        console::note(format_args!("warning: the recording is cut short after tick {last}"));
    }
    if replay.has_trailing_whitespace() {
        console::note(format_args!(
            "warning: a line end or other whitespace follows the recording"
        ));
    }
    Ok((replay, arena))
}

pub(crate) fn check(path: &Path, json: bool) -> Result<(), Failure> {
    let (mut replay, mut arena) = open(path)?;
    while replay.step(&mut arena)? {}
    let check = Check {
        ticks: replay.tick().get(),
        hash: console::hex(arena.hash(&arena.world)),
        hashes_checked: replay.hashes_checked(),
        cut_short: replay.is_cut_short(),
    };
    Ok(console::report(&check, json)?)
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ticks, hash, hashes_checked, .. } = self;
        write!(f, "{ticks} ticks, hash {hash}\nrecorded hashes that match: {hashes_checked}")
    }
}
