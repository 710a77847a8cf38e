//! The host's answers to what people ask for.

use rollstep::transport::Transport;
use rollstep::{Event, Session};

use crate::Arena;

/// The longest name, in characters.
pub const MAX_NAME: usize = 16;
/// The bytes of chat that a guest may send in a second.
pub const CHAT_RATE: u32 = 2000;

/// Lets everybody have the name and the slot that they ask for.
pub fn grant_wishes(session: &mut Session<Arena, impl Transport>, events: &[Event]) {
    for event in events {
        // These fail if the asker has left already, or the slot is taken.
        match *event {
            Event::ProfileProposed { who, .. } => {
                let name = session.proposal(who).map(|name| printable(&name, MAX_NAME));
                _ = name.map(|name| session.set_profile(who, &name));
            }
            Event::SlotsRequested { peer, players, .. } if players.len() <= 1 => {
                _ = session.set_slots(peer, players);
            }
            _ => {}
        }
    }
}

/// Up to `most` characters of a text from elsewhere, which may hold a terminal's escape codes.
pub fn printable(text: &str, most: usize) -> String {
    text.trim().chars().filter(|c| !c.is_control()).take(most).collect()
}
