//! Replays, snapshots, desync reports and the determinism checker.

mod camp;
mod checker;
mod container;
mod errors;
mod fixtures;
mod format_2;
mod hostile;
#[cfg(unix)]
mod pipes;
mod playback;
mod reading;
mod recording;
mod reports;
mod rewinds;
mod sets;
mod setup;
mod snapshots;
