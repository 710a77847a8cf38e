//! What `.ci/cross-platform` runs on each platform. `docs/platforms.md` describes the check.

mod recording;
mod sweep;

use std::error::Error;
use std::fmt::Write;
use std::io::Cursor;
use std::time::Duration;

use arena_rules::Arena;
use rollstep::determinism::hash;
use rollstep::files::{Recording, Replay};

pub use crate::recording::RecordedMatch;

const TICKS: u64 = 10_000;
const PLAYERS: usize = 3;
const MONSTERS: usize = 40;

/// Runs a command, and returns what it writes. Only `play` reads `input`.
pub fn run(
    command: &str,
    input: impl FnOnce() -> std::io::Result<Vec<u8>>,
) -> Result<Vec<u8>, Box<dyn Error>> {
    match command {
        "record" => {
            let every_tick = Recording::new().hash_interval(Duration::ZERO);
            Ok(RecordedMatch::play(TICKS, PLAYERS, MONSTERS, every_tick)?.replay)
        }
        "play" => Ok(play(input()?)?.into_bytes()),
        "sweep" => Ok(sweep::sweep().into_bytes()),
        _ => Err("usage: cross-check record > REPLAY | play < REPLAY | sweep".into()),
    }
}

/// A line for every thousandth tick. Playback itself holds each tick against the recorded hash.
fn play(bytes: Vec<u8>) -> Result<String, Box<dyn Error>> {
    let mut arena = Arena::default();
    let mut replay = Replay::new(Cursor::new(bytes), &mut arena)?;
    let (mut lines, mut effects) = (String::new(), 0_u64);
    while replay.step(&mut arena)? {
        for event in replay.effects() {
            if let rollstep::EffectEvent::Confirm(effect) = event {
                effects = hash(&(effects, effect.tick, effect.value));
            }
        }
        if replay.tick().get().is_multiple_of(1000) {
            let (tick, state) = (replay.tick(), hash(&arena.world));
            writeln!(lines, "tick {tick}: state {state:016x}, effects {effects:016x}")?;
        }
    }
    match replay.hashes_checked() {
        TICKS => Ok(lines),
        checked => Err(format!("the replay has {checked} hashes, not {TICKS}").into()),
    }
}
