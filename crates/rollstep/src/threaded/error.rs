use std::any::Any;

/// Why a [`Threaded`](super::Threaded) session failed, or refused a call.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What the [`Session`](crate::Session) itself reported.
    #[error(transparent)]
    Session(#[from] crate::Error),
    /// The game's code panicked on the session's thread, with this message. The session has left
    /// its match.
    #[error("the game panicked: {0}")]
    Panicked(String),
    /// The system did not start a thread, for this reason.
    #[error("cannot start the session's thread: {0}")]
    Spawn(String),
}

impl Error {
    pub(super) fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        Self::Panicked(text.unwrap_or("no message").to_owned())
    }

    /// Only a panic in a destructor gets past the thread's guards.
    pub(super) fn thread_is_gone() -> Self {
        Self::Panicked("the session's thread is gone".to_owned())
    }
}
