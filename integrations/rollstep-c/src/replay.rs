//! Recording a match, and playing it back.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::time::Duration;

use rollstep::Tick;
use rollstep::files::{Replay, open_replay};

use crate::call::{Handle, Success, call};
use crate::effect::EffectQueue;
use crate::error::Result;
use crate::game::World;
use crate::memory::{self, fill, growable, required};
use crate::session::in_match;
use crate::step::bits;
use crate::{RollstepEffect, RollstepGame, RollstepResult, SessionPtr};

/// A recorded match, and a place in it.
pub struct RollstepReplay(Handle<Playback>);

/// C's `RollstepReplay *`. Rust can't make one, so the functions that take it need not be `unsafe`.
#[repr(transparent)]
pub struct ReplayPtr(*mut RollstepReplay);

struct Playback {
    replay: Replay<World>,
    world: World,
    effects: EffectQueue,
}

/// Where playback is.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepReplayStatus {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// The tick that the world is at.
    pub tick: u64,
    /// The first recorded tick of this match. A rematch begins another.
    pub first_tick: u64,
    /// Its last.
    pub last_tick: u64,
    /// The players in the match on this tick.
    pub players: u64,
    /// Ticks a second.
    pub tick_rate: u32,
    /// For drawing between ticks after `rollstep_replay_advance`, from 0 to 1.
    pub blend: f32,
}
growable!(RollstepReplayStatus, blend: f32);

fn in_playback<S: Success>(
    replay: ReplayPtr,
    body: impl FnOnce(&mut Playback) -> Result<S>,
) -> RollstepResult {
    // SAFETY: the pointer is null or from `hand_out`, and its caller has not freed it.
    call(|| required(unsafe { replay.0.as_ref() }, "the replay")?.0.with(body))
}

/// Records the match into the file at `path`, from now or from its start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_record(
    session: SessionPtr,
    path: *const c_char,
) -> RollstepResult {
    // SAFETY: the pointer is the caller's.
    in_match(session, |it| Ok(it.session.record(unsafe { memory::text(path, "the path") }?)?))
}

/// Finishes the replay now, if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_stop_recording(session: SessionPtr) -> RollstepResult {
    in_match(session, |it| Ok(it.session.stop_recording()?))
}

/// Opens a replay, and puts the game's world into its first state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_replay_open(
    game: *const RollstepGame,
    path: *const c_char,
    replay: Option<&mut MaybeUninit<*mut RollstepReplay>>,
) -> RollstepResult {
    let open = || {
        // SAFETY: both pointers are the caller's.
        let (mut world, path) = unsafe { (World::new(game)?, memory::text(path, "the path")?) };
        let replay = open_replay(path, &mut world)?;
        Ok(RollstepReplay(Handle::new(Playback { replay, world, effects: EffectQueue::default() })))
    };
    call(|| memory::hand_out(replay, open))
}

/// Frees a replay. Null is no error, as with `free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_replay_free(replay: *mut RollstepReplay) -> RollstepResult {
    // SAFETY: the pointer is null or from `hand_out`, and the caller gives it up.
    call(|| unsafe { memory::take_back(replay, |replay| replay.0.check_is_idle()) })
}

/// Plays one tick, or gives `ROLLSTEP_NO_MORE` at the end.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_replay_step(replay: ReplayPtr) -> RollstepResult {
    in_playback(replay, |it| Ok(it.replay.step(&mut it.world)?))
}

/// Plays the ticks that fall into a frame's time, or gives `ROLLSTEP_NO_MORE` at the end. Scale the
/// time for slow motion or fast forward.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_replay_advance(replay: ReplayPtr, elapsed_us: u64) -> RollstepResult {
    let elapsed = Duration::from_micros(elapsed_us);
    in_playback(replay, |it| Ok(it.replay.advance(&mut it.world, elapsed)?))
}

/// Goes to `tick` of this match, or to the nearest one that was recorded.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_replay_seek(replay: ReplayPtr, tick: u64) -> RollstepResult {
    in_playback(replay, |it| Ok(it.replay.seek(&mut it.world, Tick::new(tick))?))
}

/// Gives the place of playback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_replay_get_status(
    replay: ReplayPtr,
    status: *mut RollstepReplayStatus,
) -> RollstepResult {
    in_playback(replay, |Playback { replay, .. }| {
        let ours = RollstepReplayStatus {
            struct_size: 0,
            tick: replay.tick().get(),
            first_tick: replay.ticks().start().get(),
            last_tick: replay.ticks().end().get(),
            players: bits(replay.players()),
            tick_rate: replay.tick_rate(),
            blend: replay.blend(),
        };
        // SAFETY: the pointer is the caller's.
        unsafe { fill(status, || Some(ours)) }
    })
}

/// Like `rollstep_next_effect`. None is ever cancelled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_replay_next_effect(
    replay: ReplayPtr,
    effect: *mut RollstepEffect,
) -> RollstepResult {
    // SAFETY: the pointer is the caller's.
    in_playback(replay, |it| unsafe { fill(effect, || it.effects.pop(|| it.replay.effects())) })
}
