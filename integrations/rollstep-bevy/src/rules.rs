//! What a game implements.

use bevy_app::App;
use bevy_ecs::schedule::ScheduleLabel;
use rollstep::Player;
use serde::{Serialize, de::DeserializeOwned};

use crate::Registry;
use crate::state::short_name;

/// The simulation's schedule, which runs once for each tick and again after a rollback.
///
/// Its systems run on one thread. Two of them that touch the same data need an order.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Simulate;

/// A game's deterministic part. Use `()` for each type that it has no use for.
///
/// The types can't hold an `Entity`, which differs between worlds. They name one by its
/// [`SimId`](crate::SimId).
pub trait Rules: Send + Sync + Sized + 'static {
    /// See [`rollstep::Game::Input`].
    type Input: Clone + Default + Serialize + DeserializeOwned + Send + Sync;
    /// See [`rollstep::Commands`].
    type Command: Clone + Serialize + DeserializeOwned + Send + Sync;
    /// See [`rollstep::Effects`].
    type Effect: Clone + Serialize + DeserializeOwned + Send + Sync;
    /// See [`rollstep::Profiles`].
    type Profile: Clone + Serialize + DeserializeOwned + Send + Sync;
    /// See [`rollstep::Messages`].
    type Message: Serialize + DeserializeOwned + Send + Sync;

    /// Whether the systems call [`Step::rewind`](crate::Step::rewind). Every match then needs a
    /// [`max_rewind`](rollstep::Settings::max_rewind).
    const REWINDS: bool = false;

    /// Lists the components and resources that make up the state, in the same order on each call.
    fn register(state: &mut impl Registry);

    /// Sets up the simulation's world, as a plugin does an app's: systems for [`Simulate`] and
    /// `Startup`, resources, observers and messages. No other schedule runs there.
    fn build(&self, simulation: &mut App);

    /// See [`rollstep::Game::identity`]. A hash of the registered names is added to it.
    fn identity(&self) -> String {
        short_name::<Self>().to_owned()
    }

    /// See [`rollstep::Game::guess_input`].
    fn guess_input(&self, player: Player, last: Self::Input) -> Self::Input {
        let _ = player;
        last
    }

    /// See [`rollstep::Game::fade_guess`].
    fn fade_guess(&self, player: Player, guess: Self::Input, age: u32) -> Self::Input {
        let _ = (player, age);
        guess
    }

    /// See [`rollstep::Game::merge_inputs`].
    fn merge_inputs(&self, player: Player, older: Self::Input, newer: Self::Input) -> Self::Input {
        let _ = (player, older);
        newer
    }

    /// See [`rollstep::Game::validate_input`].
    fn validate_input(&self, player: Player, input: Self::Input) -> Self::Input {
        let _ = player;
        input
    }

    /// See [`rollstep::Messages::is_reliable`].
    fn is_reliable(message: &Self::Message) -> bool {
        let _ = message;
        true
    }
}
