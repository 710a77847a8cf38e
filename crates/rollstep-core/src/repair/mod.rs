//! Comparing hashes with the host, and repairing a state that differs from its.
//!
//! A guest asks; the host offers its state of some tick; the guest answers with a signature of its
//! own state of that tick; and the host sends what differs.

mod captures;
mod client;
mod delta;
mod server;

pub(crate) use self::captures::Captures;
pub(crate) use self::client::{RepairClient, Repaired};
pub(crate) use self::server::RepairServer;
