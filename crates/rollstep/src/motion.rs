//! Moves between ticks. A step may use all of this: it gives the same results on every platform.

use std::array;

/// `a + b * factor`.
pub(crate) fn add_scaled<const N: usize>(a: [f32; N], b: [f32; N], factor: f32) -> [f32; N] {
    array::from_fn(|axis| a[axis] + b[axis] * factor)
}

pub(crate) fn difference<const N: usize>(a: [f32; N], b: [f32; N]) -> [f32; N] {
    array::from_fn(|axis| a[axis] - b[axis])
}

pub(crate) fn length<const N: usize>(a: [f32; N]) -> f32 {
    a.iter().map(|part| part * part).sum::<f32>().sqrt()
}

pub(crate) fn distance<const N: usize>(a: [f32; N], b: [f32; N]) -> f32 {
    length(difference(a, b))
}

/// Whether a move is longer than `limit`, and not just a fast entity going on much as `before`.
pub(crate) fn is_teleport<const N: usize>(moved: [f32; N], before: [f32; N], limit: f32) -> bool {
    let way = length(moved);
    let goes_on = || {
        let surprise = distance(moved, before);
        surprise.is_finite() && surprise <= limit + length(before) / 2.0
    };
    !way.is_finite() || way > limit && !goes_on()
}
