//! Why encoding or decoding failed.

use std::fmt::Display;

/// How deep values may nest. Encoding checks it too, so that the fault shows where the value is made.
pub(crate) const MAX_DEPTH: usize = 128;
const MAX_MESSAGE_CHARS: usize = 200;

/// A value could not be encoded. The message names the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EncodeError(Box<Cause>);

/// Bytes could not be decoded. The message names the cause, and is safe to log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(Box<Cause>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error("the value nests deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("a map or sequence does not state its length; postcard cannot do #[serde(flatten)]")]
    UnknownLength,
    #[error("the field `{0}` was skipped; postcard cannot do #[serde(skip_serializing_if)]")]
    SkippedField(&'static str),
    #[error(
        "the type needs a self-describing format; postcard cannot do #[serde(untagged)], #[serde(tag)] or \
         #[serde(flatten)]"
    )]
    NotSelfDescribing,
    #[error("the bytes end in the middle of a value")]
    Truncated,
    #[error("{0} bytes follow the end of the value")]
    Trailing(usize),
    #[error("the bytes are not a valid {0}")]
    Invalid(&'static str),
    #[error("the value would take too much memory for the size of its encoding")]
    Expansion,
    #[error("{0}")]
    Custom(String),
}

impl Cause {
    /// A type's own message may quote the bytes that it was given.
    fn custom(message: impl Display) -> Self {
        let mut text = String::new();
        for character in message.to_string().chars().take(MAX_MESSAGE_CHARS) {
            match character {
                '"' | '\'' | '\\' => text.push(character),
                _ => text.extend(character.escape_debug()),
            }
        }
        Self::Custom(text)
    }
}

impl From<Cause> for EncodeError {
    #[cold]
    fn from(cause: Cause) -> Self {
        Self(Box::new(cause))
    }
}

impl From<Cause> for DecodeError {
    #[cold]
    fn from(cause: Cause) -> Self {
        Self(Box::new(cause))
    }
}

impl serde::ser::Error for EncodeError {
    fn custom<T: Display>(message: T) -> Self {
        Cause::custom(message).into()
    }
}

impl serde::de::Error for DecodeError {
    fn custom<T: Display>(message: T) -> Self {
        Cause::custom(message).into()
    }
}
