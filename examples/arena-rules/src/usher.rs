//! What every front end does for a match: answering what people ask for, getting ready, and dropping loot.

use rollstep::determinism::Rng;
use rollstep::transport::Transport;
use rollstep::{EffectEvent, Error, Event, Session, Status};

use crate::{Arena, DropLoot, Happening};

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
            Event::SlotsRequested { peer, slots, .. } if slots.len() <= 1 => {
                _ = session.set_slots(peer, slots);
            }
            _ => {}
        }
    }
}

/// Is always ready in a lobby, on a machine that has no key for saying so.
pub fn stay_ready(session: &mut Session<Arena, impl Transport>) -> Result<(), Error> {
    let is_unready = session.participants().any(|it| it.id == session.id() && !it.is_ready);
    if is_unready && matches!(session.status(), Status::Lobby { .. }) {
        session.set_ready(true)?;
    }
    Ok(())
}

/// On the host, rolls the loot of a monster that has died. Only confirmed deaths count, or a
/// mispredicted kill would leave its loot behind.
pub fn drop_loot(
    session: &mut Session<Arena, impl Transport>,
    effect: &EffectEvent<Happening>,
    secret_dice: &mut Rng,
) -> Result<(), Error> {
    if session.is_host()
        && let EffectEvent::Confirm(effect) = effect
        && let Some(loot) = DropLoot::roll(&effect.value, secret_dice)
    {
        session.send_host_command(&loot)?;
    }
    Ok(())
}

/// Up to `most` characters of a text from elsewhere, which may hold a terminal's escape codes.
pub fn printable(text: &str, most: usize) -> String {
    text.trim().chars().filter(|c| !c.is_control()).take(most).collect()
}
