//! What the hash, the encoding and the diff share about single numbers.

use std::any::type_name;

use serde::Serialize;

#[inline]
pub(crate) fn canonical_f32(value: f32) -> f32 {
    if value.is_nan() { f32::from_bits(0x7fc0_0000) } else { value }
}

#[inline]
pub(crate) fn canonical_f64(value: f64) -> f64 {
    if value.is_nan() { f64::from_bits(0x7ff8_0000_0000_0000) } else { value }
}

/// Serde has no fast path for `Vec<u8>`. A miss here costs time and changes no result.
#[inline]
pub(crate) fn is_byte<T>() -> bool {
    type_name::<T>() == type_name::<&u8>()
}

/// The value of an item that passed [`is_byte`]. It compiles to a load, so loops over it vectorise.
#[inline]
pub(crate) fn byte_of(item: impl Serialize) -> u8 {
    postcard::to_slice(&item, &mut [0]).map_or(0, |byte| byte[0])
}

/// The length that serde's own `collect_seq` would state.
pub(crate) fn exact_len(items: &impl Iterator) -> Option<usize> {
    let (low, high) = items.size_hint();
    high.filter(|&high| high == low)
}
