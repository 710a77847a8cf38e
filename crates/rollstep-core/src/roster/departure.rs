//! Saying goodbye, and hearing it.

use std::time::Duration;

use crate::context::{Context, Network};
use crate::limits::tidy;
use crate::link::message::{Goodbye, Message};
use crate::wire::datagram::FAREWELL;
use crate::{Error, LeaveReason, PeerId};

/// The longest that a leaver waits for its goodbye to be heard and a successor to take over.
const LINGER: Duration = Duration::from_secs(2);
/// How often a goodbye is repeated when nobody waits for its acknowledgement.
const FAREWELL_COPIES: usize = 3;

/// This participant's way out.
pub(crate) struct Departure {
    goodbye: Goodbye,
    deadline: Duration,
    awaits_successor: bool,
}

impl Departure {
    pub(crate) fn begin(cx: &mut Context, goodbye: Goodbye) -> Self {
        for peer in cx.peers.iter_mut() {
            peer.link.uploads.cancel();
            peer.link.send(Message::Goodbye(goodbye.clone()));
        }
        let has_heirs = cx.is_in_match
            && !cx.is_decided
            && cx.roster().active().any(|seat| seat.peer != cx.me && !cx.is_gone(seat.peer));
        let awaits_successor = cx.is_host() && !goodbye.closes_match && has_heirs;
        Self { goodbye, deadline: cx.now + LINGER, awaits_successor }
    }

    pub(crate) fn on_successor(&mut self) {
        self.awaits_successor = false;
    }

    pub(crate) fn is_complete(&self, cx: &Context) -> bool {
        let has_heard =
            |peer: &crate::context::Peer| peer.link.stream.unacked() == 0 || cx.is_gone(peer.id);
        cx.now >= self.deadline || !self.awaits_successor && cx.peers.iter().all(has_heard)
    }

    /// Says goodbye once more without waiting, and closes every connection.
    pub(crate) fn hang_up(&self, cx: &mut Context, net: &mut dyn Network) {
        let mut datagram = vec![FAREWELL];
        crate::wire::append(&self.goodbye, &mut datagram);
        cx.peers.retain(|peer| {
            (0..FAREWELL_COPIES).for_each(|_| net.send(peer.id, &datagram));
            net.close(peer.id);
            false
        });
    }
}

/// `has_all` says that this participant needs nothing more from the host, and `knows_others` that
/// it has somebody to ask for the next one.
pub(crate) fn on_goodbye(
    cx: &mut Context,
    from: PeerId,
    goodbye: &Goodbye,
    has_all: bool,
    knows_others: bool,
) {
    let Some(peer) = cx.peers.get_mut(from) else { return };
    peer.expel(LeaveReason::Goodbye);
    peer.resigned = Some(goodbye.followed);
    peer.forget_at = Some(cx.now + LINGER);
    let can_go_on = !goodbye.closes_match && (knows_others || cx.seat().is_some());
    if cx.host() == Some(from) && !has_all && !can_go_on {
        cx.fail(Error::HostLeft(tidy(&goodbye.note)));
    }
}
