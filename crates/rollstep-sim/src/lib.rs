//! Tests Rollstep games in virtual time. Every run repeats from its seed.
//!
//! - [`Simulation`] plays whole matches on a network that the test controls.
//! - [`run_faults`] lets the seed pick a match and what goes wrong in it, and checks the outcome.
//! - [`Checker`] finds non-determinism without any network.

mod checker;
mod faults;
mod history;
mod machine;
mod network;
mod simulation;

pub use self::checker::*;
pub use self::faults::{FaultFailure, FaultSummary, Subject, Turn, run_faults};
pub use self::history::{Divergence, Stay};
pub use self::machine::{Machine, MachineId};
pub use self::network::{Address, Socket, Traffic};
pub use self::simulation::Simulation;
