//! The bots of `arena play`. They have a thread of their own, as other machines would, so that a
//! slow frame here does not become their lag.

use std::sync::mpsc::{Sender, TryRecvError, channel};
use std::thread;

use crate::{Participant, console, headless};

/// Dropping it sends the bots home.
pub(super) struct Company {
    switches: Sender<()>,
}

impl Company {
    /// The first of `bots` is the host.
    pub(super) fn start(mut bots: Vec<Participant>) -> Self {
        let (switches, requests) = channel();
        thread::spawn(move || {
            while let Some(first) = bots.first_mut() {
                match requests.try_recv() {
                    Ok(()) => first.switch_mode().unwrap_or_else(console::note),
                    Err(TryRecvError::Empty) => headless::nap(first.session.until_next_tick()),
                    Err(TryRecvError::Disconnected) => break,
                }
                // The player's own session reports whatever ends the match.
                bots.retain_mut(|bot| bot.update(()).is_ok());
            }
        });
        Self { switches }
    }

    /// Has the host change to the other mode.
    pub(super) fn switch_mode(&self) {
        let _ = self.switches.send(());
    }
}
