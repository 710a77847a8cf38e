//! Rollstep for C and C++. cbindgen makes `include/rollstep.h` from this crate, comments included,
//! and the book's chapter "C and C++" teaches it. A Rust game uses `rollstep` itself.
//!
//! # Safety
//!
//! Every function is `#[unsafe(no_mangle)]`, so that C can name it. The prefix `rollstep_` keeps
//! those names from clashing.
//!
//! Every `unsafe fn` has the one contract that the header opens with: a pointer is null, or points
//! to what its type and its size say, for as long as the call lasts.

#![expect(clippy::missing_safety_doc, reason = "the contract is the same for all, and is above")]

#[cfg(panic = "abort")]
compile_error!("rollstep-c turns panics into error codes, which needs `panic = \"unwind\"`");

// The header has the functions in the order of these modules.
mod open;
mod session;
mod status;
mod step;

mod effect;
mod event;
mod replay;

mod call;
mod error;
mod game;
mod memory;
mod settings;
mod transport;

pub use self::{
    call::*, effect::*, error::*, event::*, game::*, open::*, replay::*, session::*, settings::*,
    status::*, step::*, transport::*,
};
