//! Saying goodbye, and hearing it.

use std::time::Duration;

use crate::context::{Context, Network, Peer};
use crate::limits::tidy;
use crate::link::message::{Goodbye, Message};
use crate::wire::Ballot;
use crate::wire::datagram::FAREWELL;
use crate::{Error, PeerId};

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
    pub(crate) const USUAL_NOTE: &str = "it left";

    /// With `closes_match` a host takes the match with it, as it must if it has no heirs.
    pub(crate) fn begin(cx: &mut Context, closes_match: bool, note: &str) -> Self {
        let is_handed_over = cx.settings.is_mesh()
            && cx.life.is_in_match()
            && cx.roster().active().any(|seat| seat.peer != cx.me);
        let closes_match = cx.is_host() && (closes_match || !is_handed_over);
        let followed = cx.life.followed().unwrap_or_default();
        let followed = if cx.life.is_decided() { Ballot::last() } else { followed };
        let goodbye = Goodbye { followed, closes_match, note: tidy(note) };
        for peer in cx.peers.iter_mut() {
            peer.link.uploads.cancel();
            peer.link.send(Message::Goodbye(goodbye.clone()));
        }
        let has_heirs = cx.life.is_in_match()
            && !cx.life.is_decided()
            && cx.roster().active().any(|seat| seat.peer != cx.me && !cx.is_gone(seat.peer));
        let awaits_successor = cx.is_host() && !goodbye.closes_match && has_heirs;
        cx.life.leave();
        Self { goodbye, deadline: cx.now + LINGER, awaits_successor }
    }

    pub(crate) fn on_message(&mut self, message: &Message) {
        self.awaits_successor &= !matches!(message, Message::HostIs(_));
    }

    pub(crate) fn is_complete(&self, cx: &Context) -> bool {
        let has_heard = |peer: &Peer| peer.link.stream.unacked() == 0 || cx.is_gone(peer.id);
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
        cx.life.close();
    }
}

/// `knows_others` says that this participant has somebody to ask for the next host.
pub(crate) fn on_goodbye(cx: &mut Context, from: PeerId, goodbye: &Goodbye, knows_others: bool) {
    let Some(peer) = cx.peers.get_mut(from) else { return };
    peer.say_goodbye(goodbye.followed);
    peer.keep_until(cx.now + LINGER);
    let has_all = cx.life.is_decided() && cx.log.head().is_last() || cx.life.has_left();
    let can_go_on = !goodbye.closes_match && (knows_others || cx.seat().is_some());
    if cx.host() == Some(from) && !has_all && !can_go_on {
        cx.fail(Error::HostLeft(tidy(&goodbye.note)));
    }
}
