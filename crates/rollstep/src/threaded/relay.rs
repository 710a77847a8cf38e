//! Carries what a session tells over to the drawing thread.

use std::collections::VecDeque;

use crossbeam_channel::{Receiver, bounded};
use rollstep_core::Game;
use rollstep_core::limits::MAX_QUEUED_EVENTS;

use crate::Session;
use crate::transport::Transport;

/// Returns how many items it has sent in all.
pub(super) type Relay<G, T> = Box<dyn FnMut(&mut Session<G, T>) -> u64 + Send>;

/// How many items had been sent when a view was published.
#[derive(Clone, Copy, Default)]
pub(super) struct Sent {
    pub(super) events: u64,
    pub(super) effects: u64,
    pub(super) messages: u64,
    pub(super) entity_events: u64,
}

pub(super) struct Inbox<Item> {
    receiver: Receiver<Item>,
    taken: u64,
}

impl<Item> Inbox<Item> {
    /// Leaves the items after the first `sent`, which the game's view does not show yet.
    pub(super) fn take(&mut self, sent: u64) -> Vec<Item> {
        let due = sent - std::mem::replace(&mut self.taken, sent);
        self.receiver.try_iter().take(due as usize).collect()
    }
}

/// While the channel is full, nothing more is taken from the session. Its own queue then fills up,
/// and it is the session that says what was dropped.
pub(super) fn relay<G: Game, T: Transport, Items: Iterator<Item: Send + 'static>>(
    take: impl Fn(&mut Session<G, T>) -> Items + Send + 'static,
) -> (Relay<G, T>, Inbox<Items::Item>) {
    let (sender, receiver) = bounded(MAX_QUEUED_EVENTS);
    let (mut taken, mut sent) = (VecDeque::new(), 0);
    let relay = move |session: &mut Session<G, T>| {
        while !sender.is_full() {
            if taken.is_empty() {
                taken.extend(take(session));
            }
            let Some(item) = taken.pop_front() else { break };
            // There is no other sender, so this fails only when nobody listens.
            sent += u64::from(sender.try_send(item).is_ok());
        }
        sent
    };
    (Box::new(relay), Inbox { receiver, taken: 0 })
}
