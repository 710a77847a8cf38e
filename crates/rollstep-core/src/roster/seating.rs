//! Keeps the peers in step with the roster.

use std::sync::Arc;

use crate::context::{Context, InputFrames, Network};
use crate::link::message::Message;
use crate::record::{Roster, Seat};

#[derive(Default)]
pub(crate) struct Seating {
    /// The roster that the peers were last matched with. Holding it makes the log copy it on a change.
    seen: Option<Arc<Roster>>,
}

impl Seating {
    pub(crate) fn is_outdated(&self, cx: &Context) -> bool {
        cx.is_in_match
            && self.seen.as_ref().is_none_or(|seen| !Arc::ptr_eq(seen, &cx.log.head().roster))
    }

    pub(crate) fn update(&mut self, cx: &mut Context, net: &dyn Network) {
        if !cx.is_in_match {
            return;
        }
        let roster = self.seen.insert(cx.log.head().roster.clone());
        let (head, is_mesh) = (cx.head(), cx.settings.is_mesh());
        let takes_input = cx.is_host() || is_mesh && cx.seat().is_some();
        for index in 0..cx.peers.len() {
            let peer = &cx.peers[index];
            let seat = roster.active_seat(peer.id).filter(|_| takes_input);
            let tenure = peer.input_frames.as_ref().map(|input_frames| input_frames.tenure);
            let has_left = tenure.is_some() && tenure != seat.map(Seat::tenure);
            let vacated =
                roster.seats.iter().find(|seat| seat.peer == peer.id).and_then(|seat| seat.vacated);
            let notice = vacated
                .filter(|_| has_left)
                .map(|tick| Message::Dropped { tick, host: cx.host_address(net) });
            let is_host = cx.is_host();
            let peer = &mut cx.peers[index];
            if has_left {
                (peer.input_frames, peer.follower, peer.denounced) = (None, None, None);
                peer.link.uploads.cancel();
                // It may come back over this connection, unless it has gone for good.
                let may_return = seat.is_some() || vacated.is_some();
                peer.expelled = peer.expelled.filter(|_| !may_return);
                let stay = if may_return {
                    cx.settings.grace.max(cx.settings.timeout)
                } else {
                    cx.settings.timeout
                };
                peer.forget_at = (is_host || !may_return).then_some(cx.now + stay);
                notice.into_iter().for_each(|notice| peer.link.send(notice));
            }
            let Some(seat) = seat else { continue };
            let first = if is_mesh { seat.first_input.max(head + 1) } else { seat.first_input };
            // A new state or a repair can take the log back behind the input frames that are kept.
            if peer
                .input_frames
                .as_ref()
                .is_none_or(|input_frames| is_mesh && input_frames.feed.first() > first)
            {
                let input_frames = peer
                    .input_frames
                    .insert(InputFrames { tenure: seat.tenure(), ..InputFrames::default() });
                input_frames.feed.restart(first);
                input_frames.feed.reserve(64, 4 * seat.players.len());
                peer.forget_at = None;
            }
        }
    }
}
