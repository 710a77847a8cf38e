//! What the game is shown of the engine: its status, and its links.

use std::time::Duration;

use crate::attendance::Attendance;
use crate::context::Context;
use crate::ending::Ending;
use crate::guest::Membership;
use crate::host::Host;
use crate::pacing::Pacer;
use crate::timeline::Timeline;
use crate::{Mode, PeerId, PeerStats, Status, Tick};

pub(crate) fn status(
    cx: &Context,
    attendance: &Attendance,
    membership: &Membership,
    ending: &Ending,
    timeline: &Timeline,
    pacer: &Pacer,
) -> Status {
    let lobby = || Status::Lobby { present: attendance.present(), needed: cx.settings.start_with };
    if cx.life.is_closed() {
        Status::Closed
    } else if ending.is_done(cx) {
        Status::Ended
    } else if cx.is_host() && !cx.life.is_in_match() {
        lobby()
    } else if let Some(status) = membership.status(cx, timeline, lobby) {
        status
    } else if cx.roster().paused {
        Status::Paused
    } else if pacer.clock().is_none() && cx.head() == cx.settings.first_tick {
        Status::CatchingUp { behind: 0 }
    } else {
        Status::Playing
    }
}

/// The mode that a match would start in.
pub(crate) fn planned_mode(cx: &Context) -> Mode {
    let own = cx.config.mode.filter(|_| cx.is_host() || !cx.settings.is_mesh());
    if own.unwrap_or(cx.settings.mode) == Mode::Predict { Mode::Predict } else { Mode::Lockstep }
}

/// The links to the other participants. `present` is the tick that the world is at.
pub(crate) fn peer_stats<'a>(
    cx: &'a Context,
    host: Option<&'a Host>,
    present: Tick,
) -> impl Iterator<Item = (PeerId, PeerStats)> + 'a {
    let promised = move |id| host?.promised_to(cx, id);
    let participants = cx.peers.iter().filter(move |peer| {
        let is_in_match =
            peer.input_frames.is_some() || host.is_some_and(|host| host.is_followed_by(peer.id));
        is_in_match || cx.host() == Some(peer.id) || promised(peer.id).is_some()
    });
    participants.map(move |peer| {
        let meter = &peer.link.meter;
        let known = peer
            .input_frames
            .as_ref()
            .map_or(cx.head(), |input_frames| input_frames.feed.end() - 1);
        let stats = PeerStats {
            id: peer.id,
            players: promised(peer.id).unwrap_or_else(|| cx.roster().players_of(peer.id)),
            is_host: cx.host() == Some(peer.id),
            is_relayed: false,
            round_trip: Duration::from_secs_f64(meter.net_round_trip()),
            jitter: Duration::from_secs_f64(meter.round_trip.deviation),
            loss: meter.loss.share() as f32,
            queue_delay: Duration::from_secs_f64(meter.queue.reading.delay),
            is_congested: peer.link.congestion.is_congested(cx.now),
            send_rate: meter.sent.last_second,
            receive_rate: meter.received.last_second,
            bytes_sent: meter.sent.total,
            bytes_received: meter.received.total,
            rollback_depth: present.since(known.max(cx.head())),
        };
        (peer.id, stats)
    })
}
