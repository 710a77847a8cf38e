//! Error codes, and the engine's errors as those.

use std::fmt::Display;

use rollstep::Error;
use rollstep::files::FileError;

use self::RollstepResult::*;

/// How a call went. Errors are negative, and `rollstep_last_error` names their cause.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RollstepResult {
    /// It is done.
    RollstepOk = 0,
    /// There is no further event, effect, command, peer or tick. This is no error.
    RollstepNoMore = 1,
    /// A pointer or a callback is null that must not be.
    RollstepErrorNull = -1,
    /// A length or a `struct_size` is wrong, or beyond its limit.
    RollstepErrorSize = -2,
    /// Another argument or a field is out of range.
    RollstepErrorValue = -3,
    /// The call came from inside a callback, or while another thread was using the handle.
    RollstepErrorBusy = -4,
    /// The call does not fit what the match is doing now.
    RollstepErrorNotNow = -5,
    /// Only the host may do this.
    RollstepErrorNotHost = -6,
    /// Too many inputs or commands are waiting. Try again after an update.
    RollstepErrorQueueFull = -7,
    /// The game could not save or load. The handle can only be freed.
    RollstepErrorGame = -8,
    /// An address is malformed, unknown or taken, or the transport is broken.
    RollstepErrorNetwork = -9,
    /// The host did not let this machine in.
    RollstepErrorRefused = -10,
    /// The match did not come about, or this machine is out of it for good.
    RollstepErrorDisconnected = -11,
    /// A replay can't be read or written.
    RollstepErrorFile = -12,
    /// A replay's tick gave another state than the match had. Playback may go on.
    RollstepErrorDiverged = -13,
    /// Rollstep has a bug; please report the message. The handle can only be freed.
    RollstepErrorPanic = -14,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) code: RollstepResult,
    pub(crate) message: String,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

impl RollstepResult {
    pub(crate) fn because(self, message: impl Display) -> Failure {
        Failure { code: self, message: message.to_string() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use Error::*;
        let code = match error {
            Setting { .. } | NotLocal(_) | NotHere(_) | Unsupported(_) => RollstepErrorValue,
            StateTooLarge { .. } => RollstepErrorSize,
            NotNow(_) => RollstepErrorNotNow,
            NotHost => RollstepErrorNotHost,
            QueueFull(_) => RollstepErrorQueueFull,
            Address(_) | Transport(_) => RollstepErrorNetwork,
            Refused(_) => RollstepErrorRefused,
            // The others that this API can meet all end a session.
            _ => RollstepErrorDisconnected,
        };
        code.because(error)
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        let code = match error {
            FileError::Diverged { .. } => RollstepErrorDiverged,
            FileError::NotNow(_) => RollstepErrorNotNow,
            _ => RollstepErrorFile,
        };
        code.because(error)
    }
}
