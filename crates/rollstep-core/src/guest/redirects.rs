//! Acting on what others say about who the host is.

use super::{Membership, Phase};
use crate::context::{Context, Network};
use crate::election::Trouble;
use crate::link::message::{Greeting, HostAddress};
use crate::{LeaveReason, PeerId, Tick};

impl Membership {
    pub(crate) fn on_dropped(
        &mut self,
        cx: &mut Context,
        from: PeerId,
        tick: Tick,
        host: HostAddress,
    ) {
        if cx.host() == Some(from) {
            if self.is_admitted() {
                self.drop_out(cx, None);
            }
        } else if cx.seat().is_some_and(|seat| tick > seat.joined)
            && cx.roster().active_seat(from).is_some()
        {
            // One peer's word is not enough: see `on_trouble`.
            cx.peers.get_mut(from).into_iter().for_each(|peer| peer.denounce(host.clone()));
        } else if cx.roster().seats.iter().any(|seat| seat.peer == from) {
            self.rival = Some(host);
        }
    }

    pub(crate) fn on_host_is(
        &mut self,
        cx: &mut Context,
        net: &mut dyn Network,
        from: PeerId,
        host: HostAddress,
    ) {
        let is_news = cx.life.ballot().is_some_and(|old| {
            if old.proposer != host.ballot.proposer {
                return host.ballot > old || !self.is_admitted();
            }
            // A lost host may have come back at another address, and been elected again.
            host.ballot > old && cx.seat().is_some() && cx.has_lost_host() && from != old.proposer
        });
        // The side that went on may have the lower ballot. One that didn't has given way by now.
        let is_last_hope = cx.seat().is_some()
            && from == host.ballot.proposer
            && cx.host() != Some(from)
            && self.contacts.has(from)
            && self.has_been_cut_off(cx, cx.settings.grace * 3 / 4);
        if is_last_hope {
            self.turn_to(cx, net, &host);
        } else if !is_news {
            self.on_same_host(cx, net, from, host);
        } else if cx.seat().is_some() {
            self.note_rival(cx, from, host);
        } else if (cx.host() == Some(from) || self.is_asking(cx, from))
            && host.ballot.proposer != cx.me
        {
            // It is asked again if the one that it names does not answer.
            let contact = net.contact(from).unwrap_or_default();
            self.contacts.on_introduction(cx, net, from, contact, Greeting::Remember);
            self.turn_to(cx, net, &host);
        }
    }

    /// Goes to the newest host that anybody has named, once the match can't go on here.
    pub(crate) fn on_trouble(
        &mut self,
        cx: &mut Context,
        net: &mut dyn Network,
        trouble: Option<Trouble>,
    ) {
        // The others may have begun a rematch just before the host was lost.
        let has_no_rematch = cx.life.is_decided() && cx.has_lost_host();
        if trouble != Some(Trouble::NoMajority) && !has_no_rematch {
            return;
        }
        let from_members = cx.peers.iter().filter_map(|peer| peer.denounced().cloned());
        let from_others = self.rival.clone().filter(|rival| Some(rival.ballot) > cx.life.ballot());
        let newest = from_members.chain(from_others).max_by_key(|host| host.ballot);
        if let Some(host) = newest.filter(|host| host.ballot.proposer != cx.me) {
            self.turn_to(cx, net, &host);
        }
    }

    /// The new host may count on a member's vote, so one with a seat stays where it is for now.
    fn note_rival(&mut self, cx: &mut Context, from: PeerId, host: HostAddress) {
        if cx.host() == Some(from) {
            if let Some(old_host) = cx.peers.get_mut(from) {
                old_host.expel(LeaveReason::TimedOut);
                old_host.denounce(host);
            }
        } else if self.contacts.has(from) {
            self.rival = Some(host);
        }
    }

    fn on_same_host(
        &mut self,
        cx: &mut Context,
        net: &mut dyn Network,
        from: PeerId,
        host: HostAddress,
    ) {
        let named = host.ballot.proposer;
        if cx.host() != Some(named) {
            return;
        }
        if self.is_asking(cx, from) && cx.has_lost_host() {
            // The host may have moved.
            net.dial(&host.contact);
            let contact = host.contact.into_vec();
            self.contacts.on_introduction(cx, net, named, contact, Greeting::Remember);
        } else if self.phase == Phase::Applied && from == named {
            // It was not the host yet when the application reached it.
            self.phase = Phase::Outside;
        }
    }

    /// Whether this participant has neither a seat nor a host, and looks to `peer` for one.
    fn is_asking(&self, cx: &Context, peer: PeerId) -> bool {
        self.lacks_host(cx) && self.contacts.has(peer)
    }

    fn turn_to(&mut self, cx: &mut Context, net: &mut dyn Network, host: &HostAddress) {
        net.dial(&host.contact);
        self.drop_out(cx, Some(host.clone()));
    }
}
