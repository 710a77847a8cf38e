//! Connections coming and going, and warnings about quiet ones.

use std::time::Duration;

use crate::context::{Context, Network, Peer};
use crate::{Error, Event, LeaveReason, PeerId};

/// How long a connection may last without becoming part of the match.
pub(crate) const STRANGERS_STAY: Duration = Duration::from_secs(10);

pub(crate) fn on_connected(cx: &mut Context, now: Duration, id: PeerId) {
    let (mut peer, is_seated) = (Peer::new(id, cx.head()), cx.is_seated(id));
    if !is_seated {
        peer.keep_until(now + STRANGERS_STAY);
    }
    if let Some(old) = cx.peers.get(id).filter(|_| is_seated) {
        peer.suspect_restart(old);
    }
    cx.peers.insert(peer);
}

pub(crate) fn on_disconnected(cx: &mut Context, id: PeerId) {
    if let Some(peer) = cx.peers.get_mut(id) {
        // A goodbye that came just before says more.
        let is_polite = peer.link.has_farewell();
        peer.expel(if is_polite { LeaveReason::Goodbye } else { LeaveReason::TimedOut });
        peer.link.close();
        peer.keep_until(cx.now);
    }
}

/// Only the host's word ends a session. The other copy is on its way there.
pub(crate) fn on_replaced(cx: &mut Context, by: PeerId) {
    on_disconnected(cx, by);
    if cx.host() == Some(by) && !cx.life.has_left() {
        cx.fail(Error::Replaced);
    }
}

/// Warns of quiet peers and congested paths, and closes the connections that are no longer needed.
pub(crate) fn watch_peers(
    cx: &mut Context,
    net: &mut dyn Network,
    mut on_closed: impl FnMut(PeerId),
) {
    let (host, doubt) = (cx.host(), cx.doubt());
    let longest_silence = cx.settings.timeout + cx.settings.grace.max(cx.settings.timeout);
    let (roster, is_in_match, now) = (&cx.log.head().roster, cx.life.is_in_match(), cx.now);
    for peer in cx.peers.iter_mut() {
        let matters = is_in_match && (Some(peer.id) == host || peer.input_frames.is_some());
        let is_quiet = peer.silence() >= doubt && !peer.is_expelled() && !cx.life.is_decided();
        if matters && is_quiet != peer.is_interrupted && !peer.is_expelled() {
            let players = roster.players_of(peer.id);
            cx.events.push(if is_quiet {
                Event::Interrupted { players }
            } else {
                Event::Recovered { players }
            });
        }
        peer.is_interrupted = matters && is_quiet;
        let is_congested = matters && peer.link.congestion.is_congested(now);
        if std::mem::replace(&mut peer.is_congested, is_congested) != is_congested {
            cx.events.push(Event::Congestion { players: roster.players_of(peer.id), is_congested });
        }
    }
    cx.peers.retain(|peer| {
        // What a member said last still counts in the election that removes it.
        let is_needed = Some(peer.id) == host
            || is_in_match && peer.input_frames.is_some() && !cx.life.is_decided();
        let is_over = peer.silence() > longest_silence || peer.has_overstayed(now);
        if is_over && !is_needed {
            net.close(peer.id);
            on_closed(peer.id);
        }
        is_needed || !is_over
    });
}
