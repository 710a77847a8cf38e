//! A hash of the results of each portable function.

use std::collections::{HashMap, HashSet};
use std::hint::black_box;

use rollstep::determinism::{Rng, encode, field, hash, hash_bytes, math};
use serde::Serialize;

const SAMPLES: usize = 100_000;

/// A line for a function, over all pairs of arguments.
macro_rules! function {
    ($pairs:ident, $float:ident, $name:ident($x:ident $(, $y:ident $(, $z:ident)?)?), $method:ident) => {{
        let results = $pairs.iter().map(|&($x, $($y,)? ..)| {
            #[cfg(not(feature = "std-trig"))]
            let result = math::$name($x $(, $y $(, $z)?)?);
            #[cfg(feature = "std-trig")]
            #[allow(clippy::disallowed_methods, reason = "this feature exists to be unportable")]
            let result = $x.$method($($y $(, $z)?)?);
            result
        });
        describe(concat!(stringify!($float), " ", stringify!($name)), hash(&Vec::from_iter(results)))
    }};
}

/// The lines of one float type. Its arguments are edge cases, numbers of a game's size and any bits.
macro_rules! lines {
    ($float:ident, $unit:ident, $bits:ident) => {
        lines!($float, $unit, $bits; sin cos sin_cos tan asin acos atan sinh cosh tanh asinh acosh
            atanh exp exp2 exp_m1 ln ln_1p log2 log10 cbrt)
    };
    ($float:ident, $unit:ident, $bits:ident; $($name:ident)*) => {{
        let (tiny, pi) = ($float::from_bits(1), std::$float::consts::PI);
        let edges = [0.0, tiny, 0.5, 1.0, pi, $float::MAX, $float::INFINITY, $float::NAN];
        let edges = edges.map(|edge| [edge, -edge]).concat();
        let mut pairs: Vec<_> = edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y))).collect();
        let mut rng = Rng::new(1);
        let mut argument = || match rng.range(0..3) {
            0 => rng.$unit() * 2.0 - 1.0,
            1 => rng.$unit() * 200.0 - 100.0,
            _ => $float::from_bits(rng.$bits()),
        };
        pairs.resize_with(SAMPLES, || (argument(), argument()));
        let exact = pairs.iter().map(|&(x, y)| {
            [x + y, x - y, x * y, x / y, x % y, x.sqrt(), x * y + x, x.round(), x.floor()]
        });
        [
            $(function!(pairs, $float, $name(x), $name),)*
            function!(pairs, $float, atan2(x, y), atan2),
            function!(pairs, $float, pow(x, y), powf),
            function!(pairs, $float, hypot(x, y), hypot),
            function!(pairs, $float, mul_add(x, y, x), mul_add),
            describe(concat!(stringify!($float), " arithmetic"), hash(&Vec::from_iter(exact))),
        ]
        .concat()
    }};
}

/// What platforms hold differently in memory, and must still hash and encode alike.
#[derive(Serialize)]
struct Awkward {
    length: usize,
    offset: isize,
    nans: (f32, f64),
    map: HashMap<usize, String>,
    set: HashSet<usize>,
    #[serde(with = "field::unordered")]
    marked_set: HashSet<usize>,
}

pub(crate) fn sweep() -> String {
    let mut rng = Rng::new(2).stream(3);
    let mut deck: Vec<usize> = (0..1000).collect();
    rng.shuffle(&mut deck);
    let rolls: Vec<_> = deck.iter().map(|&card| (rng.range(0..=card), rng.chance(0.3))).collect();
    let awkward = Awkward {
        length: 4_000_000_000,
        offset: -7,
        nans: (black_box(-1.0_f32).sqrt(), black_box(0.0) * f64::INFINITY),
        map: deck.iter().map(|&card| (card, card.to_string())).collect(),
        set: deck.iter().copied().collect(),
        marked_set: deck.iter().copied().collect(),
    };
    [
        lines!(f32, unit_f32, next_u32),
        lines!(f64, unit_f64, next_u64),
        describe("math fingerprint", math::fingerprint()),
        describe("random numbers", hash(&(deck, rolls))),
        describe("state hash", hash(&awkward)),
        describe("state encoding", hash_bytes(&encode(&awkward).expect("it is plain data"))),
    ]
    .concat()
}

fn describe(what: &str, hash: u64) -> String {
    format!("{what}: {hash:016x}\n")
}
