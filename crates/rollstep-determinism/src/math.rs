//! Float functions that give the same bits on every platform, for `f32` and `f64`.
//!
//! The standard library's versions call the system's math library, whose last digits vary. `+`, `-`, `*`, `/`, `%`,
//! `sqrt`, `abs` and the rounding methods are exact everywhere and need no replacement. Only the sign and
//! payload of a NaN are not portable, and [`hash`](crate::hash()) ignores those.
//!
//! The results are those of the `libm` crate in the game's `Cargo.lock`. [`fingerprint`] tells when an update has
//! changed them.
//!
//! ```
//! use rollstep_determinism::math;
//!
//! let (sin, cos) = math::sin_cos(0.5_f32);
//! assert!((math::atan2(sin, cos) - 0.5).abs() < 1e-6);
//! ```

use std::sync::OnceLock;

use crate::{Rng, hash};

/// `f32` or `f64`.
pub trait Float: sealed::Functions {}

impl Float for f32 {}
impl Float for f64 {}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($argument:ident),+) -> $output:ty = $single:ident, $double:ident;)*) => {
        mod sealed {
            // The functions take no `self`, so that they never compete with a float's own methods.
            pub trait Functions<T = Self>: Copy + Into<f64> {
                $(fn $name($($argument: T),+) -> $output;)*
            }
        }

        const _: () = {
            type T = f32;
            impl sealed::Functions for T {
                $(#[inline] fn $name($($argument: T),+) -> $output { libm::$single($($argument),+) })*
            }
        };

        const _: () = {
            type T = f64;
            impl sealed::Functions for T {
                $(#[inline] fn $name($($argument: T),+) -> $output { libm::$double($($argument),+) })*
            }
        };

        $($(#[$doc])* #[inline] pub fn $name<T: Float>($($argument: T),+) -> $output { T::$name($($argument),+) })*
    };
}

functions! {
    /// The sine of an angle in radians.
    sin(x) -> T = sinf, sin;
    /// The cosine of an angle in radians.
    cos(x) -> T = cosf, cos;
    /// The sine and the cosine of an angle in radians.
    sin_cos(x) -> (T, T) = sincosf, sincos;
    /// The tangent of an angle in radians.
    tan(x) -> T = tanf, tan;
    /// The inverse sine, in radians.
    asin(x) -> T = asinf, asin;
    /// The inverse cosine, in radians.
    acos(x) -> T = acosf, acos;
    /// The inverse tangent, in radians.
    atan(x) -> T = atanf, atan;
    /// The angle of the point (`x`, `y`), from -π to π.
    atan2(y, x) -> T = atan2f, atan2;
    /// The hyperbolic sine.
    sinh(x) -> T = sinhf, sinh;
    /// The hyperbolic cosine.
    cosh(x) -> T = coshf, cosh;
    /// The hyperbolic tangent.
    tanh(x) -> T = tanhf, tanh;
    /// The inverse hyperbolic sine.
    asinh(x) -> T = asinhf, asinh;
    /// The inverse hyperbolic cosine.
    acosh(x) -> T = acoshf, acosh;
    /// The inverse hyperbolic tangent.
    atanh(x) -> T = atanhf, atanh;
    /// e to the power of `x`.
    exp(x) -> T = expf, exp;
    /// 2 to the power of `x`.
    exp2(x) -> T = exp2f, exp2;
    /// `exp(x) - 1`, accurate near zero.
    exp_m1(x) -> T = expm1f, expm1;
    /// The natural logarithm.
    ln(x) -> T = logf, log;
    /// `ln(1 + x)`, accurate near zero.
    ln_1p(x) -> T = log1pf, log1p;
    /// The logarithm to base 2.
    log2(x) -> T = log2f, log2;
    /// The logarithm to base 10.
    log10(x) -> T = log10f, log10;
    /// `base` to the power of `exponent`.
    pow(base, exponent) -> T = powf, pow;
    /// The cube root.
    cbrt(x) -> T = cbrtf, cbrt;
    /// The length of the vector (`x`, `y`).
    hypot(x, y) -> T = hypotf, hypot;
    /// `x * factor + addend`, rounded once. The standard library's is not exact on every platform.
    mul_add(x, factor, addend) -> T = fmaf, fma;
}

/// A hash of these functions' results on a fixed sample of arguments. It is the same on every platform, and changes
/// with a release of `libm` that rounds differently.
///
/// Sessions whose fingerprints differ refuse each other, and each other's replays. The first call takes a few
/// milliseconds.
pub fn fingerprint() -> u64 {
    static FINGERPRINT: OnceLock<u64> = OnceLock::new();
    *FINGERPRINT.get_or_init(|| {
        let mut rng = Rng::new(0);
        let mut argument = || {
            // Half are of the size of an angle, and the rest reach the code for the tiny and the huge.
            let reach: i64 = [2, 2, 16, 120][rng.range(0..4)];
            let scale = f64::from_bits(((1023 + rng.range(-reach..=reach)) as u64) << 52);
            (rng.unit_f64() * 4.0 - 2.0) * scale
        };
        (0..1024).fold(0, |so_far, _| {
            let (x, y) = (argument(), argument());
            hash(&(so_far, sample(x, y), sample(x as f32, y as f32)))
        })
    })
}

/// Replays store the fingerprint, so this list never changes, even for a new function.
fn sample<T: Float>(x: T, y: T) -> [T; 26] {
    let (sine, cosine) = sin_cos(x);
    let unary = [
        sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh, exp, exp2, exp_m1,
        ln, ln_1p, log2, log10, cbrt,
    ];
    let others = [sine, cosine, atan2(x, y), pow(x, y), hypot(x, y), mul_add(x, y, x)];
    std::array::from_fn(|index| match unary.get(index) {
        Some(function) => function(x),
        None => others[index - unary.len()],
    })
}
