use std::io;
use std::process::ExitCode;

/// Why the program did not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The arguments do not fit together.
    #[error("{0}")]
    Usage(String),
    /// The match could not begin, or did not reach its end.
    #[error(transparent)]
    Session(#[from] rollstep::Error),
    /// A socket, a name look-up or the output failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The local network could not be searched.
    #[error(transparent)]
    Lan(#[from] rollstep_lan::Error),
    /// A replay could not be read or played.
    #[error(transparent)]
    File(#[from] rollstep::files::FileError),
    /// `serve` or `load` failed.
    #[error(transparent)]
    Server(#[from] arena_server::Failure),
    /// SIGTERM or Ctrl-C came, or the window was closed, before the match's end.
    #[error("stopped before the match's end")]
    Stopped,
    /// No window could be opened, for this reason.
    #[error("cannot open a window: {0}. Try `arena demo`, or `--bot` with `host` and `join`")]
    NoWindow(&'static str),
    /// A match did not go as it should.
    #[error("{0}")]
    Match(String),
}

impl Failure {
    /// 2 for bad arguments, and 1 for anything else.
    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Usage(_) | Self::Session(rollstep::Error::Setting { .. }) => ExitCode::from(2),
            Self::Server(failure) => failure.exit_code(),
            _ => ExitCode::FAILURE,
        }
    }
}
