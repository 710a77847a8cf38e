//! How to reach the other players of a mesh: to play with them, and to ask them the way to the host.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::PeerId;
use crate::context::{Context, Network};
use crate::limits::MAX_MESH_PLAYERS;
use crate::link::message::{Greeting, Message};

const SEARCH_INTERVAL: Duration = Duration::from_millis(500);
const REDIAL_AFTER: Duration = Duration::from_secs(4);
/// An older connection to somebody who is introduced is given up after this much silence.
const STALE_AFTER: Duration = Duration::from_millis(500);
const TURN_SECONDS: u64 = 2;
const MOST_CONTACTS: usize = 4 * MAX_MESH_PLAYERS;

#[derive(PartialEq)]
enum Source {
    Introduction,
    Connection,
}

#[derive(Default)]
pub(crate) struct Contacts {
    /// The contact that each was introduced with, that of its connection, and when either was learned.
    known: BTreeMap<PeerId, ([Vec<u8>; 2], Duration)>,
    /// Those that this participant was told to dial, and when, until they are heard.
    to_meet: Vec<(PeerId, Duration)>,
    next_search: Duration,
}

impl Contacts {
    pub(super) fn has(&self, peer: PeerId) -> bool {
        self.known.contains_key(&peer)
    }

    /// Whether anybody but `host` could say where the match has gone.
    pub(crate) fn has_others_than(&self, host: PeerId) -> bool {
        self.known.keys().any(|&id| id != host)
    }

    pub(crate) fn on_introduction(
        &mut self,
        cx: &mut Context,
        net: &mut dyn Network,
        peer: PeerId,
        contact: Vec<u8>,
        greeting: Greeting,
    ) {
        match greeting {
            Greeting::Dial if self.to_meet.len() < MOST_CONTACTS => {
                net.dial(&contact);
                self.to_meet.push((peer, cx.now));
            }
            Greeting::Expect => net.expect(&contact),
            _ => {}
        }
        cx.peers.get_mut(peer).into_iter().for_each(|peer| peer.keep());
        self.remember(cx, peer, contact, Source::Introduction);
    }

    pub(super) fn forget_introductions(&mut self) {
        self.to_meet.clear();
    }

    pub(super) fn has_met_all(&self, cx: &Context) -> bool {
        self.to_meet.iter().all(|&introduction| has_met(cx, introduction))
    }

    /// `is_searching` has it ask around for the host.
    pub(super) fn update(&mut self, cx: &mut Context, net: &mut dyn Network, is_searching: bool) {
        self.to_meet.retain(|&introduction| !has_met(cx, introduction));
        // A restarted peer dials only those who were admitted before it.
        for (id, _) in self.to_meet.clone() {
            if cx.host() != Some(id) && cx.peers.get(id).is_some_and(|it| !it.link.is_closed()) {
                self.redial(cx, net, id, STALE_AFTER);
            }
        }
        // Nobody introduces a host to its guests, or the guests to it.
        for peer in cx.peers.iter().filter(|peer| peer.input_frames.is_some()) {
            if !self.has(peer.id)
                && let Some(contact) = net.contact(peer.id)
            {
                self.remember(cx, peer.id, contact, Source::Connection);
            }
        }
        if is_searching && cx.now >= self.next_search {
            self.next_search = cx.now + SEARCH_INTERVAL;
            self.ask_for_host(cx, net);
        }
    }

    /// Dials `id`, unless it is connected and heard. It may have closed the connection unnoticed.
    pub(super) fn keep_calling(&mut self, cx: &mut Context, net: &mut dyn Network, id: PeerId) {
        if let Some(contact) = net.contact(id) {
            self.remember(cx, id, contact, Source::Connection);
        }
        self.redial(cx, net, id, REDIAL_AFTER);
    }

    fn redial(&self, cx: &mut Context, net: &mut dyn Network, id: PeerId, silence: Duration) {
        if let Some(peer) = cx.peers.get_mut(id).filter(|peer| !peer.link.is_closed()) {
            if peer.silence() < silence {
                return;
            }
            peer.link.close();
            net.close(id);
        }
        // Either may be out of date, so they take turns.
        let turn = (cx.now.as_secs() / TURN_SECONDS % 2) as usize;
        self.known.get(&id).into_iter().for_each(|(contacts, _)| net.dial(&contacts[turn]));
    }

    fn remember(&mut self, cx: &Context, peer: PeerId, contact: Vec<u8>, source: Source) {
        if self.known.len() >= MOST_CONTACTS && !self.has(peer) {
            let departed =
                self.known.iter().filter(|(id, _)| cx.roster().active_seat(**id).is_none());
            let Some((&oldest, _)) = departed.min_by_key(|(_, (_, time))| *time) else { return };
            self.known.remove(&oldest);
        }
        match self.known.get_mut(&peer).filter(|_| source == Source::Connection) {
            Some(([_, seen], time)) => (*seen, *time) = (contact, cx.now),
            None => _ = self.known.insert(peer, ([contact.clone(), contact], cx.now)),
        }
    }

    fn ask_for_host(&mut self, cx: &mut Context, net: &mut dyn Network) {
        let old_seat =
            cx.roster().seats.iter().find(|seat| seat.peer == cx.me && cx.seat().is_none());
        let left = old_seat.map(|seat| seat.tenure()).zip(cx.life.followed());
        for id in self.known.keys().copied().collect::<Vec<_>>() {
            let is_host = cx.host() == Some(id);
            if is_host && !cx.has_lost_host() {
                continue;
            }
            // A member gives up no connection, since the other side may yet be back.
            if cx.seat().is_none()
                || !is_host && cx.peers.get(id).is_none_or(|it| it.link.is_closed())
            {
                self.keep_calling(cx, net, id);
            }
            if let Some(peer) = cx.peers.get_mut(id).filter(|peer| peer.link.stream.unacked() == 0)
            {
                peer.link.send(Message::WhoIsHost(left));
            }
        }
    }
}

fn has_met(cx: &Context, (id, introduced): (PeerId, Duration)) -> bool {
    cx.peers.get(id).is_some_and(|peer| {
        peer.link.meter.round_trip.is_known() && peer.silence() < cx.now - introduced
    })
}
