//! The one way in which a game's own types become bytes.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use smallvec::SmallVec;

use crate::Error;
use crate::limits::{MAX_COMMAND_BYTES, MAX_INPUT_BYTES, MAX_MESSAGE_BYTES, MAX_PROFILE_BYTES};
use crate::wire::InputBytes;

/// Fails unless the bytes read back as `value`.
pub(crate) fn encode<B: FromIterator<u8> + AsMut<[u8]>>(
    what: &str,
    value: &(impl Serialize + DeserializeOwned),
) -> Result<B, Error> {
    rollstep_determinism::encode_checked(value)
        .map_err(|error| Error::Encoding(format!("the {what} {error}")))
}

pub(crate) fn encode_input(
    input: &(impl Serialize + DeserializeOwned),
) -> Result<InputBytes, Error> {
    let bytes: SmallVec<[u8; MAX_INPUT_BYTES]> = encode("input", input)?;
    InputBytes::new(&bytes).ok_or(Error::InputTooLarge)
}

pub(crate) fn encode_command(
    command: &(impl Serialize + DeserializeOwned),
) -> Result<Arc<[u8]>, Error> {
    encode_up_to("command", command, MAX_COMMAND_BYTES).map_err(|error| match error {
        Error::TooLarge { size, .. } => Error::CommandTooLarge(size),
        other => other,
    })
}

pub(crate) fn encode_profile(
    profile: &(impl Serialize + DeserializeOwned),
) -> Result<Arc<[u8]>, Error> {
    encode_up_to("profile", profile, MAX_PROFILE_BYTES)
}

pub(crate) fn encode_message(
    message: &(impl Serialize + DeserializeOwned),
) -> Result<Arc<[u8]>, Error> {
    encode_up_to("message", message, MAX_MESSAGE_BYTES)
}

pub(super) fn encode_up_to<B: From<Vec<u8>>>(
    what: &'static str,
    value: &(impl Serialize + DeserializeOwned),
    limit: usize,
) -> Result<B, Error> {
    let bytes: Vec<u8> = encode(what, value)?;
    if bytes.len() > limit {
        return Err(Error::TooLarge { what, size: bytes.len(), limit });
    }
    Ok(bytes.into())
}
