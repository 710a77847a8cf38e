//! The plugin through its public API: headless apps, in virtual time.

mod check;
mod despawns;
mod lobby;
mod matches;
mod rig;
mod smoothing;
mod stored;
mod swarm;
mod worlds;
