//! What the host decides for the match, and what each machine decides for itself.

use std::ffi::c_char;
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use rollstep::{InputDelay, Mode, Options, Settings, Tick};

use crate::RollstepResult::*;
use crate::error::Result;
use crate::memory::{self, growable};
use crate::transport::{RollstepTransport, read_transport};

/// Who confirms a tick.
#[repr(u32)]
#[non_exhaustive]
pub enum RollstepTopology {
    /// Up to 16 players send their inputs to each other.
    RollstepTopologyMesh,
    /// Up to 64 players send their inputs to the host.
    RollstepTopologyServer,
}

/// How far past the last confirmed tick a machine simulates.
#[repr(u32)]
#[non_exhaustive]
pub enum RollstepMode {
    /// Missing input is guessed, and a wrong guess is rolled back.
    RollstepModePredict,
    /// Only confirmed ticks run, and input is delayed instead.
    RollstepModeLockstep,
    /// Lockstep up to a round trip of 60 ms, and prediction above it.
    RollstepModeAuto,
}

/// The rules of a match. The host sets them, and everybody who joins receives them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepSettings {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// Ends the match after this tick. Default: never.
    pub last_tick: u64,
    /// A `RollstepTopology`. Default: a mesh.
    pub topology: u32,
    /// A `RollstepMode`: everybody's in a mesh, and with a server the one that clients begin in.
    /// Default: prediction.
    pub mode: u32,
    /// How many player slots there are. It has no default.
    pub players: u32,
    /// Starts once this many players are in, and leaves the other slots open. Default: all.
    pub start_with: u32,
    /// Ticks a second, from 10 to 240. Default: 60.
    pub tick_rate: u32,
    /// Hashes only every so many ticks, which spares lockstep as many saves. Default: 1.
    pub hash_interval: u32,
    /// How far prediction may run past the last confirmed tick, up to 2,000. Default: 750.
    pub prediction_window_ms: u32,
    /// How long a machine may be silent before it is dropped. Default: 5,000.
    pub timeout_ms: u32,
}
growable!(RollstepSettings, timeout_ms: u32);

/// One machine's own choices. Null stands for all defaults.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepOptions {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// Carries the datagrams in place of UDP.
    pub transport: *const RollstepTransport,
    /// The match's secret: 32 random bytes as 64 hexadecimal digits. Default: anybody may join.
    pub key: *const c_char,
    /// This machine's secret, in the same form. A game that stores it gets its slot back after a
    /// restart. Default: a new one.
    pub identity: *const c_char,
    /// For tests only: makes the session's secrets from this, so that a run repeats. Default: they
    /// come from the operating system.
    pub insecure_seed: u64,
    /// How many players sit at this machine. Default: 1.
    pub players: u32,
    /// If not 0, none does: a joiner watches, and a host is a dedicated server.
    pub is_spectator: u32,
    /// As for `rollstep_set_input_delay`.
    pub input_delay: u32,
    /// How long a host waits for its players, or a joiner for an answer. Default: 60,000 and 10,000.
    pub patience_ms: u32,
    /// The most bytes a second to send to all peers together. Default: no limit.
    pub max_bandwidth: u32,
    /// If not 0, leaves encryption to the transport. Everybody in a match must agree.
    pub is_unencrypted: u32,
}
growable!(RollstepOptions, is_unencrypted: u32);

/// Calls a builder's method, unless the field is 0 and so asks for the default.
fn set<B: Clone, V: Default + Eq>(builder: &mut B, field: V, method: impl FnOnce(B, V) -> B) {
    if field != V::default() {
        *builder = method(builder.clone(), field);
    }
}

/// C may put any number into an enum, so those come as numbers.
fn choose<T: Copy>(choices: &[T], number: u32, name: &str) -> Result<T> {
    let unknown = || RollstepErrorValue.because(format_args!("{number} is no {name}"));
    choices.get(number as usize).copied().ok_or_else(unknown)
}

pub(crate) fn mode(number: u32) -> Result<Mode> {
    choose(&[Mode::Predict, Mode::Lockstep, Mode::Auto], number, "RollstepMode")
}

pub(crate) fn input_delay(ticks: u32) -> InputDelay {
    if ticks == 0 { InputDelay::ByMode } else { InputDelay::Fixed(ticks) }
}

pub(crate) fn millis(count: u32) -> Duration {
    Duration::from_millis(count.into())
}

pub(crate) unsafe fn read_settings(pointer: *const RollstepSettings) -> Result<Settings> {
    // SAFETY: the pointer is the caller's.
    let theirs = unsafe { memory::read(pointer) }?;
    let topologies = [Settings::mesh, Settings::server];
    let new = choose(&topologies, theirs.topology, "RollstepTopology")?;
    let mut ours = new(theirs.players as usize).mode(mode(theirs.mode)?);
    set(&mut ours, Tick::new(theirs.last_tick), Settings::last_tick);
    set(&mut ours, theirs.start_with as usize, Settings::start_with);
    set(&mut ours, theirs.tick_rate, Settings::tick_rate);
    set(&mut ours, theirs.hash_interval, Settings::hash_interval);
    set(&mut ours, millis(theirs.prediction_window_ms), Settings::prediction_window);
    set(&mut ours, millis(theirs.timeout_ms), Settings::timeout);
    Ok(ours)
}

pub(crate) unsafe fn read_options(
    pointer: *const RollstepOptions,
) -> Result<(Options, Option<RollstepTransport>)> {
    if pointer.is_null() {
        return Ok((Options::new(), None));
    }
    // SAFETY: all pointers are the caller's.
    let (theirs, own, key, identity) = unsafe {
        let theirs = memory::read(pointer)?;
        let own =
            (!theirs.transport.is_null()).then(|| read_transport(theirs.transport)).transpose()?;
        (theirs, own, secret(theirs.key, "the key")?, secret(theirs.identity, "the identity")?)
    };
    if theirs.is_spectator != 0 && theirs.players != 0 {
        return Err(RollstepErrorValue.because("a spectator can't have players"));
    }
    let mut ours = Options::new().input_delay(input_delay(theirs.input_delay));
    ours = key.into_iter().fold(ours, Options::key);
    ours = identity.into_iter().fold(ours, Options::identity);
    set(&mut ours, theirs.insecure_seed, |options, seed| {
        options.seed(std::array::from_fn(|index| seed.to_le_bytes()[index % 8]))
    });
    set(&mut ours, theirs.players as usize, Options::players);
    set(&mut ours, theirs.is_spectator, |options, _| options.spectate());
    set(&mut ours, millis(theirs.patience_ms), Options::patience);
    set(&mut ours, theirs.max_bandwidth, Options::max_bandwidth);
    set(&mut ours, theirs.is_unencrypted, |options, _| options.unencrypted());
    Ok((ours, own))
}

unsafe fn secret<T: FromStr<Err: Display>>(text: *const c_char, name: &str) -> Result<Option<T>> {
    if text.is_null() {
        return Ok(None);
    }
    // SAFETY: the pointer is the caller's.
    let secret = unsafe { memory::text(text, name) }?.parse();
    secret.map(Some).map_err(|error| RollstepErrorValue.because(format_args!("{name}: {error}")))
}
