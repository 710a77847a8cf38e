//! The crate through its public API.

mod codec;
mod diff;
mod hash;
mod math;
mod rng;
mod shared;
mod world;
