//! One tick, as a C game's step sees it.

use std::cell::RefCell;
use std::ffi::{c_char, c_void};
use std::ptr::NonNull;

use rollstep::{Command, CommandId, Players, Step};
use serde_bytes::ByteBuf;

use crate::RollstepResult::{self, *};
use crate::call::{Success, report};
use crate::error::Result;
use crate::game::World;
use crate::memory::{self, growable, required};

/// In a player's place, the sender of a command that no client can forge.
pub const ROLLSTEP_HOST: u32 = 0xffff_ffff;
/// Bytes of one effect.
pub const ROLLSTEP_MAX_EFFECT_SIZE: usize = 4096;

/// Everything that one tick depends on. It lasts until the step returns.
#[repr(C)]
pub struct RollstepStep {
    /// The size of this struct in the library.
    pub struct_size: usize,
    /// The tick that this step produces. The first is 1.
    pub tick: u64,
    /// Who is in the match on this tick.
    pub players: u64,
    /// Who enters the match on this tick, or comes back to it. On the first tick, everybody.
    pub joined: u64,
    /// Who is out of the match from this tick on.
    pub left: u64,
    /// An array of 64 inputs, by player, aligned to 16 bytes. An absent player's is all zeros.
    pub inputs: *const c_void,
    /// Ticks a second.
    pub tick_rate: u32,
    /// Whether this tick has run here before. The state must not depend on it.
    pub is_resimulated: u32,
}

/// A command, as the step receives it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepCommand {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// The same on every machine and in every resimulation, and at least 2^32.
    pub id: u64,
    /// What was sent, until the step returns. A player may send anything, so check it.
    pub data: *const c_void,
    /// Its size in bytes.
    pub size: u32,
    /// Who sent it, or `ROLLSTEP_HOST`.
    pub player: u32,
}
growable!(RollstepCommand, player: u32);

/// What the running step may read, and what it has left to be passed on once it returns.
struct Running {
    step: *const RollstepStep,
    commands: Vec<Command<ByteBuf>>,
    rejections: Vec<(CommandId, String)>,
    effects: Vec<(Emission, ByteBuf)>,
}

enum Emission {
    Plain,
    Keyed(u64),
    Confirmed,
}

thread_local! {
    // Not behind the step's pointer, so that one which is kept for later is an error and no crash.
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
}

/// A bit for each player.
pub(crate) fn bits(players: Players) -> u64 {
    players.iter().map(|player| 1 << player.index()).sum()
}

pub(crate) fn run(step: &mut Step<World>, inputs: &[u8], callback: impl FnOnce(&RollstepStep)) {
    let theirs = RollstepStep {
        struct_size: size_of::<RollstepStep>(),
        tick: step.tick().get(),
        players: bits(step.players()),
        joined: bits(step.joined()),
        left: bits(step.left()),
        inputs: inputs.as_ptr().cast(),
        tick_rate: step.tick_rate(),
        is_resimulated: step.is_resimulated().into(),
    };
    let (commands, rejections, effects) = (step.commands(), Vec::new(), Vec::new());
    RUNNING.set(Some(Running { step: &theirs, commands, rejections, effects }));
    callback(&theirs);
    let Running { rejections, effects, .. } = RUNNING.take().expect("steps don't nest");
    for (command, reason) in rejections {
        step.reject(command, reason);
    }
    for (emission, effect) in effects {
        match emission {
            Emission::Plain => step.emit(effect),
            Emission::Keyed(key) => step.emit_keyed(key, effect),
            Emission::Confirmed => step.emit_confirmed(effect),
        }
    }
}

fn in_step<S: Success>(
    step: *const RollstepStep,
    body: impl FnOnce(&mut Running) -> Result<S>,
) -> RollstepResult {
    report(|| {
        required(NonNull::new(step.cast_mut()), "the step")?;
        RUNNING.with_borrow_mut(|running| match running {
            Some(running) if running.step == step => body(running),
            _ => Err(RollstepErrorNotNow.because("this step is not running on this thread")),
        })
    })
}

/// Gives this tick's command number `index`, from 0, or `ROLLSTEP_NO_MORE`. Each counts as applied
/// unless it is rejected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_step_command(
    step: *const RollstepStep,
    index: usize,
    command: *mut RollstepCommand,
) -> RollstepResult {
    in_step(step, |running| {
        let found = running.commands.get(index).map(|command| RollstepCommand {
            struct_size: 0,
            id: command.id.get(),
            data: command.value.as_ptr().cast(),
            size: command.value.len() as u32,
            player: command.player.map_or(ROLLSTEP_HOST, |player| player.index() as u32),
        });
        // SAFETY: the pointer is the caller's.
        unsafe { memory::fill(command, || found) }
    })
}

/// Tells the sender of one of this tick's commands that it was not applied, and why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_step_reject(
    step: *const RollstepStep,
    id: u64,
    reason: *const c_char,
) -> RollstepResult {
    in_step(step, |running| {
        // SAFETY: the pointer is the caller's.
        let reason = unsafe { memory::text(reason, "the reason") }?;
        let absent = || RollstepErrorValue.because(format_args!("this tick has no command {id}"));
        let command = running.commands.iter().find(|it| it.id.get() == id).ok_or_else(absent)?;
        running.rejections.push((command.id, reason.to_owned()));
        Ok(())
    })
}

/// Emits an effect, shown as soon as this tick is predicted. A resimulation that emits the same
/// bytes on the same tick does not show it again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_step_emit(
    step: *const RollstepStep,
    data: *const c_void,
    size: usize,
) -> RollstepResult {
    // SAFETY: the pointer is the caller's.
    unsafe { emit(step, Emission::Plain, data, size) }
}

/// Emits an effect that stays the same one when a correction changes its bytes or moves it by up to
/// two ticks, as long as it comes with the same `key`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_step_emit_keyed(
    step: *const RollstepStep,
    key: u64,
    data: *const c_void,
    size: usize,
) -> RollstepResult {
    // SAFETY: the pointer is the caller's.
    unsafe { emit(step, Emission::Keyed(key), data, size) }
}

/// Emits an effect that is held back until nothing can void this tick, and so is never cancelled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_step_emit_confirmed(
    step: *const RollstepStep,
    data: *const c_void,
    size: usize,
) -> RollstepResult {
    // SAFETY: the pointer is the caller's.
    unsafe { emit(step, Emission::Confirmed, data, size) }
}

unsafe fn emit(
    step: *const RollstepStep,
    emission: Emission,
    data: *const c_void,
    size: usize,
) -> RollstepResult {
    in_step(step, |running| {
        // SAFETY: the pointer is the caller's.
        let bytes =
            unsafe { memory::bytes(data, size, 0..=ROLLSTEP_MAX_EFFECT_SIZE, "the effect") };
        running.effects.push((emission, ByteBuf::from(bytes?)));
        Ok(())
    })
}
