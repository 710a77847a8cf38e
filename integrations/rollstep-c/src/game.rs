//! A C game's callbacks, as the engine's `Game`.

use std::cell::Cell;
use std::ffi::{c_char, c_void};

use rollstep::limits::MAX_PLAYERS;
use rollstep::{Commands, Effects, Game, Player, Save, Step};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use serde_bytes::ByteBuf;

use crate::RollstepResult::*;
use crate::RollstepStep;
use crate::call::abandon;
use crate::error::Result;
use crate::memory::{self, check_size, growable, required};

/// Bytes of one player's input.
pub const ROLLSTEP_MAX_INPUT_SIZE: usize = 63;
/// Bytes of a saved state.
pub const ROLLSTEP_MAX_STATE_SIZE: usize = 500 << 20;
/// Leaves room for the input's size in the engine's 200.
const MAX_NAME_SIZE: usize = 150;

// The engine's limit includes a byte for the length.
const _: () = assert!(ROLLSTEP_MAX_INPUT_SIZE < rollstep::limits::MAX_INPUT_BYTES);

/// A deterministic simulation: the same state and inputs give the same next state, on every machine.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepGame {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// The game and its version. Only equal names play together, or open each other's replays.
    pub name: *const c_char,
    /// Bytes of one player's input for one tick. All zeros must mean "nothing".
    pub input_size: usize,
    /// Passed to each callback.
    pub user: *mut c_void,
    /// Advances the world by one tick. It may be called many times for the same tick.
    pub step: Option<unsafe extern "C" fn(user: *mut c_void, step: *const RollstepStep)>,
    /// Returns the size of the world's state, or 0 if it fails, and writes the state only if it fits
    /// into `capacity`. If not, it is called again with enough. The buffer comes filled with zeros.
    /// All bytes are hashed, so equal worlds must give equal bytes.
    pub save: Option<
        unsafe extern "C" fn(user: *mut c_void, buffer: *mut c_void, capacity: usize) -> usize,
    >,
    /// Puts the world into a saved state, or returns false. The bytes may come from another machine
    /// or from a file, so check them.
    pub load:
        Option<unsafe extern "C" fn(user: *mut c_void, state: *const c_void, size: usize) -> bool>,
    /// Optional: turns a player's last input into that of a tick which has none of its own. Clear
    /// one-shot buttons here. Default: it stays as it is.
    pub guess_input:
        Option<unsafe extern "C" fn(user: *mut c_void, player: u32, input: *mut c_void)>,
    /// Optional: joins two inputs that fall into one tick, in `newer`. Keep the older one's presses
    /// here. Default: the newer one stays as it is.
    pub merge_inputs: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            player: u32,
            older: *const c_void,
            newer: *mut c_void,
        ),
    >,
}
growable!(RollstepGame, merge_inputs: usize);

/// Bytes that C may cast to a type of its own.
#[repr(align(16))]
#[derive(Clone)]
struct Aligned<const SIZE: usize>([u8; SIZE]);

/// The bytes past `size` are zero, so whatever length a peer sends, the game reads its own.
#[derive(Clone)]
pub(crate) struct Input {
    bytes: Aligned<ROLLSTEP_MAX_INPUT_SIZE>,
    size: usize,
}

impl Input {
    pub(crate) fn new(bytes: &[u8]) -> Option<Self> {
        let mut input = Self { size: bytes.len(), ..Self::default() };
        input.bytes.0.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(input)
    }
}

impl Default for Input {
    fn default() -> Self {
        Self { bytes: Aligned([0; _]), size: 0 }
    }
}

impl Serialize for Input {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.bytes.0[..self.size])
    }
}

impl<'de> Deserialize<'de> for Input {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::new(<&[u8]>::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("too long"))
    }
}

/// Its field's name is what a desync is described with, as in `state[12]`.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    state: ByteBuf,
}

pub(crate) struct World {
    game: RollstepGame,
    identity: String,
    inputs: Aligned<{ MAX_PLAYERS * ROLLSTEP_MAX_INPUT_SIZE }>,
    last_state_size: Cell<usize>,
}

impl World {
    /// The callbacks and their `user` must stay good for as long as the result lives.
    pub(crate) unsafe fn new(game: *const RollstepGame) -> Result<Self> {
        // SAFETY: both pointers are the caller's.
        let (game, name) = unsafe {
            let game = memory::read(game)?;
            (game, memory::text(game.name, "the game's name")?)
        };
        check_size(name.len(), 1..=MAX_NAME_SIZE, "the game's name")?;
        check_size(game.input_size, 1..=ROLLSTEP_MAX_INPUT_SIZE, "the game's input")?;
        required(game.step, "the game's step")?;
        required(game.save, "the game's save")?;
        required(game.load, "the game's load")?;
        let identity = format!("{name} ({}-byte input)", game.input_size);
        Ok(Self { game, identity, inputs: Aligned([0; _]), last_state_size: Cell::new(0) })
    }

    pub(crate) fn input_size(&self) -> usize {
        self.game.input_size
    }

    /// Returns the size that the game needs, and has its state in `state` unless that is larger.
    fn try_save(&self, state: &mut Vec<u8>, capacity: usize) -> usize {
        // Bytes that the game skips must not keep what an older state had there.
        state.clear();
        state.resize(capacity, 0);
        let buffer = state.as_mut_ptr().cast();
        // SAFETY: the callback is good, by `new`, and the buffer has `capacity` bytes.
        let size =
            self.game.save.map_or(0, |save| unsafe { save(self.game.user, buffer, capacity) });
        if !(1..=ROLLSTEP_MAX_STATE_SIZE).contains(&size) {
            abandon(RollstepErrorGame.because(format_args!(
                "the game's save returned {size}, and a state has 1 to {ROLLSTEP_MAX_STATE_SIZE} bytes"
            )));
        }
        state.truncate(size);
        size
    }
}

impl Save for World {
    type Snapshot = Snapshot;

    fn save(&self) -> Snapshot {
        let mut snapshot = Snapshot::default();
        self.save_into(&mut snapshot);
        snapshot
    }

    fn save_into(&self, Snapshot { state }: &mut Snapshot) {
        let size = self.try_save(state, self.last_state_size.get());
        if size > self.last_state_size.replace(size) && self.try_save(state, size) > size {
            abandon(RollstepErrorGame.because("the game's save asked for more room twice"));
        }
    }

    fn load(&mut self, Snapshot { state }: &Snapshot) {
        let (data, size) = (state.as_ptr().cast(), state.len());
        // SAFETY: the callback is good, by `new`, and the state has `size` bytes.
        if !self.game.load.is_some_and(|load| unsafe { load(self.game.user, data, size) }) {
            let message = format!("the game's load refused a state of {size} bytes");
            abandon(RollstepErrorGame.because(message));
        }
    }
}

impl Game for World {
    type Input = Input;

    fn step(&mut self, step: &mut Step<Self>) {
        let size = self.input_size();
        let inputs = &mut self.inputs.0[..MAX_PLAYERS * size];
        inputs.fill(0);
        for (player, input) in step.inputs() {
            inputs[player.index() * size..][..size].copy_from_slice(&input.bytes.0[..size]);
        }
        if let Some(callback) = self.game.step {
            // SAFETY: the callback is good, by `new`, and the step outlives the call.
            crate::step::run(step, inputs, |step| unsafe { callback(self.game.user, step) });
        }
    }

    fn identity(&self) -> String {
        self.identity.clone()
    }

    fn guess_input(&self, player: Player, mut last: Input) -> Input {
        if let Some(guess) = self.game.guess_input {
            last.size = self.input_size();
            // SAFETY: the callback is good, by `new`, and any input has room for the game's.
            unsafe { guess(self.game.user, player.index() as u32, (&raw mut last.bytes).cast()) };
        }
        last
    }

    fn merge_inputs(&self, player: Player, older: Input, mut newer: Input) -> Input {
        if let Some(merge) = self.game.merge_inputs {
            newer.size = self.input_size();
            let (from, into) = (&raw const older.bytes, &raw mut newer.bytes);
            // SAFETY: the callback is good, by `new`, and any input has room for the game's.
            unsafe { merge(self.game.user, player.index() as u32, from.cast(), into.cast()) };
        }
        newer
    }
}

impl Commands for World {
    type Command = ByteBuf;
}

impl Effects for World {
    type Effect = ByteBuf;
}

// A C game can't send an input of another size, so the C tests can't be such a peer.
#[cfg(test)]
mod tests {
    use rollstep::{Record, Tick};

    use super::*;

    unsafe extern "C" fn copy_inputs(user: *mut c_void, step: *const RollstepStep) {
        // SAFETY: `user` is six bytes, and a step has more inputs than that.
        unsafe { user.copy_from((*step).inputs, 6) }
    }

    #[test]
    fn a_peers_input_is_cut_or_padded_to_the_games_size() {
        let mut seen = [9_u8; 6];
        let game = RollstepGame {
            input_size: 2,
            user: seen.as_mut_ptr().cast(),
            step: Some(copy_inputs),
            // SAFETY: zeros are null pointers and absent callbacks.
            ..unsafe { std::mem::zeroed() }
        };
        let (identity, last_state_size) = Default::default();
        let mut world = World { game, identity, inputs: Aligned([8; _]), last_state_size };
        let (long, short) = (Input::new(&[1; 63]).unwrap(), Input::new(&[2]).unwrap());
        let record = Record::new(Tick::new(1), 60).input(Player::new(0), &long).unwrap();
        record.input(Player::new(2), &short).unwrap().run(&mut world);
        assert_eq!(seen, [1, 1, 0, 0, 2, 0]);
    }
}
