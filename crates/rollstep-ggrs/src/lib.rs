//! A bridge between Rollstep and [`ggrs`], in both directions.
//!
//! - [`Adapter`] makes a game that was written for ggrs a Rollstep [`Game`](rollstep::Game).
//! - [`Runner`] plays a Rollstep game on any of ggrs's three sessions.
//! - [`Socket`] lets ggrs use a Rollstep transport.
//!
//! The two engines have different protocols, so everybody in one match runs the same engine.

#![forbid(unsafe_code)]

mod adapter;
mod config;
mod effects;
mod error;
mod input;
mod runner;
mod snapshot;
mod socket;

/// The version of ggrs that this bridge is for.
pub use ggrs;

pub use self::adapter::{Adapter, Handler};
pub use self::config::RunnerConfig;
pub use self::error::Error;
pub use self::input::{Carries, Packed};
pub use self::runner::{Runner, Saved};
pub use self::snapshot::Snapshot;
pub use self::socket::Socket;
