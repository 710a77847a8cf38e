//! Comparing hashes with the host, and mending a state that differs from its.
//!
//! A guest asks; the host offers its state of some tick; the guest answers with a signature of its
//! own state of that tick; and the host sends what differs.

mod captures;
mod delta;
mod mender;
mod surgery;

pub(crate) use self::captures::Captures;
pub(crate) use self::mender::{Mended, Mender};
pub(crate) use self::surgery::Surgery;
