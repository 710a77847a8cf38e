//! ggrs's bundle of types, for a Rollstep game.

use std::fmt::Debug;
use std::hash::Hash;
use std::marker::PhantomData;
use std::net::SocketAddr;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Saved;

/// The [`ggrs::Config`] of a session that a [`Runner`](crate::Runner) serves. `I` is the game's
/// input or a [`Packed`](crate::Packed) of it, and `A` is the socket's address.
///
/// It guesses that an input repeats. For another guess, write a `Config` whose `State` is [`Saved`].
#[derive(Debug)]
pub struct RunnerConfig<I, A = SocketAddr>(PhantomData<fn() -> (I, A)>);

// `Send` and `Sync` are for ggrs's `sync-send` feature, which any crate in a build may turn on.
impl<I, A> ggrs::Config for RunnerConfig<I, A>
where
    I: Copy + PartialEq + Default + Serialize + DeserializeOwned + Send + Sync + 'static,
    A: Clone + Eq + Hash + Debug + Send + Sync + 'static,
{
    type Input = I;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = Saved;
    type Address = A;
}
