//! What can go wrong on the bridge.

use rollstep::limits::MAX_PLAYERS;

/// Why a Rollstep game can't go on under ggrs.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ggrs session has more players than a step can hold.
    #[error("the ggrs session has {players} players, but a game has at most {MAX_PLAYERS}")]
    #[non_exhaustive]
    TooManyPlayers {
        /// How many it has.
        players: usize,
    },
    /// An input is longer than its [`Packed`](crate::Packed).
    #[error("the input does not fit into {bytes} bytes: give `Packed` more")]
    #[non_exhaustive]
    PackedTooSmall {
        /// The room that there is.
        bytes: usize,
    },
    /// ggrs asked for a state that another [`Runner`](crate::Runner) saved.
    #[error("this runner did not save frame {frame}: use one runner for a session's whole life")]
    #[non_exhaustive]
    NotSaved {
        /// Its frame.
        frame: i32,
    },
    /// Rollstep refused an input.
    #[error(transparent)]
    Input(rollstep::Error),
    /// A step emitted an effect that does not survive its encoding.
    #[error(transparent)]
    Effect(rollstep::Error),
}
