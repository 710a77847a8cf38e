//! Whether an applicant may join, and into which slots.

use crate::config::Applicant;
use crate::context::Context;
use crate::limits::{MAX_TICKET_BYTES, tidy};
use crate::link::message::{Application, PROTOCOL_VERSION};
use crate::{Players, Refusal};

fn differs(what: &str, host: impl ToString, joiner: impl ToString) -> Refusal {
    Refusal::Differs {
        what: what.to_owned(),
        host: host.to_string(),
        joiner: tidy(&joiner.to_string()),
    }
}

/// Reads an application, and holds it against this match's protocol, game and settings.
pub(super) fn read(
    cx: &Context,
    game: &str,
    version: u32,
    bytes: &[u8],
) -> Result<Application, Refusal> {
    if version != PROTOCOL_VERSION {
        return Err(differs("the protocol version", PROTOCOL_VERSION, version));
    }
    let application: Application = rollstep_determinism::decode(bytes)
        .map_err(|_| Refusal::Denied("the application is malformed".to_owned()))?;
    if application.game != game {
        return Err(differs("the game", game, &application.game));
    }
    if application.ticket.len() > MAX_TICKET_BYTES {
        return Err(Refusal::Denied(format!("the ticket is longer than {MAX_TICKET_BYTES} bytes")));
    }
    match application.settings.as_ref().and_then(|theirs| cx.settings.first_difference(theirs)) {
        Some((name, host, joiner)) => Err(differs(&format!("the setting {name}"), host, joiner)),
        None => Ok(application),
    }
}

/// The slots for an applicant: those that it `had`, if it is coming back, and otherwise or besides
/// the lowest of those that are not `taken`.
pub(super) fn choose_slots(
    cx: &Context,
    application: &Application,
    had: Players,
    taken: Players,
    is_known: bool,
) -> Result<Players, Refusal> {
    let kept = if application.players == 0 { Players::NONE } else { had };
    let lacking = application.players.saturating_sub(kept.len());
    let free = Players::first_slots(cx.settings.players) - taken - kept;
    if free.len() < lacking {
        return Err(Refusal::Full);
    }
    // A ticket may be good for one use, so somebody who was admitted is not asked again.
    let is_known = is_known || !kept.is_empty() && lacking == 0;
    if let Some(hook) = cx.config.admission.as_ref().filter(|_| !is_known) {
        let applicant = Applicant { ticket: &application.ticket, players: application.players };
        hook(&applicant).map_err(|reason| Refusal::Denied(tidy(&reason)))?;
    }
    Ok(kept | free.iter().take(lacking).collect())
}
