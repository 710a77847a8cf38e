//! Points those who look for the host to it.

use crate::PeerId;
use crate::context::{Context, Network};
use crate::link::message::Message;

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
    if knows_host && cx.peers.iter().any(|peer| peer.seeks_host) {
        let host = cx.host_address(net);
        for peer in cx.peers.iter_mut().filter(|peer| peer.seeks_host) {
            peer.seeks_host = false;
            peer.link.send(Message::HostIs(host.clone()));
        }
    }
}
