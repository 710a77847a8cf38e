//! Takes in what a datagram carries.

use std::time::Duration;

use super::Follower;
use crate::authority::accept_input_frames;
use crate::context::{Context, Report};
use crate::view::ViewReceiver;
use crate::wire::Run;
use crate::wire::datagram::{Datagram, Progress};
use crate::{PeerId, Tick};

/// Returns the tick and the hash chain that the host claims, if the datagram is its and has them.
/// `views` is for the host's datagrams alone.
pub(crate) fn receive(
    cx: &mut Context,
    now: Duration,
    from: PeerId,
    (follower, views): (Option<&mut Follower>, Option<&mut ViewReceiver>),
    mut bytes: &[u8],
) -> Option<(Tick, u32)> {
    cx.peers.get_mut(from)?.link.meter.received.total += bytes.len() as u64;
    cx.stats.bytes_received += bytes.len() as u64;
    if let Some((header, fragment, rest)) = Datagram::split_view(bytes) {
        // It may have overtaken its state.
        match views.map_or(Ok(cx.is_viewer()), |views| views.on_fragment(header, fragment)) {
            Ok(is_accepted) => cx.stats.refused += u64::from(!is_accepted),
            Err(error) => cx.fail(error),
        }
        bytes = Some(rest).filter(|rest| !rest.is_empty())?;
    }
    let (link, now) = (&mut cx.peers.get_mut(from)?.link, now.max(cx.now));
    let mut is_newest = false;
    let (is_accepted, progress) = match Datagram::read(bytes) {
        Some(Datagram::Status { timing, progress, segment }) => {
            let is_in_play = progress.as_ref().is_some_and(Progress::is_in_play);
            is_newest = link.receive_timing(now, timing, is_in_play);
            (link.receive_segment(now, segment), progress)
        }
        Some(Datagram::Segment(segment)) => (link.receive_segment(now, segment), None),
        Some(Datagram::Farewell(bytes)) => (link.receive_farewell(bytes), None),
        Some(Datagram::Messages { messages, segment }) => {
            (link.post.receive(messages) & link.receive_segment(now, segment), None)
        }
        None => (false, None),
    };
    cx.stats.refused += u64::from(!is_accepted);
    take_progress(cx, from, follower, &progress?, is_newest)
}

fn take_progress(
    cx: &mut Context,
    from: PeerId,
    follower: Option<&mut Follower>,
    progress: &Progress<'_>,
    is_newest: bool,
) -> Option<(Tick, u32)> {
    let is_current = cx.life.is_in_match() && progress.odd_round == (cx.life.round() % 2 == 1);
    // Until a peer has the state that it was sent, it speaks of an earlier one.
    let is_stale = cx.is_host() && follower.as_ref().is_none_or(|it| progress.head < it.floor);
    let is_from_host = cx.host() == Some(from);
    let peer = cx.peers.get_mut(from).filter(|_| is_current && !is_stale)?;
    if is_newest {
        peer.report = Report::of(progress);
    }
    // A restarted host may be back as somebody else's guest, and only a host sends hashes.
    if !is_from_host || progress.hash.is_some() || cx.settings.has_views() {
        peer.end_suspicion();
    }
    if let Some(clock) = progress.clock {
        peer.clock.observe(clock, progress.head);
    }
    if let Some((ack, viewer)) = progress.view_ack.zip(follower.and_then(|it| it.viewer.as_mut())) {
        viewer.on_ack(&ack);
    }
    if let Some(run) = progress.input_frames {
        accept_input_frames(cx, from, run);
    }
    if let Some(run) = progress.records {
        accept_records(cx, from, run);
    }
    progress.hash.filter(|_| is_from_host)
}

pub(crate) fn accept_records(cx: &mut Context, from: PeerId, run: Run<'_>) {
    // Once the host has named the final state, no election can change the records.
    if cx.host() == Some(from) && (!cx.life.is_frozen() || cx.life.is_decided()) {
        cx.log.accept(run);
    }
}
