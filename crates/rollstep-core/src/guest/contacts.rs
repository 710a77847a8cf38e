//! How to reach the other players of a mesh: to play with them, and to ask them the way to the host.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::PeerId;
use crate::context::{Context, Network};
use crate::limits::MAX_MESH_PLAYERS;
use crate::link::message::{Greeting, Message};

const SEARCH_INTERVAL: Duration = Duration::from_millis(500);
const REDIAL_AFTER: Duration = Duration::from_secs(4);
const MOST_CONTACTS: usize = 4 * MAX_MESH_PLAYERS;

#[derive(Default)]
pub(crate) struct Contacts {
    /// Each with the time at which it was learned.
    known: BTreeMap<PeerId, (Vec<u8>, Duration)>,
    /// Those that this participant was told to dial.
    to_meet: Vec<PeerId>,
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
                self.to_meet.push(peer);
            }
            Greeting::Expect => net.expect(&contact),
            _ => {}
        }
        cx.peers.get_mut(peer).into_iter().for_each(|peer| peer.keep());
        self.remember(cx, peer, contact);
    }

    pub(super) fn forget_introductions(&mut self) {
        self.to_meet.clear();
    }

    pub(super) fn has_met_all(&self, cx: &Context) -> bool {
        let is_heard =
            |&id| cx.peers.get(id).is_some_and(|peer| peer.link.meter.round_trip.is_known());
        self.to_meet.iter().all(is_heard)
    }

    /// `is_stranded` says that this member has long been without a majority.
    pub(super) fn update(&mut self, cx: &mut Context, net: &mut dyn Network, is_stranded: bool) {
        // Nobody introduces a host to its guests, or the guests to it.
        for peer in cx.peers.iter().filter(|peer| peer.input_frames.is_some()) {
            if !self.has(peer.id)
                && let Some(contact) = net.contact(peer.id)
            {
                self.remember(cx, peer.id, contact);
            }
        }
        if (is_stranded || cx.seat().is_none() && cx.has_lost_host())
            && cx.now >= self.next_search
            && !cx.life.is_decided()
        {
            self.next_search = cx.now + SEARCH_INTERVAL;
            self.ask_for_host(cx, net);
        }
    }

    /// Dials `id`, unless it is connected and heard. It may have closed the connection unnoticed.
    pub(super) fn keep_calling(&mut self, cx: &mut Context, net: &mut dyn Network, id: PeerId) {
        if let Some(contact) =
            net.contact(id).filter(|_| cx.peers.get(id).is_some_and(|peer| !peer.link.is_closed()))
        {
            self.remember(cx, id, contact);
        }
        if let Some(peer) = cx.peers.get_mut(id).filter(|peer| !peer.link.is_closed()) {
            if peer.silence() < REDIAL_AFTER {
                return;
            }
            peer.link.close();
            net.close(id);
        }
        self.known.get(&id).into_iter().for_each(|(contact, _)| net.dial(contact));
    }

    fn remember(&mut self, cx: &Context, peer: PeerId, contact: Vec<u8>) {
        if self.known.len() >= MOST_CONTACTS {
            let departed =
                self.known.iter().filter(|(id, _)| cx.roster().active_seat(**id).is_none());
            let Some((&oldest, _)) = departed.min_by_key(|(_, (_, time))| *time) else { return };
            self.known.remove(&oldest);
        }
        self.known.insert(peer, (contact, cx.now));
    }

    fn ask_for_host(&mut self, cx: &mut Context, net: &mut dyn Network) {
        for id in self.known.keys().copied().collect::<Vec<_>>() {
            // A second connection would cost a member its seat.
            if cx.seat().is_none() {
                self.keep_calling(cx, net, id);
            }
            if let Some(peer) = cx.peers.get_mut(id).filter(|peer| peer.link.stream.unacked() == 0)
            {
                peer.link.send(Message::WhoIsHost);
            }
        }
    }
}
