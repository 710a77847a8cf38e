//! Points those who look for the host to it.

use super::note_restart;
use crate::context::{Context, Network};
use crate::link::message::{Message, PROTOCOL_VERSION};
use crate::{PeerId, Refusal};

/// Somebody has applied to a guest.
pub(crate) fn on_stray_hello(cx: &mut Context, from: PeerId, version: u32, application: &[u8]) {
    if version == PROTOCOL_VERSION
        && let Ok(application) = rollstep_determinism::decode(application)
    {
        note_restart(cx, from, &application);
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

pub(crate) fn answer_seekers(cx: &mut Context, net: &dyn Network) {
    let knows_host = cx.is_host() || cx.life.is_in_match() && !cx.has_lost_host();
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
