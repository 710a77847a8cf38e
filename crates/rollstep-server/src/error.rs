use std::io;

/// Why a server did not start, or a match was not opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value in the [`Config`](crate::Config) is out of range.
    #[error("{name} {problem}")]
    #[non_exhaustive]
    Setting {
        /// Which one.
        name: &'static str,
        /// Its value and its range.
        problem: String,
    },
    /// The match's name is too long.
    #[error("a match's name may take {max} bytes, and this one takes {bytes}", max = crate::plan::MAX_NAME_BYTES)]
    #[non_exhaustive]
    NameTooLong {
        /// Its length.
        bytes: usize,
    },
    /// A match of this name is open already.
    #[error("a match named {0:?} is open already")]
    NameTaken(String),
    /// The server has no room for another match.
    #[error("the server is full: it holds {matches} matches")]
    #[non_exhaustive]
    Full {
        /// How many it holds.
        matches: usize,
    },
    /// The server opens no more matches.
    #[error("the server is shutting down")]
    ShuttingDown,
    /// The match's settings are wrong.
    #[error(transparent)]
    Session(#[from] rollstep::Error),
    /// The match's replay can't be created.
    #[error("cannot record the match: {0}")]
    Replay(#[from] rollstep::files::FileError),
    /// The system refused a socket or a thread.
    #[error(transparent)]
    Io(#[from] io::Error),
}
