//! Commands, from the sender's queue to their outcome.
//!
//! A small command rides in its sender's input frame. A large one goes to the host, which passes it on
//! and then names it in its own input frame. Either way the roster counts each seat's commands and a
//! record accepts only the next, so that sending one again is always safe.

mod bodies;
mod outbox;

pub(crate) use self::bodies::{LargeCommand, announce_body, expect_body, store_body, upload_body};
pub(crate) use self::outbox::Outbox;
