//! How field attributes reach our serializers: as newtypes with reserved names, which other formats pass through.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) const UNORDERED: &str = "RollstepUnordered";
pub(crate) const UNHASHED: &str = "RollstepUnhashed";
pub(crate) const POD: &str = "RollstepPod";
pub(crate) const CACHED: &str = "RollstepCached";
/// Both a paged buffer and each of its pages. No other mark reaches into them.
pub(crate) const PAGED: &str = "RollstepPaged";
/// Indexed by the number of decimals.
pub(crate) const ROUNDED: [&str; 7] = [
    "RollstepRounded0",
    "RollstepRounded1",
    "RollstepRounded2",
    "RollstepRounded3",
    "RollstepRounded4",
    "RollstepRounded5",
    "RollstepRounded6",
];

// Serde gives a value and its serializer no way to talk. Each of these is set right before the call that reads it.
thread_local! {
    pub(crate) static CACHE_WANTED: Cell<bool> = const { Cell::new(false) };
    pub(crate) static POD_ITEM_SIZE: Cell<usize> = const { Cell::new(1) };
}

/// The attributes in force at some place in a state.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Marks {
    pub(crate) unordered: bool,
    /// Every sequence is unordered, at any depth.
    pub(crate) is_rough: bool,
    decimals: Option<u8>,
}

impl Marks {
    /// Hides what may differ each time that a value is read: the order of another crate's set, and the last bits of a
    /// vector that is normalised again.
    pub(crate) const ROUGH: Self = Self { unordered: false, is_rough: true, decimals: Some(4) };

    /// The marks within the newtype of this name.
    #[inline]
    pub(crate) fn within_newtype(self, name: &str) -> Self {
        let decimals =
            ROUNDED.iter().position(|&rounded| rounded == name).map(|decimals| decimals as u8);
        Self {
            unordered: self.unordered || name == UNORDERED,
            decimals: decimals.or(self.decimals),
            ..self
        }
    }

    /// The marks on the members of a collection or struct: rounding reaches them, unordered does not.
    #[inline]
    pub(crate) fn for_members(self) -> Self {
        Self { unordered: false, ..self }
    }

    /// The float in units of its last kept decimal, if it is to be rounded.
    #[inline]
    pub(crate) fn round(self, value: f64) -> Option<f64> {
        // Adding zero turns -0 into 0.
        self.decimals
            .map(|decimals| libm::round(value * f64::from(10u32.pow(decimals.into()))) + 0.0)
    }
}

/// Serializes as `plain`, except that the hasher gets `summary`.
pub(crate) fn serialize_cached<S: Serializer, H: Serialize>(
    name: &'static str,
    plain: impl Serialize,
    summary: impl Fn() -> H,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    struct Either<P, F>(P, F);

    impl<P: Serialize, H: Serialize, F: Fn() -> H> Serialize for Either<P, F> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            if CACHE_WANTED.replace(false) {
                self.1().serialize(serializer)
            } else {
                self.0.serialize(serializer)
            }
        }
    }

    serializer.serialize_newtype_struct(name, &Either(plain, summary))
}

/// Reads the value inside the newtype of this name.
pub(crate) fn deserialize_marked<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    name: &'static str,
    deserializer: D,
) -> Result<T, D::Error> {
    struct Inner<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Inner<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a newtype")
        }

        fn visit_newtype_struct<D: Deserializer<'de>>(
            self,
            deserializer: D,
        ) -> Result<T, D::Error> {
            T::deserialize(deserializer)
        }
    }

    deserializer.deserialize_newtype_struct(name, Inner(PhantomData))
}
