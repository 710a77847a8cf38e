//! A value as a list of numbers, one for each of its fields, so that two versions of it can be
//! subtracted. Views send entities this way.
//!
//! The structure is postcard's: a variant's index, a flag for an option and a length for a sequence
//! are numbers too. Text and bytes go eight to a number. A float is its bits, unless it is
//! [`Rounded`](crate::field::Rounded): then it is a count of its last decimal.

mod read;
mod write;

use std::any::type_name;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::read::Reader;
use self::write::Writer;
use crate::error::{Cause, DecodeError, EncodeError};
use crate::marks::ROUNDED;
use crate::type_names::shorten;

/// What a float that is rounded is multiplied by.
#[derive(Clone, Copy, Default)]
struct Scale(Option<f64>);

impl Scale {
    const NAN: i64 = i64::MIN;

    #[inline]
    fn within_newtype(self, name: &str) -> Self {
        let decimals = ROUNDED.iter().position(|&rounded| rounded == name);
        Self(decimals.map(|decimals| 10u32.pow(decimals as u32).into()).or(self.0))
    }

    /// A value that is too large to be counted becomes infinite.
    #[inline]
    fn count(self, value: f64) -> Option<u64> {
        let rounded = ((value * self.0? + 0.5f64.copysign(value)) as i64).max(-i64::MAX);
        Some(if value.is_nan() { Self::NAN } else { rounded } as u64)
    }

    fn value(self, word: u64) -> Option<f64> {
        self.0.map(|scale| match word as i64 {
            Self::NAN => f64::NAN,
            count if count.abs() == i64::MAX => f64::INFINITY.copysign(count as f64),
            count => count as f64 / scale,
        })
    }
}

/// Appends a value's numbers.
#[inline]
pub fn write<T: Serialize>(value: &T, words: &mut Vec<u64>) -> Result<(), EncodeError> {
    let result = value.serialize(Writer { words, scale: Scale::default(), depth: 0 });
    result.map_err(|error| error.of(shorten(type_name::<T>())))
}

/// Reads exactly one value from numbers that may come from anyone.
pub fn read<T: DeserializeOwned>(mut words: &[u64]) -> Result<T, DecodeError> {
    let value = T::deserialize(Reader { words: &mut words, scale: Scale::default(), depth: 0 })?;
    if words.is_empty() { Ok(value) } else { Err(Cause::Trailing(8 * words.len()).into()) }
}
