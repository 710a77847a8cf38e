//! Commands, from the sender's queue to their outcome.
//!
//! A small command rides in its sender's frame. A large one goes to the host, which passes it on
//! and then names it in its own frame. Either way the roster counts each seat's commands and a
//! record accepts only the next, so that sending one again is always safe.

mod depot;
mod outbox;

pub(crate) use self::depot::{Depot, announce_body};
pub(crate) use self::outbox::Outbox;
