//! The bridge in both directions, and the counts that the benchmark reports.

mod adapter;
mod counts;
mod differential;
mod limits;
mod runner;
mod sockets;
mod support;

#[allow(dead_code, reason = "the benchmark uses the rest")]
#[path = "../../benches/versus/rig/mod.rs"]
mod rig;

#[allow(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/cross-play.rs"]
mod cross_play;

#[allow(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/plain-ggrs.rs"]
mod plain_ggrs;
