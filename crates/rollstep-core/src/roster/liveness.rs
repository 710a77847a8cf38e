//! Connections coming and going, and warnings about quiet ones.

use std::time::Duration;

use crate::context::{Context, Network, Peer};
use crate::{Event, LeaveReason, PeerId};

/// How long a connection may last without becoming part of the match.
pub(super) const STRANGERS_STAY: Duration = Duration::from_secs(10);

pub(crate) fn on_connected(cx: &mut Context, now: Duration, id: PeerId) {
    let is_seated = cx.is_in_match && cx.roster().active_seat(id).is_some();
    let mut peer =
        Peer { id, forget_at: (!is_seated).then_some(now + STRANGERS_STAY), ..Peer::default() };
    peer.restart(cx.head());
    // A second connection means that it has lost all that it knew of the first.
    if is_seated && cx.peers.get(id).is_some() {
        peer.expel(LeaveReason::TimedOut);
    }
    cx.peers.insert(peer);
}

pub(crate) fn watch_peers(cx: &mut Context, net: &mut dyn Network) {
    let (host, doubt) = (cx.host(), cx.doubt());
    let longest_silence = cx.settings.timeout + cx.settings.grace.max(cx.settings.timeout);
    let (roster, is_in_match, now) = (&cx.log.head().roster, cx.is_in_match, cx.now);
    for peer in cx.peers.iter_mut() {
        let matters = is_in_match && (Some(peer.id) == host || peer.input_frames.is_some());
        let is_quiet = peer.silence() >= doubt && peer.expelled.is_none() && !cx.is_decided;
        if matters && is_quiet != peer.is_interrupted && peer.expelled.is_none() {
            let players = roster.players_of(peer.id);
            cx.events.push(if is_quiet {
                Event::Interrupted { players }
            } else {
                Event::Recovered { players }
            });
        }
        peer.is_interrupted = matters && is_quiet;
    }
    cx.peers.retain(|peer| {
        // What a member said last still counts in the election that removes it.
        let is_needed =
            Some(peer.id) == host || is_in_match && peer.input_frames.is_some() && !cx.is_decided;
        let is_over =
            peer.silence() > longest_silence || peer.forget_at.is_some_and(|time| now >= time);
        if is_over && !is_needed {
            net.close(peer.id);
        }
        is_needed || !is_over
    });
}
