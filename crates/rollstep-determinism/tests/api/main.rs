//! The crate through its public API.

mod checked;
mod codec;
mod diff;
mod hash;
mod math;
mod paged;
mod rng;
mod shared;
mod types;
mod world;
