//! Hands each datagram and message to the part that it is for.

use std::time::Duration;

use super::Core;
use super::exchange::{accept_records, take_progress};
use crate::authority::accept_input_frames;
use crate::context::Network;
use crate::game::world::World;
use crate::limits::tidy;
use crate::link::message::{Goodbye, Message, ToGuest, ToHost};
use crate::link::{Cargo, Delivery, Download};
use crate::roster::{on_asked, on_goodbye};
use crate::wire::datagram::Datagram;
use crate::{Error, PeerId};

/// Bounds the time that one peer can take of an update.
const MESSAGES_PER_UPDATE: usize = 256;

impl Core {
    pub(super) fn receive(&mut self, now: Duration, from: PeerId, bytes: &[u8]) {
        let cx = &mut self.cx;
        let Some(peer) = cx.peers.get_mut(from) else { return };
        let now = now.max(cx.now);
        peer.link.meter.received.total += bytes.len() as u64;
        cx.stats.bytes_received += bytes.len() as u64;
        let is_accepted = match Datagram::read(bytes) {
            Some(Datagram::Status { timing, progress, segment }) => {
                let is_accepted = peer.link.receive(now, Some(timing), segment);
                progress.iter().for_each(|progress| {
                    take_progress(cx, &mut self.repair_client, from, progress)
                });
                is_accepted
            }
            Some(Datagram::Segment(segment)) => peer.link.receive(now, None, segment),
            Some(Datagram::Farewell(bytes)) => {
                // It takes effect after the messages that came before it.
                peer.farewell = rollstep_determinism::decode(bytes).ok();
                peer.farewell.is_some()
            }
            None => false,
        };
        self.cx.stats.refused += u64::from(!is_accepted);
    }

    pub(super) fn read_messages(&mut self, world: &mut dyn World, net: &mut dyn Network) {
        for index in 0..self.cx.peers.len() {
            let from = self.cx.peers[index].id;
            for _ in 0..MESSAGES_PER_UPDATE {
                let Some(delivery) = self.cx.peers[index].link.next_delivery() else { break };
                self.chores_due = true;
                match delivery {
                    Delivery::Message(message) => self.on_message(world, net, from, message),
                    Delivery::Transfer(download) if self.departure.is_none() => {
                        self.on_transfer(world, from, download)
                    }
                    Delivery::DamagedTransfer if self.cx.host() == Some(from) => {
                        self.cx.fail(Error::Protocol("a transfer does not match its hash"));
                    }
                    _ => self.cx.stats.refused += 1,
                }
            }
            if let Some(goodbye) = self.cx.peers[index].farewell.take() {
                self.on_goodbye(from, &goodbye);
            }
        }
    }

    fn on_message(
        &mut self,
        world: &mut dyn World,
        net: &mut dyn Network,
        from: PeerId,
        message: Message,
    ) {
        let cx = &mut self.cx;
        if cx.failure.is_some() {
            return;
        }
        if let Some(departure) = &mut self.departure {
            if let Message::HostIs(_) = message {
                departure.on_successor();
            }
            return;
        }
        let is_from_host = cx.host() == Some(from);
        let is_current = |round| cx.is_in_match && round == cx.round;
        match message {
            Message::Hello { version, application } if cx.is_host() => {
                self.admission.on_hello(cx, world, from, version, &application);
            }
            Message::Hello { .. } | Message::WhoIsHost => on_asked(cx, from),
            Message::HostIs(host) => self.membership.on_host_is(cx, net, from, host),
            Message::Refused(refusal) if is_from_host => cx.fail(Error::Refused(refusal.tidied())),
            Message::Dropped { tick, host } => self.membership.on_dropped(cx, from, tick, host),
            Message::Goodbye(goodbye) => self.on_goodbye(from, &goodbye),
            Message::InputFrames { round, run } if is_current(round) => {
                run.run().into_iter().for_each(|run| accept_input_frames(cx, from, run));
            }
            Message::Records { round, run } if is_current(round) => {
                run.run().into_iter().for_each(|run| accept_records(cx, from, run));
            }
            Message::Body { round, id, player, parcel } if is_current(round) => {
                self.command_relay.on_announcement(cx, from, id, player, parcel);
            }
            Message::Election(vote) => self.election.on_vote(cx, net, from, vote),
            Message::ToHost(message) if cx.is_host() => self.as_host(from, message),
            Message::ToGuest(message) if is_from_host => self.as_guest(net, message),
            _ => cx.stats.refused += 1,
        }
        if !self.cx.is_in_match {
            self.timeline.unload();
        }
    }

    fn as_host(&mut self, from: PeerId, message: ToHost) {
        let cx = &mut self.cx;
        let Some(follower) = cx.peers.get_mut(from).and_then(|peer| peer.follower.as_mut()) else {
            return;
        };
        match message {
            ToHost::Finished { round } => follower.has_finished |= round == cx.round,
            ToHost::Ready { round, tick } => self.admission.on_ready(cx, from, round, tick),
            ToHost::Resync => self.admission.on_resync(from),
            ToHost::AwaitOutcomes(id) => self.command_relay.on_await(cx, from, id),
            ToHost::Repair(request) => self.repair_server.on_request(from, request),
            ToHost::Signature { serial, signature } => {
                self.repair_server.on_signature(cx, from, serial, &signature)
            }
        }
    }

    fn as_guest(&mut self, net: &mut dyn Network, message: ToGuest) {
        let cx = &mut self.cx;
        match message {
            ToGuest::Admitted { attempt, settings } => {
                self.membership.on_admitted(cx, attempt, *settings)
            }
            ToGuest::Kicked(reason) => cx.fail(Error::Kicked(tidy(&reason))),
            // The rest may be left over from an earlier stay.
            _ if !self.membership.is_admitted() => {}
            ToGuest::TooSlow => cx.fail(Error::TooSlow),
            ToGuest::Lobby { present } => self.membership.on_lobby(present),
            ToGuest::Stranded(is_stranded) => self.membership.on_stranded(cx, is_stranded),
            ToGuest::Introduce { peer, contact, greeting } => {
                self.membership.contacts.on_introduction(
                    cx,
                    net,
                    peer,
                    contact.into_vec(),
                    greeting,
                );
            }
            ToGuest::Welcome { round, record, chain, parcel } => {
                if round != cx.round || !cx.is_in_match {
                    self.pacer.restart(cx);
                }
                self.timeline.unload();
                self.membership.on_welcome(cx, round, record, chain, parcel);
            }
            ToGuest::Outcome(id, outcome) => self.outbox.resolve(id, outcome),
            ToGuest::Offer(offer) => self.repair_client.on_offer(cx, &self.timeline, offer),
            ToGuest::Delta { serial, parcel } => {
                self.repair_client.on_announcement(cx, serial, parcel)
            }
            ToGuest::Lapsed { serial } => self.repair_client.on_lapsed(serial),
            ToGuest::Final { round, hash } if cx.is_in_match && round == cx.round => {
                self.ending.on_final(cx, hash)
            }
            ToGuest::Final { .. } => {}
        }
    }

    fn on_transfer(&mut self, world: &mut dyn World, from: PeerId, download: Download) {
        let cx = &mut self.cx;
        match download.cargo {
            _ if !cx.is_in_match || !cx.is_host() && cx.host() != Some(from) => {}
            Cargo::State => self.membership.on_state(cx, world, &mut self.timeline, download.bytes),
            Cargo::Delta => self.repair_client.on_delta(download),
            Cargo::Body(id, player) => {
                self.command_relay.on_body(cx, id, player, download.bytes.into())
            }
        }
    }

    fn on_goodbye(&mut self, from: PeerId, goodbye: &Goodbye) {
        let has_all =
            self.cx.is_decided && self.cx.log.head().is_last() || self.departure.is_some();
        if self.cx.host() == Some(from) {
            self.ending.on_hosts_goodbye(&goodbye.note);
        }
        on_goodbye(
            &mut self.cx,
            from,
            goodbye,
            has_all,
            self.membership.contacts.has_others_than(from),
        );
        self.chores_due = true;
    }
}
