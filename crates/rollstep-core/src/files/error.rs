//! Why a file could not be read or written.

use std::io;

use super::FileKind;
use crate::Tick;

/// Why a file could not be read, written or played. None of these ends a session.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The reader, the writer or the file system failed.
    #[error(transparent)]
    Io(io::Error),
    /// The file does not begin as Rollstep's files do.
    #[error("this is not a Rollstep file")]
    Foreign,
    /// It is a Rollstep file of another kind.
    #[error("the file is a {found}, not a {wanted}")]
    #[non_exhaustive]
    OtherKind {
        /// What it is.
        found: FileKind,
        /// What the call reads.
        wanted: FileKind,
    },
    /// A later release of Rollstep wrote it.
    #[error("the file has format version {found}, and this build reads up to {supported}")]
    #[non_exhaustive]
    NewerVersion {
        /// The file's version.
        found: u16,
        /// The newest that this build reads.
        supported: u16,
    },
    /// Its [`Game::identity`](crate::Game::identity) is not this game's.
    #[error("the file belongs to the game {found:?}, and this is {wanted:?}")]
    #[non_exhaustive]
    OtherGame {
        /// The identity in the file.
        found: String,
        /// This game's.
        wanted: String,
    },
    /// The build that wrote this replay or desync report has another
    /// [`fingerprint`](rollstep_determinism::math::fingerprint), so this one can't repeat its ticks.
    #[error(
        "the file was written with other math: its fingerprint is {found:016x}, and this build's is \
         {wanted:016x}; build with the same version of the libm crate"
    )]
    #[non_exhaustive]
    OtherMath {
        /// The fingerprint in the file.
        found: u64,
        /// This build's.
        wanted: u64,
    },
    /// A checksum is wrong, or the content makes no sense.
    #[error("the file is damaged from byte {offset} on")]
    #[non_exhaustive]
    Damaged {
        /// How many bytes are intact. A replay that is cut off there plays.
        offset: u64,
    },
    /// The file ends too early to be of use. A replay only needs its first state.
    #[error("the file is cut short")]
    CutShort,
    /// The game's snapshot failed to serialize or deserialize.
    #[error("{0}")]
    State(String),
    /// Playing a replay gave another state than the match had.
    #[error(
        "playback differs from the recorded match at tick {tick}: the game's rules have changed, \
         or its step is not deterministic"
    )]
    #[non_exhaustive]
    Diverged {
        /// The tick whose hash differs. The fault lies after the hash before it.
        tick: Tick,
    },
    /// A replay holds fewer matches than the one that was asked for needs.
    #[error("there is no match {index}: the replay holds {matches}, counted from 0")]
    #[non_exhaustive]
    NoSuchMatch {
        /// The one that was asked for.
        index: usize,
        /// How many there are.
        matches: usize,
    },
    /// The session has nothing to write, or is writing already.
    #[error("{0}")]
    NotNow(&'static str),
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        // The system's own words are "Illegal seek".
        const NO_SEEK: &str =
            "playback must seek, which a pipe can't: read it into a `Cursor` first";
        Self::Io(match error.kind() {
            kind @ io::ErrorKind::NotSeekable => io::Error::new(kind, NO_SEEK),
            _ => error,
        })
    }
}
