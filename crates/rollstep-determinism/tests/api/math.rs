use std::fs;
use std::process::Command;

use rollstep_determinism::{Rng, hash, math};

/// Every function's result as (name, ours, std's).
macro_rules! results {
    ($x:expr, $y:expr) => {
        results!($x, $y; sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp_m1 ln ln_1p log2 log10 cbrt)
    };
    ($x:expr, $y:expr; $($name:ident)*) => {[
        $((stringify!($name), math::$name($x), $x.$name()),)*
        ("sin_cos", math::sin_cos($x).0, $x.sin()),
        ("sin_cos", math::sin_cos($x).1, $x.cos()),
        ("atan2", math::atan2($x, $y), $x.atan2($y)),
        ("powf", math::pow($x, $y), $x.powf($y)),
        ("hypot", math::hypot($x, $y), $x.hypot($y)),
    ]};
}

#[test]
fn a_sweep_is_close_to_std_and_its_bits_are_pinned() {
    let mut rng = Rng::new(1);
    let mut ours = Vec::new();
    for _ in 0..5000 {
        let (x, y) = (rng.unit_f64() * 16.0 - 8.0, rng.unit_f64() * 16.0 - 8.0);
        let singles =
            results!(x as f32, y as f32).map(|(name, a, b)| (name, f64::from(a), f64::from(b)));
        for (name, result, reference) in results!(x, y).into_iter().chain(singles) {
            let close = (result - reference).abs() <= 1e-4 * reference.abs();
            assert!(
                close || result.is_nan() && reference.is_nan(),
                "{name}({x}, {y}): {result}, not {reference}"
            );
            ours.push(result);
        }
    }
    assert_eq!(hash(&ours), 5_962_968_133_615_425_726);
}

/// If this fails after an update of libm, every stored replay of format 2 is refused.
#[test]
fn the_fingerprint_is_pinned() {
    assert_eq!(math::fingerprint(), 4_050_823_492_231_256_254);
}

#[test]
fn mul_add_rounds_once() {
    let mut rng = Rng::new(2);
    for _ in 0..1000 {
        // With the rounded product taken off, what is left is exactly the rounding error.
        let [x, y] = [(); 2].map(|()| rng.range(1..1_i64 << 24));
        let product = x as f32 * y as f32;
        assert_eq!(math::mul_add(x as f32, y as f32, -product) as i64, x * y - product as i64);
        let [x, y] = [(); 2].map(|()| i128::from(rng.range(1..1_i64 << 53)));
        let product = x as f64 * y as f64;
        assert_eq!(math::mul_add(x as f64, y as f64, -product) as i128, x * y - product as i128);
    }
}

#[test]
fn the_clippy_list_fires_on_every_method_that_math_replaces() {
    let names: Vec<_> = results!(1_f32, 1_f32)
        .iter()
        .map(|result| result.0)
        .chain(["powi", "log", "mul_add"])
        .collect();
    let paths =
        ["f32", "f64"].map(|float| names.iter().map(move |name| format!("{float}::{name}")));
    let paths: Vec<_> = paths.into_iter().flatten().collect();
    let directory = tempfile::tempdir().unwrap();
    let source = format!("fn main() {{\nlet _ = {};\n}}", paths.join(";\nlet _ = "));
    fs::write(directory.path().join("game.rs"), source).unwrap();

    let output = Command::new("clippy-driver")
        .args(["--emit=metadata", "game.rs"])
        .env("CLIPPY_CONF_DIR", concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples"))
        .current_dir(&directory)
        .output()
        .expect("clippy is installed");
    let warnings = String::from_utf8_lossy(&output.stderr);
    for path in paths {
        assert!(
            warnings.contains(&format!("disallowed method `{path}`")),
            "{path} passed:\n{warnings}"
        );
    }
}
