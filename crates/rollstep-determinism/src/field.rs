//! Serde attributes that say how a field counts in the [`hash`](crate::hash()) and the [`diff`](crate::diff()).
//!
//! A marked field is still saved in full, in any format. To mark something that is not a field, such as the inner
//! lists of a `Vec<Vec<_>>`, put it in a struct of its own.
//!
//! ```
//! use rollstep_determinism::field;
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct World {
//!     #[serde(with = "field::unordered")]
//!     loot: Vec<u32>,
//!     #[serde(with = "field::Rounded::<2>")]
//!     camera: [f32; 2],
//!     #[serde(with = "field::unhashed")]
//!     frames_drawn: u64,
//!     #[serde(with = "field::pod")]
//!     heights: Vec<i16>,
//! }
//! ```

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::marks::{self, deserialize_marked};

macro_rules! mark_functions {
    ($name:expr) => {
        /// Called by serde.
        pub fn serialize<T: Serialize + ?Sized, S: Serializer>(
            value: &T,
            serializer: S,
        ) -> Result<S::Ok, S::Error> {
            serializer.serialize_newtype_struct($name, value)
        }

        /// Called by serde.
        pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
            deserializer: D,
        ) -> Result<T, D::Error> {
            deserialize_marked($name, deserializer)
        }
    };
}

/// The order of a set, `Vec` or array does not count; how often an item occurs does.
///
/// It reaches through an `Option` or a newtype, but not into the items. Maps, and the `HashSet`s of std and hashbrown,
/// are unordered without it.
pub mod unordered {
    use super::*;

    mark_functions!(marks::UNORDERED);
}

/// The field does not count. A step must not let it affect anything that does.
pub mod unhashed {
    use super::*;

    mark_functions!(marks::UNHASHED);
}

/// Every float in the field counts only to this many decimals, from 0 to 6. In an entity of a view, it is also
/// sent to only that many.
///
/// Two close values can still round apart, so this makes false alarms rare rather than impossible.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rounded<const DECIMALS: usize>;

impl<const DECIMALS: usize> Rounded<DECIMALS> {
    mark_functions!(const { marks::ROUNDED[DECIMALS] });
}

/// A `Vec` of [`bytemuck::Pod`] items is hashed, encoded and decoded as one block of memory.
///
/// The bytes count as they are, so the items must hold no `usize` and no NaN. A diff names the index of an item and
/// shows its bytes.
pub mod pod {
    use std::fmt;
    use std::marker::PhantomData;

    use bytemuck::Pod;
    use serde::de::{Error, SeqAccess, Visitor, value::SeqAccessDeserializer};

    use super::*;

    /// Called by serde.
    pub fn serialize<T: Pod, S: Serializer>(items: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        marks::POD_ITEM_SIZE.set(item_size::<T>());
        serializer.serialize_newtype_struct(marks::POD, &Bytes(bytemuck::cast_slice(items)))
    }

    /// Called by serde.
    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<T>, D::Error> {
        deserializer.deserialize_newtype_struct(marks::POD, Items(PhantomData))
    }

    fn item_size<T>() -> usize {
        const { assert!(size_of::<T>() > 0, "field::pod needs items of at least one byte") };
        size_of::<T>()
    }

    struct Bytes<'a>(&'a [u8]);

    impl Serialize for Bytes<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_bytes(self.0)
        }
    }

    struct Items<T>(PhantomData<T>);

    impl<'de, T: Pod> Visitor<'de> for Items<T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            write!(formatter, "a whole number of {}-byte items", item_size::<T>())
        }

        fn visit_newtype_struct<D: Deserializer<'de>>(
            self,
            deserializer: D,
        ) -> Result<Vec<T>, D::Error> {
            deserializer.deserialize_byte_buf(self)
        }

        fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Vec<T>, E> {
            if !bytes.len().is_multiple_of(item_size::<T>()) {
                return Err(E::invalid_length(bytes.len(), &self));
            }
            Ok(bytes.chunks_exact(item_size::<T>()).map(bytemuck::pod_read_unaligned).collect())
        }

        // Text formats write bytes as a list of numbers.
        fn visit_seq<A: SeqAccess<'de>>(self, bytes: A) -> Result<Vec<T>, A::Error> {
            self.visit_bytes(&Vec::<u8>::deserialize(SeqAccessDeserializer::new(bytes))?)
        }
    }
}
