//! Whether an application fits this match.

use rollstep_determinism::math;

use crate::Refusal;
use crate::context::Context;
use crate::limits::{MAX_TICKET_BYTES, tidy};
use crate::link::message::{Application, PROTOCOL_VERSION};

fn differs(what: &str, host: impl ToString, joiner: impl ToString) -> Refusal {
    Refusal::Differs {
        what: what.to_owned(),
        host: host.to_string(),
        joiner: tidy(&joiner.to_string()),
    }
}

/// Reads an application, and holds it against this match's protocol, game, math and settings.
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
    // With views, no two machines need to get the same result.
    if application.math != math::fingerprint() && !cx.settings.has_views() {
        let [host, joiner] = [math::fingerprint(), application.math].map(|it| format!("{it:016x}"));
        return Err(differs("the math of the libm crate", host, joiner));
    }
    if application.ticket.len() > MAX_TICKET_BYTES {
        return Err(Refusal::Denied(format!("the ticket is longer than {MAX_TICKET_BYTES} bytes")));
    }
    let expected = application.settings.as_ref();
    expected.and_then(|it| cx.settings.first_difference(it)).map_or(Ok(application), Err)
}
