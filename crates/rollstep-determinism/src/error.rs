//! Why encoding or decoding failed.

use std::fmt::Display;

use crate::type_names::{is_built_in, shorten};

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
    #[error("its Serialize writes something else each time")]
    Unsteady,
    #[error("{0}{hint}", hint = .0.0.hint())]
    Unreadable(DecodeError),
    #[error("{0}; look for #[serde(skip)] or #[serde(skip_deserializing)] on a variant before it")]
    OtherVariant(String),
    #[error(
        "{0}; look for a Serialize and a Deserialize that disagree, or a field with only one of \
         #[serde(skip_serializing)] and #[serde(skip_deserializing)]"
    )]
    Changed(String),
    /// The innermost type that is not Rust's own.
    #[error("in `{name}`, {0}", name = shorten(.1))]
    Within(Box<Cause>, &'static str),
    /// The type of the whole value.
    #[error("`{1}` {verb}: {0}", verb = .0.verb())]
    Of(Box<Cause>, String),
}

impl Cause {
    #[cold]
    fn within(self: Box<Self>, name: &'static str) -> Box<Self> {
        if matches!(*self, Self::Within(..)) || is_built_in(name) {
            return self;
        }
        Box::new(Self::Within(self, name))
    }

    fn verb(&self) -> &'static str {
        match self {
            Self::Unreadable(_) => "can't be read back",
            Self::OtherVariant(_) | Self::Changed(_) => "changes when it is read back",
            _ => "can't be serialized",
        }
    }

    /// What makes a type fail in this way on bytes that it has just written.
    fn hint(&self) -> &'static str {
        match self {
            Self::Within(cause, _) => cause.hint(),
            Self::Truncated => {
                "; look for #[serde(skip_serializing)] or #[serde(skip_serializing_if)] on a field, \
                 #[serde(skip)] on a variant, or a Serialize and a Deserialize that disagree"
            }
            Self::Trailing(_) => {
                "; look for #[serde(skip_deserializing)] on a field, #[serde(skip)] on a variant, \
                 #[serde(tag)], or a Serialize and a Deserialize that disagree"
            }
            Self::Invalid(_) | Self::Custom(_) => {
                "; look for #[serde(skip)] on a variant, #[serde(tag)], a field that is skipped in one \
                 direction, or a Deserialize that refuses what Serialize writes"
            }
            _ => "",
        }
    }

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

impl EncodeError {
    pub(crate) fn within(self, name: &'static str) -> Self {
        Self(self.0.within(name))
    }

    #[cold]
    pub(crate) fn of(self, name: String) -> Self {
        Cause::Of(self.0, name).into()
    }
}

impl DecodeError {
    pub(crate) fn within(self, name: &'static str) -> Self {
        Self(self.0.within(name))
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
