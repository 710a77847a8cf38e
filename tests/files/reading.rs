//! Reading a file that may hold anything. The fuzz target `files` runs these too.

use std::io::Cursor;

use rollstep::Tick;
use rollstep::determinism::{Rng, hash_bytes};
use rollstep::files::{FileError, Replay, load_snapshot_from, rerun_desync_report_from};

use crate::camp::Camp;

pub(crate) type Reader = fn(&[u8], &mut Camp) -> Result<(), FileError>;

/// Returns whether the file was accepted. The steps that it causes must be in proportion to its size.
pub(crate) fn is_accepted(bytes: &[u8], read: Reader) -> bool {
    let mut world = Camp::new();
    let is_accepted = read(bytes, &mut world).is_ok();
    assert!(world.steps <= 4 * 16 * bytes.len() as u64, "{} steps", world.steps);
    is_accepted
}

pub(crate) fn replay(bytes: &[u8], world: &mut Camp) -> Result<(), FileError> {
    let mut replay = Replay::new(Cursor::new(bytes.to_vec()), world)?;
    while matches!(replay.step(world), Ok(true) | Err(FileError::Diverged { .. })) {}
    let mut rng = Rng::new(hash_bytes(bytes));
    for _ in 0..3 {
        let _ = replay.seek_match(world, rng.range(0..3), Tick::new(rng.range(0..500)));
        assert!(replay.ticks().contains(&replay.tick()));
    }
    replay.effects().for_each(drop);
    Ok(())
}

pub(crate) fn snapshot(bytes: &[u8], world: &mut Camp) -> Result<(), FileError> {
    load_snapshot_from(bytes, world)
        .map(drop)
        .inspect_err(|_| assert_eq!(world.state, Camp::new().state))
}

pub(crate) fn report(bytes: &[u8], world: &mut Camp) -> Result<(), FileError> {
    let verdict = rerun_desync_report_from(bytes, world)?;
    assert!(verdict.to_string().len() < 10_000);
    Ok(())
}
