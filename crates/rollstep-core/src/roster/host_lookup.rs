//! Points those who look for the host to it.

use crate::context::{Context, Network};
use crate::link::message::{Application, Message, PROTOCOL_VERSION};
use crate::record::Tenure;
use crate::wire::Ballot;
use crate::{LeaveReason, PeerId, Refusal};

/// Somebody has applied to a guest. That names no tenure and may be stale, so only a restart is noted.
pub(crate) fn on_stray_hello(cx: &mut Context, from: PeerId, version: u32, application: &[u8]) {
    if version == PROTOCOL_VERSION
        && let Ok(application @ Application { followed: None, .. }) =
            rollstep_determinism::decode(application)
    {
        note_application(cx, from, &application, None);
    }
    on_asked(cx, from);
}

/// Somebody who applies has given up the seat that it had. One that names no election was restarted,
/// unless there is `only` one that it can have followed.
pub(crate) fn note_application(
    cx: &mut Context,
    from: PeerId,
    application: &Application,
    only: Option<Ballot>,
) {
    let seat = cx.roster().seats.iter().find(|seat| seat.peer == from && cx.life.is_in_match());
    if let Some((tenure, peer)) = seat.map(|seat| seat.tenure()).zip(cx.peers.get_mut(from)) {
        peer.withdraw(tenure, application.followed.or(only));
    }
}

/// Those who are left may need the asker's resignation before they can elect anybody.
pub(crate) fn on_lookup(cx: &mut Context, from: PeerId, left: Option<(Tenure, Ballot)>) {
    let seated = cx.roster().active_seat(from).map(|seat| seat.tenure());
    if let Some(((tenure, followed), peer)) = left.zip(cx.peers.get_mut(from)) {
        peer.withdraw(tenure, Some(followed));
        if seated == Some(tenure) && cx.life.is_in_match() {
            peer.expel(LeaveReason::TimedOut);
        }
    }
    on_asked(cx, from);
}

/// The answer may have to wait for an election.
pub(crate) fn on_asked(cx: &mut Context, from: PeerId) {
    let stay = cx.now + cx.settings.timeout + cx.settings.grace;
    if let Some(peer) = cx.peers.get_mut(from).filter(|peer| !peer.seeks_host) {
        peer.seeks_host = true;
        peer.keep_at_least_until(stay);
    }
}

/// A guest that `is_admitted` knows the host even outside a match, as in a lobby.
pub(crate) fn answer_seekers(cx: &mut Context, net: &dyn Network, is_admitted: bool) {
    let has_host = (cx.life.is_in_match() || is_admitted) && !cx.has_lost_host();
    let knows_host = cx.is_host() || has_host;
    // After the end, nobody is elected in a lost host's place.
    if !(knows_host || cx.life.is_decided()) || !cx.peers.iter().any(|peer| peer.seeks_host) {
        return;
    }
    let host = knows_host.then(|| cx.host_address(net));
    for peer in cx.peers.iter_mut().filter(|peer| peer.seeks_host) {
        peer.seeks_host = false;
        peer.link.send(host.clone().map_or(Message::Refused(Refusal::Over), Message::HostIs));
    }
}
