//! Keeps the peers in step with the roster.

use std::sync::Arc;

use crate::context::{Context, Network};
use crate::link::message::Message;
use crate::record::{Roster, Seat};
use crate::{PeerId, Settings};

#[derive(Default)]
pub(crate) struct Seating {
    /// The roster that the peers were last matched with. Holding it makes the log copy it on a change.
    seen: Option<Arc<Roster>>,
}

impl Seating {
    pub(crate) fn is_outdated(&self, cx: &Context) -> bool {
        cx.life.is_in_match()
            && self.seen.as_ref().is_none_or(|seen| !Arc::ptr_eq(seen, &cx.log.head().roster))
    }

    /// `on_left` hears of each peer whose seat is gone.
    pub(crate) fn update(
        &mut self,
        cx: &mut Context,
        net: &dyn Network,
        mut on_left: impl FnMut(PeerId),
    ) {
        if !cx.life.is_in_match() {
            return;
        }
        let before = self.seen.take();
        let roster = self.seen.insert(cx.log.head().roster.clone());
        let (head, is_mesh) = (cx.head(), cx.settings.is_mesh());
        let takes_input = cx.is_host() || is_mesh && cx.seat().is_some();
        for index in 0..cx.peers.len() {
            let peer = &cx.peers[index];
            let (id, seat) = (peer.id, roster.active_seat(peer.id).filter(|_| takes_input));
            let tenure = peer.input_frames.as_ref().map(|frames| frames.tenure);
            if tenure.is_some() && tenure != seat.map(Seat::tenure) {
                release(cx, net, index, seat.is_some());
                on_left(id);
            } else if is_mesh
                && tenure.is_none()
                && before.as_ref().is_some_and(|before| may_return(id, before, roster))
            {
                // A joiner takes no input frames yet, but may have heard that this tenure was over.
                cx.peers[index].pardon();
            }
            let Some(seat) = seat else { continue };
            let first = if is_mesh { seat.first_input.max(head + 1) } else { seat.first_input };
            // A new state or a repair can take the log back behind the input frames that are kept.
            let peer = &mut cx.peers[index];
            if peer.input_frames.as_ref().is_none_or(|it| is_mesh && it.feed.first() > first) {
                peer.seat(seat.tenure(), first, seat.players.len());
            }
        }
    }
}

/// Whether a tenure that `peer` had `before` is over, though not for good.
fn may_return(peer: PeerId, before: &Roster, now: &Roster) -> bool {
    let seat = now.seats.iter().find(|seat| seat.peer == peer);
    (before.active_seat(peer).zip(seat))
        .is_some_and(|(old, new)| new.vacated.is_some() || new.tenure() != old.tenure())
}

/// The peer at `index` may come back over its connection, unless it has gone for good.
fn release(cx: &mut Context, net: &dyn Network, index: usize, has_new_seat: bool) {
    let seat = cx.roster().seats.iter().find(|seat| seat.peer == cx.peers[index].id);
    let vacated = seat.and_then(|seat| seat.vacated);
    let notice = vacated.map(|tick| Message::Dropped { tick, host: cx.host_address(net) });
    let (is_host, Settings { timeout, grace, .. }) = (cx.is_host(), &cx.settings);
    let peer = &mut cx.peers[index];
    peer.unseat();
    peer.link.uploads.cancel();
    if has_new_seat || vacated.is_some() {
        peer.pardon();
        if is_host { peer.keep_until(cx.now + *grace.max(timeout)) } else { peer.keep() }
    } else {
        peer.keep_until(cx.now + *timeout);
    }
    notice.into_iter().for_each(|notice| peer.link.send(notice));
}
