//! Saying goodbye, and hearing it.

use std::time::Duration;

use crate::commands::Outbox;
use crate::context::{Context, Network, Peer};
use crate::limits::tidy;
use crate::link::message::{Goodbye, Message};
use crate::wire::Ballot;
use crate::wire::datagram::FAREWELL;
use crate::{Error, PeerId, Tick};

/// The longest that a leaver waits for its goodbye to be heard and a successor to take over.
const LINGER: Duration = Duration::from_secs(2);
/// How often a goodbye is repeated when nobody waits for its acknowledgement.
const FAREWELL_COPIES: usize = 3;

/// This participant's way out: its last commands run, it says goodbye, and it waits to be heard.
pub(crate) struct Departure {
    /// The host takes the match with it.
    closes_match: bool,
    note: String,
    /// Since when it has been waiting: for its commands, or else for its goodbye to be heard.
    since: Duration,
    /// The tick by which its last command had run, if it had to wait for one.
    last_command: Option<Tick>,
    /// Set once it has been said.
    goodbye: Option<Goodbye>,
    awaits_successor: bool,
}

impl Departure {
    /// With a `note`, a host takes the match with it.
    pub(crate) fn new(cx: &Context, note: Option<&str>) -> Self {
        Self {
            closes_match: note.is_some(),
            note: tidy(note.unwrap_or("it left")),
            since: cx.now,
            last_command: None,
            goodbye: None,
            awaits_successor: false,
        }
    }

    /// For a session that has failed, or is dropped.
    pub(crate) fn sudden(cx: &Context) -> Self {
        let failure = cx.life.failure().map(ToString::to_string);
        Self { closes_match: false, ..Self::new(cx, failure.as_deref()) }
    }

    /// Whether the goodbye should wait, because commands that were sent from here can still run.
    pub(crate) fn awaits_commands(&mut self, cx: &Context, outbox: &Outbox) -> bool {
        let is_heard = |peer: &&Peer| peer.silence() < cx.doubt();
        let is_needed = |peer: &&Peer| {
            cx.host() == Some(peer.id) || cx.settings.is_mesh() && peer.input_frames.is_some()
        };
        let needed = || cx.peers.iter().filter(is_needed);
        if needed().next().is_some() && !needed().any(|peer| is_heard(&peer)) {
            return false;
        }
        if !outbox.is_empty() {
            self.last_command = Some(cx.head());
        }
        // A server knows its outcomes at once, and its clients must get the tick before the goodbye.
        let lacks_it = |peer: &Peer| {
            peer.input_frames.is_some() && Some(peer.report.head()) <= self.last_command
        };
        let is_under_way = !outbox.is_empty() || cx.peers.iter().filter(is_heard).any(lacks_it);
        // A mesh may have to time somebody out first.
        let can_run = cx.seat().is_some()
            && !(cx.roster().paused || cx.life.is_decided())
            && cx.now < self.since + cx.settings.timeout + LINGER;
        if !(is_under_way && can_run) {
            self.since = cx.now;
        }
        is_under_way && can_run
    }

    /// A host without heirs takes the match with it in any case.
    pub(crate) fn say_goodbye(&mut self, cx: &mut Context) {
        let is_handed_over = cx.settings.is_mesh()
            && cx.life.is_in_match()
            && cx.roster().active().any(|seat| seat.peer != cx.me);
        let closes_match = cx.is_host() && (self.closes_match || !is_handed_over);
        let followed = cx.life.followed().unwrap_or_default();
        let followed = if cx.life.is_decided() { Ballot::last() } else { followed };
        let goodbye = Goodbye { followed, closes_match, note: self.note.clone() };
        for peer in cx.peers.iter_mut() {
            peer.link.uploads.cancel();
            peer.link.post.flush(&mut peer.link.stream);
            peer.link.send(Message::Goodbye(goodbye.clone()));
        }
        let has_heirs = cx.life.is_in_match()
            && !cx.life.is_decided()
            && cx.roster().active().any(|seat| seat.peer != cx.me && !cx.is_gone(seat.peer));
        self.awaits_successor = cx.is_host() && !closes_match && has_heirs;
        self.goodbye = Some(goodbye);
        cx.life.leave();
    }

    pub(crate) fn on_message(&mut self, message: &Message) {
        self.awaits_successor &= !matches!(message, Message::HostIs(_));
    }

    pub(crate) fn is_complete(&self, cx: &Context) -> bool {
        let has_heard = |peer: &Peer| peer.link.stream.unacked() == 0 || cx.is_gone(peer.id);
        let is_heard = !self.awaits_successor && cx.peers.iter().all(has_heard);
        self.goodbye.is_some() && (is_heard || cx.now >= self.since + LINGER)
    }

    /// Says goodbye once more without waiting, and closes every connection.
    pub(crate) fn hang_up(&self, cx: &mut Context, net: &mut dyn Network) {
        let mut datagram = vec![FAREWELL];
        self.goodbye.iter().for_each(|goodbye| crate::wire::append(goodbye, &mut datagram));
        // The seat is the other copy's now, and not this one's to give up.
        let copies = if cx.life.failure() == Some(&Error::Replaced) { 0 } else { FAREWELL_COPIES };
        cx.peers.retain(|peer| {
            (0..copies).for_each(|_| net.send(peer.id, &datagram));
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
