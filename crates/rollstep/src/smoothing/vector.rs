use std::array;
use std::f32::consts::{PI, TAU};

/// `a + b * factor`.
pub(super) fn add_scaled<const N: usize>(a: [f32; N], b: [f32; N], factor: f32) -> [f32; N] {
    array::from_fn(|axis| a[axis] + b[axis] * factor)
}

pub(super) fn difference<const N: usize>(a: [f32; N], b: [f32; N]) -> [f32; N] {
    array::from_fn(|axis| a[axis] - b[axis])
}

pub(super) fn length<const N: usize>(a: [f32; N]) -> f32 {
    a.iter().map(|part| part * part).sum::<f32>().sqrt()
}

pub(super) fn distance<const N: usize>(a: [f32; N], b: [f32; N]) -> f32 {
    length(difference(a, b))
}

/// The same turn, the short way round. What is not a number is no turn.
pub(super) fn shortest(turn: f32) -> f32 {
    if turn.abs() <= PI {
        turn
    } else if turn.is_finite() {
        (turn + PI).rem_euclid(TAU) - PI
    } else {
        0.0
    }
}
