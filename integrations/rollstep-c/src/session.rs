//! Playing and steering a match.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::time::Duration;

use rollstep::limits::MAX_COMMAND_BYTES;
use rollstep::{Player, Session};
use serde_bytes::ByteBuf;

use crate::RollstepResult::{self, *};
use crate::call::{Handle, Success, call};
use crate::effect::EffectQueue;
use crate::error::Result;
use crate::event::EventQueue;
use crate::game::{Input, World};
use crate::memory::{self, required};
use crate::transport::{Link, read_conditions};
use crate::{ROLLSTEP_HOST, RollstepConditions, settings};

/// Bytes of one command.
pub const ROLLSTEP_MAX_COMMAND_SIZE: usize = (1 << 20) - 3;

// The engine's limit includes three bytes for the length.
const _: () = assert!(ROLLSTEP_MAX_COMMAND_SIZE + 3 <= MAX_COMMAND_BYTES);

/// One machine's part in a match.
pub struct RollstepSession(Handle<Match>);

/// C's `RollstepSession *`. Rust can't make one, so the functions that take it need not be `unsafe`.
#[repr(transparent)]
pub struct SessionPtr(*mut RollstepSession);

pub(crate) struct Match {
    pub(crate) session: Session<World, Link>,
    world: World,
    pub(crate) events: EventQueue,
    pub(crate) effects: EffectQueue,
}

impl RollstepSession {
    pub(crate) fn new(session: Session<World, Link>, world: World) -> Self {
        let (events, effects) = Default::default();
        Self(Handle::new(Match { session, world, events, effects }))
    }
}

pub(crate) fn in_match<S: Success>(
    session: SessionPtr,
    body: impl FnOnce(&mut Match) -> Result<S>,
) -> RollstepResult {
    // SAFETY: the pointer is null or from `hand_out`, and its caller has not freed it.
    call(|| required(unsafe { session.0.as_ref() }, "the session")?.0.with(body))
}

fn slot(player: u32) -> Result<Player> {
    let slot = u8::try_from(player).ok().and_then(|slot| Player::try_from(slot).ok());
    slot.ok_or_else(|| RollstepErrorValue.because(format_args!("there is no player {player}")))
}

/// Says a last goodbye through the transport, finishes the replay, and frees the session. Null is
/// no error, as with `free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_free(session: *mut RollstepSession) -> RollstepResult {
    // SAFETY: the pointer is null or from `hand_out`, and the caller gives it up.
    call(|| unsafe { memory::take_back(session, |session| session.0.check_is_idle()) })
}

/// Sets what a local player is doing. Call it once per frame for each, with the game's `input_size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_set_input(
    session: SessionPtr,
    player: u32,
    input: *const c_void,
    size: usize,
) -> RollstepResult {
    in_match(session, |it| {
        let sizes = it.world.input_size()..=it.world.input_size();
        // SAFETY: the pointer is the caller's.
        let input = unsafe { memory::bytes(input, size, sizes, "the input") }?;
        let input = Input::new(input).expect("a game's input_size is checked");
        Ok(it.session.set_input(slot(player)?, input)?)
    })
}

/// Exchanges datagrams, corrects the world if need be, and runs the ticks that are due: none, one or
/// several. It never blocks. Call it once per drawn frame, at any frame rate. An error ends the
/// session, and later updates repeat it.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_update(session: SessionPtr) -> RollstepResult {
    in_match(session, |it| Ok(it.session.update(&mut it.world)?))
}

/// Like `rollstep_update`, on the caller's clock, in microseconds from any fixed moment. Use only one
/// of the two with a session.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_update_at(session: SessionPtr, now_us: u64) -> RollstepResult {
    let now = Duration::from_micros(now_us);
    in_match(session, |it| Ok(it.session.update_at(now, &mut it.world, ())?))
}

/// Sends a command for a local player, or as `ROLLSTEP_HOST`. Everybody's step gets it exactly once,
/// and an event with its `id` says what became of it. `id` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_send_command(
    session: SessionPtr,
    player: u32,
    data: *const c_void,
    size: usize,
    id: Option<&mut MaybeUninit<u64>>,
) -> RollstepResult {
    in_match(session, |it| {
        // SAFETY: the pointer is the caller's.
        let bytes =
            unsafe { memory::bytes(data, size, 0..=ROLLSTEP_MAX_COMMAND_SIZE, "the command") };
        let command = ByteBuf::from(bytes?);
        let sent = match player {
            ROLLSTEP_HOST => it.session.send_host_command(&command)?,
            _ => it.session.send_command(slot(player)?, &command)?,
        };
        if let Some(id) = id {
            id.write(sent.get());
        }
        Ok(())
    })
}

/// Eases into another `RollstepMode`. With a server each machine chooses its own, and in a mesh the
/// host chooses for everybody.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_set_mode(session: SessionPtr, mode: u32) -> RollstepResult {
    in_match(session, |it| Ok(it.session.set_mode(settings::mode(mode)?)?))
}

/// Eases into an input delay of up to a second's ticks. With 0 there is none while predicting, and
/// as much as the link needs in lockstep.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_set_input_delay(session: SessionPtr, ticks: u32) -> RollstepResult {
    in_match(session, |it| Ok(it.session.set_input_delay(settings::input_delay(ticks))?))
}

/// Makes this machine's network worse, on any transport.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_set_conditions(
    session: SessionPtr,
    conditions: *const RollstepConditions,
) -> RollstepResult {
    // SAFETY: the pointer is the caller's.
    let read = || unsafe { read_conditions(conditions) };
    in_match(session, |it| read().map(|ours| it.session.transport_mut().set_conditions(ours)))
}

/// Host only: starts with the players who are in, and leaves the other slots open.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_start(session: SessionPtr) -> RollstepResult {
    in_match(session, |it| Ok(it.session.start()?))
}

/// Host only: stops the match after the next tick.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_pause(session: SessionPtr) -> RollstepResult {
    in_match(session, |it| Ok(it.session.pause()?))
}

/// Host only: ends a pause.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_resume(session: SessionPtr) -> RollstepResult {
    in_match(session, |it| Ok(it.session.resume()?))
}

/// Host only: ends the match for everybody. Keep updating until `ROLLSTEP_STAGE_ENDED`.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_end(session: SessionPtr) -> RollstepResult {
    in_match(session, |it| Ok(it.session.end()?))
}

/// Host only, after the end: starts another match, from the world as it is at the next update.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_rematch(session: SessionPtr) -> RollstepResult {
    in_match(session, |it| Ok(it.session.rematch()?))
}

/// Host only: removes the machine that `player` sits at, and tells it `reason`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_kick(
    session: SessionPtr,
    player: u32,
    reason: *const c_char,
) -> RollstepResult {
    // SAFETY: the pointer is the caller's.
    let read = || unsafe { memory::text(reason, "the reason") };
    in_match(session, |it| Ok(it.session.kick(slot(player)?, read()?)?))
}

/// Says goodbye, and makes sure that it is heard: keep updating until `ROLLSTEP_STAGE_CLOSED`. A
/// mesh's host hands over first, and a server's match ends.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_leave(session: SessionPtr) -> RollstepResult {
    in_match(session, |it| {
        it.session.leave();
        Ok(())
    })
}
