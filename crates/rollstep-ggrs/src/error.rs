//! What can go wrong on the bridge.

use rollstep::limits::MAX_PLAYERS;

/// Why a Rollstep game can't go on under ggrs.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ggrs session has this many players, which is more than a step can hold.
    #[error("the ggrs session has {0} players, but a game has at most {MAX_PLAYERS}")]
    TooManyPlayers(usize),
    /// An input is longer than the bytes of its [`Packed`](crate::Packed), which are this many.
    #[error("the input does not fit into {0} bytes: give `Packed` more")]
    PackedTooSmall(usize),
    /// ggrs asked for the state of this frame, which another [`Runner`](crate::Runner) saved.
    #[error("this runner did not save frame {0}: use one runner for a session's whole life")]
    NotSaved(i32),
    /// Rollstep refused an input.
    #[error(transparent)]
    Input(#[from] rollstep::Error),
}
