//! Unit quaternions, in the order x, y, z, w.
//!
//! A change of rotation is a rotation vector: its axis, times its angle. Scaling that turns at an
//! even speed, which serves blending, gliding and extrapolation alike.

use crate::motion::length;

pub(super) const IDENTITY: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

/// What is no rotation at all counts as the identity.
pub(super) fn normalized(rotation: [f32; 4]) -> [f32; 4] {
    let size = length(rotation);
    if size.is_normal() { rotation.map(|part| part / size) } else { IDENTITY }
}

/// The shortest turn that takes `from` to `to`.
pub(super) fn between(from: [f32; 4], to: [f32; 4]) -> [f32; 3] {
    let [x, y, z, w] = product(to, [-from[0], -from[1], -from[2], from[3]]);
    let sine = length([x, y, z]);
    // A quaternion and its negative are one rotation. The one with a positive `w` turns less.
    let angle = 2.0 * sine.atan2(w.abs()).copysign(w);
    if sine > 0.0 { [x, y, z].map(|part| part / sine * angle) } else { [0.0; 3] }
}

pub(super) fn turned(rotation: [f32; 4], turn: [f32; 3]) -> [f32; 4] {
    let angle = length(turn).max(f32::MIN_POSITIVE);
    let (sine, cosine) = (angle / 2.0).sin_cos();
    let [x, y, z] = turn.map(|part| part * (sine / angle));
    product([x, y, z, cosine], rotation)
}

fn product([ax, ay, az, aw]: [f32; 4], [bx, by, bz, bw]: [f32; 4]) -> [f32; 4] {
    [
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    ]
}
