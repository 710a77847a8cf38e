//! One player's input, serialized.

use std::fmt;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::limits::MAX_INPUT_BYTES;

/// Inputs are compared as bytes, since `==` on a game's type would call `0.0` and `-0.0` equal.
/// The bytes past `length` are always zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct InputBytes {
    length: u8,
    bytes: [u8; MAX_INPUT_BYTES],
}

impl InputBytes {
    pub(crate) fn new(bytes: &[u8]) -> Option<Self> {
        let mut input = Self { length: bytes.len() as u8, ..Self::default() };
        input.bytes.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(input)
    }

    /// Bytes that are no input count as the default one, on every machine alike.
    pub(crate) fn decode<I: DeserializeOwned + Default>(&self) -> I {
        rollstep_determinism::decode(self.as_slice()).unwrap_or_default()
    }

    pub(crate) fn as_slice(&self) -> &[u8] {
        &self.bytes[..usize::from(self.length)]
    }

    pub(crate) fn as_mut_slice(&mut self) -> &mut [u8] {
        &mut self.bytes[..usize::from(self.length)]
    }
}

impl Default for InputBytes {
    fn default() -> Self {
        Self { length: 0, bytes: [0; MAX_INPUT_BYTES] }
    }
}

impl fmt::Debug for InputBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}

impl Serialize for InputBytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.as_slice())
    }
}

impl<'de> Deserialize<'de> for InputBytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = serde_bytes::ByteBuf::deserialize(deserializer)?;
        Self::new(&bytes).ok_or_else(|| D::Error::custom("an input is too long"))
    }
}
