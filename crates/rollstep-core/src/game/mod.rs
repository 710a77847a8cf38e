//! What a game implements, and what the engine hands it.

pub(crate) mod codec;
mod effect;
mod entities;
mod observer;
mod step;
mod tick_record;
mod view;
pub(crate) mod world;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::effect::{Effect, EffectEvent, EffectId, Emission};
pub use self::entities::{EntityEvent, ViewEntity};
pub(crate) use self::entities::{Key, Sightings, Words, key_of};
pub use self::observer::{Cause, Confirmed, ConfirmedState, Observer};
pub use self::step::{Command, Step};
pub(crate) use self::step::{Emitted, Output, Payload};
pub use self::tick_record::{Record, StepOutcome};
pub(crate) use self::view::{Listing, RawView, Row};
pub use self::view::{View, is_in_view};
use crate::{Player, Players};

/// A deterministic simulation: the same state and the same inputs give the same next state, on
/// every machine.
///
/// A plain `Clone + Serialize + Deserialize` struct needs only [`step`](Self::step). A world that
/// can't be cloned also implements [`Save`].
///
/// ```
/// # use rollstep_core::{Game, Step};
/// #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// struct Race {
///     positions: [i32; 2],
/// }
///
/// impl Game for Race {
///     type Input = i8;
///
///     fn step(&mut self, step: &mut Step<Self>) {
///         for (player, input) in step.inputs() {
///             self.positions[player.index()] += i32::from(*input);
///         }
///     }
/// }
/// ```
pub trait Game: Save + Sized {
    /// What one player does in one tick, in at most 64 bytes. The default means "nothing".
    type Input: Clone + Default + Serialize + DeserializeOwned;

    /// Advances the world by one tick. It may be called many times for the same tick.
    fn step(&mut self, step: &mut Step<Self>);

    /// Names the game and its version. Only equal identities play together or open each other's
    /// files. Default: the type's name, without its module.
    fn identity(&self) -> String {
        let path = std::any::type_name::<Self>().split('<').next().unwrap_or_default();
        path.rsplit("::").next().unwrap_or_default().to_owned()
    }

    /// The input to assume for a tick that has none of its own. Default: the last one again.
    /// Clear one-shot buttons here, so that they don't repeat.
    ///
    /// Each guess about another player is made from the one before it. A local player's ticks
    /// between two frames are guesses too, so weaken guesses in [`fade_guess`](Self::fade_guess).
    fn guess_input(&self, player: Player, last: Self::Input) -> Self::Input {
        let _ = player;
        last
    }

    /// Weakens a guess about a player whose newest input here is `age` ticks old, from 1 up.
    /// Default: leaves it as it is.
    ///
    /// `guess` comes from [`guess_input`](Self::guess_input), and was never faded before. Only
    /// those who predict others call this, and a server that misses a client's input.
    fn fade_guess(&self, player: Player, guess: Self::Input, age: u32) -> Self::Input {
        let _ = (player, age);
        guess
    }

    /// Joins two inputs that fall into one tick. Default: the newer one. Keep the older one's
    /// presses here, so that none is lost.
    fn merge_inputs(&self, player: Player, older: Self::Input, newer: Self::Input) -> Self::Input {
        let _ = (player, older);
        newer
    }

    /// Lets a server clamp or replace an input before it enters a record. A mesh has nobody to do
    /// this, so there [`step`](Self::step) must cope with any input.
    fn validate_input(&self, player: Player, input: Self::Input) -> Self::Input {
        let _ = player;
        input
    }

    /// Says what the machine of `viewer` may know, in a match with [`views`](crate::Settings::views).
    /// A spectator has no players. A joiner has those that it is about to play, which may not be in
    /// the world yet. Only the server calls it.
    fn view(&self, viewer: Players, out: &mut View<Self>) {
        let _ = (viewer, out);
    }

    /// Hashes a snapshot, the same on every platform. Default: all of it, through serde.
    fn hash(&self, snapshot: &Self::Snapshot) -> u64 {
        rollstep_determinism::hash(snapshot)
    }
}

/// How a world is saved and restored. Every `Clone + Serialize + Deserialize` type has this
/// already, through `clone_from`; implement it for a world that is not one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be saved and restored",
    note = "derive `Clone`, `Serialize` and `Deserialize`, or implement `Save` for a world that can't be cloned"
)]
pub trait Save {
    /// Everything that future steps depend on.
    type Snapshot: Serialize + DeserializeOwned;

    /// Captures the world.
    fn save(&self) -> Self::Snapshot;

    /// Captures the world into an old snapshot, whose buffers it may reuse.
    fn save_into(&self, snapshot: &mut Self::Snapshot) {
        *snapshot = self.save();
    }

    /// Puts the world back into the captured state.
    fn load(&mut self, snapshot: &Self::Snapshot);

    /// The world's state, if it is a snapshot as it stands. That spares a copy before each hash.
    fn as_snapshot(&self) -> Option<&Self::Snapshot> {
        None
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Serialize + DeserializeOwned> Save for T {
    type Snapshot = T;

    fn save(&self) -> T {
        self.clone()
    }

    fn save_into(&self, snapshot: &mut T) {
        snapshot.clone_from(self);
    }

    fn load(&mut self, snapshot: &T) {
        self.clone_from(snapshot);
    }

    fn as_snapshot(&self) -> Option<&T> {
        Some(self)
    }
}

/// Opts a game into commands: rare or large actions that must arrive exactly once. Its step reads
/// them with [`Step::commands`].
pub trait Commands: Game {
    /// An action, of at most 1 MiB when serialized.
    type Command: Serialize + DeserializeOwned;
}

/// Opts a game into effects: what its step tells the presentation, through [`Step::emit`].
pub trait Effects: Game {
    /// Something to show or play.
    type Effect: Serialize + DeserializeOwned;
}

/// Opts a game into entities: what its [`view`](Game::view) shows a client with [`View::entity`].
pub trait Entities: Game {
    /// Names an entity for as long as it exists, in at most 4 numbers. Viewers get to know it.
    type EntityId: Serialize + DeserializeOwned;

    /// What it takes to draw one, in at most 96 numbers. Floats that are marked as
    /// [`Rounded`](rollstep_determinism::field::Rounded) take far fewer bytes.
    type Entity: Serialize + DeserializeOwned;
}

/// Opts a game into profiles: what the host attaches to a player, and no client can forge. Its step
/// reads them with [`Step::profile`].
pub trait Profiles: Game {
    /// A name, a team or a loadout, of at most 256 bytes when serialized.
    type Profile: Serialize + DeserializeOwned;
}

/// Opts a game into messages, which pass between machines and never reach its step. A match needs a
/// [`message_budget`](crate::Settings::message_budget) for them.
pub trait Messages: Game {
    /// A line of chat, a vote or a packet of voice, of at most 1,024 bytes when serialized.
    type Message: Serialize + DeserializeOwned;

    /// Whether a message is repeated until it arrives, and keeps its order. One that is not may be
    /// lost or overtaken, and is dropped rather than sent late. Default: all are reliable.
    fn is_reliable(message: &Self::Message) -> bool {
        let _ = message;
        true
    }
}
