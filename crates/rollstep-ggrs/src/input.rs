//! The forms in which ggrs can carry a game's input.

use std::fmt;
use std::marker::PhantomData;

use rollstep::determinism::encode_checked;
use serde::de::{DeserializeOwned, Error as _, SeqAccess, Visitor};
use serde::ser::SerializeTuple as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Error;

/// A ggrs input that stands for a game's input `I`: `I` itself, or a [`Packed`] of it.
pub trait Carries<I> {
    /// The game's input.
    fn unpack(self) -> I;
}

impl<I> Carries<I> for I {
    fn unpack(self) -> I {
        self
    }
}

/// An input in exactly `BYTES` bytes.
///
/// ggrs needs an input that is `Copy`. With a spectator, or several players at one machine, it also
/// needs all inputs to have one length, which an `Option` or an enum with data does not.
///
/// ```
/// use rollstep_ggrs::{Carries, Packed};
///
/// let packed = Packed::<Option<i8>, 2>::checked(&Some(-5))?;
/// let input: Option<i8> = packed.unpack();
/// assert_eq!(input, Some(-5));
/// # Ok::<(), rollstep_ggrs::Error>(())
/// ```
pub struct Packed<I, const BYTES: usize> {
    bytes: [u8; BYTES],
    input: PhantomData<fn() -> I>,
}

impl<I: Serialize + DeserializeOwned, const BYTES: usize> Packed<I, BYTES> {
    /// Packs an input, and makes sure that it unpacks as it was.
    ///
    /// # Errors
    /// If it does not fit, or would arrive as another. The message names the likely serde attribute.
    pub fn checked(input: &I) -> Result<Self, Error> {
        let bytes: Vec<u8> = encode_checked(input).map_err(|error| {
            Error::Input(rollstep::Error::Encoding(format!("the input {error}")))
        })?;
        let mut packed = Self::zeroed();
        let room = packed.bytes.get_mut(..bytes.len());
        room.ok_or(Error::PackedTooSmall { bytes: BYTES })?.copy_from_slice(&bytes);
        Ok(packed)
    }
}

impl<I: Serialize, const BYTES: usize> Packed<I, BYTES> {
    /// Packs an input without reading it back. Prefer [`checked`](Self::checked).
    ///
    /// # Errors
    /// If it does not fit, or can't be serialized.
    pub fn new(input: &I) -> Result<Self, Error> {
        let mut packed = Self::zeroed();
        match postcard::to_slice(input, &mut packed.bytes) {
            Ok(_) => Ok(packed),
            Err(postcard::Error::SerializeBufferFull) => {
                Err(Error::PackedTooSmall { bytes: BYTES })
            }
            Err(error) => {
                let problem = format!("the input can't be serialized: {error}");
                Err(Error::Input(rollstep::Error::Encoding(problem)))
            }
        }
    }
}

impl<I, const BYTES: usize> Packed<I, BYTES> {
    fn zeroed() -> Self {
        Self { bytes: [0; BYTES], input: PhantomData }
    }
}

/// Bytes that are no input count as the default one, on every machine alike.
impl<I: DeserializeOwned + Default, const BYTES: usize> Carries<I> for Packed<I, BYTES> {
    fn unpack(self) -> I {
        postcard::from_bytes(&self.bytes).unwrap_or_default()
    }
}

impl<I: Serialize + Default, const BYTES: usize> Default for Packed<I, BYTES> {
    fn default() -> Self {
        Self::new(&I::default()).unwrap_or_else(|_| Self::zeroed())
    }
}

impl<I, const BYTES: usize> Clone for Packed<I, BYTES> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I, const BYTES: usize> Copy for Packed<I, BYTES> {}

impl<I, const BYTES: usize> PartialEq for Packed<I, BYTES> {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl<I, const BYTES: usize> Eq for Packed<I, BYTES> {}

impl<I, const BYTES: usize> fmt::Debug for Packed<I, BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Packed").field(&self.bytes).finish()
    }
}

// By hand, because serde's own arrays end at 32 items.
impl<I, const BYTES: usize> Serialize for Packed<I, BYTES> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tuple = serializer.serialize_tuple(BYTES)?;
        self.bytes.iter().try_for_each(|byte| tuple.serialize_element(byte))?;
        tuple.end()
    }
}

impl<'de, I, const BYTES: usize> Deserialize<'de> for Packed<I, BYTES> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple(BYTES, Filler(Self::zeroed()))
    }
}

struct Filler<I, const BYTES: usize>(Packed<I, BYTES>);

impl<'de, I, const BYTES: usize> Visitor<'de> for Filler<I, BYTES> {
    type Value = Packed<I, BYTES>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{BYTES} bytes")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut bytes: A) -> Result<Self::Value, A::Error> {
        let mut packed = self.0;
        for (index, byte) in packed.bytes.iter_mut().enumerate() {
            *byte = bytes.next_element()?.ok_or_else(|| A::Error::invalid_length(index, &self))?;
        }
        Ok(packed)
    }
}
