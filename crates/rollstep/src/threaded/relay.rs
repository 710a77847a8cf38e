//! Carries what a session tells over to the drawing thread.

use std::collections::VecDeque;

use crossbeam_channel::{Receiver, bounded};
use rollstep_core::Game;
use rollstep_core::limits::MAX_QUEUED_EVENTS;

use crate::Session;
use crate::transport::Transport;

pub(super) type Relay<G, T> = Box<dyn FnMut(&mut Session<G, T>) + Send>;

/// While the channel is full, nothing more is taken from the session. Its own queue then fills up,
/// and it is the session that says what was dropped.
pub(super) fn relay<G: Game, T: Transport, Items: Iterator<Item: Send + 'static>>(
    take: impl Fn(&mut Session<G, T>) -> Items + Send + 'static,
) -> (Relay<G, T>, Receiver<Items::Item>) {
    let (sender, receiver) = bounded(MAX_QUEUED_EVENTS);
    let mut taken = VecDeque::new();
    let relay = move |session: &mut Session<G, T>| {
        while !sender.is_full() {
            if taken.is_empty() {
                taken.extend(take(session));
            }
            let Some(item) = taken.pop_front() else { break };
            // There is no other sender, so this fails only when nobody listens.
            let _ = sender.try_send(item);
        }
    };
    (Box::new(relay), receiver)
}
