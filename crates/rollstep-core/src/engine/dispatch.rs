//! Hands each message to the part that it is for.

use super::Core;
use crate::authority::accept_input_frames;
use crate::commands::{LargeCommand, expect_body, store_body};
use crate::context::Network;
use crate::game::world::World;
use crate::limits::tidy;
use crate::link::message::{Goodbye, Message, Notice, ToGuest, Welcome};
use crate::link::{Cargo, Delivery, Download};
use crate::replication::accept_records;
use crate::roster::{on_goodbye, on_lookup, on_stray_hello};
use crate::view::ViewReceiver;
use crate::{Error, PeerId, Refusal};

/// Bounds the time that one peer can take of an update.
const MESSAGES_PER_UPDATE: usize = 256;

impl Core {
    pub(super) fn read_messages(&mut self, world: &mut dyn World, net: &mut dyn Network) {
        for index in 0..self.cx.peers.len() {
            let from = self.cx.peers[index].id;
            for _ in 0..MESSAGES_PER_UPDATE {
                let Some(delivery) = self.cx.peers[index].link.next_delivery() else { break };
                self.chores_due |= !matches!(delivery, Delivery::Message(Message::Game(_)));
                match delivery {
                    Delivery::Message(message) => self.on_message(world, net, from, message),
                    Delivery::Transfer(download) if !self.cx.life.has_left() => {
                        self.on_transfer(world, from, download)
                    }
                    Delivery::DamagedTransfer if self.cx.host() == Some(from) => {
                        self.cx.fail(Error::Protocol("a transfer does not match its hash"));
                    }
                    _ => self.cx.stats.refused += 1,
                }
                self.follow_lifecycle();
            }
            while let Some(message) = self.cx.peers[index].link.post.next_unreliable() {
                self.messenger.on_message(&mut self.cx, &self.attendance, from, message, false);
            }
            if let Some(goodbye) = self.cx.peers[index].link.take_farewell() {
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
        if cx.life.failure().is_some() {
            return;
        }
        if cx.life.has_left() {
            return self.departure.iter_mut().for_each(|departure| departure.on_message(&message));
        }
        let is_from_host = cx.host() == Some(from);
        let is_current = |round| cx.life.is_in_match() && round == cx.life.round();
        match (message, &mut self.host) {
            (Message::Hello { version, application }, Some(host)) => {
                host.on_hello(cx, world, from, version, &application);
            }
            (Message::Hello { version, application }, None) => {
                on_stray_hello(cx, from, version, &application)
            }
            (Message::WhoIsHost(left), _) => on_lookup(cx, from, left),
            (Message::HostIs(host), _) => self.membership.on_host_is(cx, net, from, host),
            (Message::Refused(refusal), _) if is_from_host => {
                cx.fail(Error::Refused(refusal.tidied()));
            }
            // A guest's answer to a host lookup after the end.
            (Message::Refused(Refusal::Over), _) => {}
            (Message::Dropped { tick, host }, _) => {
                self.membership.on_dropped(cx, from, tick, host)
            }
            (Message::Goodbye(goodbye), _) => self.on_goodbye(from, &goodbye),
            (Message::InputFrames { round, run }, _) if is_current(round) => {
                run.run().into_iter().for_each(|run| accept_input_frames(cx, from, run));
            }
            (Message::Records { round, run }, _) if is_current(round) => {
                run.run().into_iter().for_each(|run| accept_records(cx, from, run));
            }
            (Message::Body { round, id, player, parcel }, host) if is_current(round) => {
                match host {
                    Some(host) => host.on_body_announced(cx, from, id, player, parcel),
                    None => {
                        _ = expect_body(cx, from, Cargo::Body(id, player), parcel, is_from_host)
                    }
                }
            }
            (Message::Election(vote), _) => self.election.on_vote(cx, net, from, vote),
            (Message::Game(message), _) => {
                self.messenger.on_message(cx, &self.attendance, from, message, true)
            }
            (Message::ToHost(message), Some(host)) => host.on_message(cx, from, message),
            (Message::ToGuest(message), _) if is_from_host => self.as_guest(net, message),
            _ => cx.stats.refused += 1,
        }
    }

    fn as_guest(&mut self, net: &mut dyn Network, message: ToGuest) {
        let cx = &mut self.cx;
        match message {
            ToGuest::Admitted { attempt, settings, players } => {
                self.membership.on_admitted(cx, attempt, *settings, players)
            }
            ToGuest::Kicked(reason) => cx.fail(Error::Kicked(tidy(&reason))),
            // The rest may be left over from an earlier stay.
            _ if !self.membership.is_admitted() => {}
            ToGuest::TooSlow => cx.fail(Error::TooSlow),
            ToGuest::Reseated { players } => self.membership.on_reseated(cx, players),
            ToGuest::Settings(settings) => self.membership.on_settings(cx, *settings),
            ToGuest::Attendance(notice) => {
                if matches!(&notice, Notice::Room(room) if room.lobby.is_some()) {
                    self.membership.on_lobby(cx);
                }
                self.attendance.apply(cx, notice);
            }
            ToGuest::MessagesLost(count) => self.messenger.on_lost(count),
            ToGuest::AwaitRematch => self.membership.on_await_rematch(),
            ToGuest::Banned(peers) => self.bans.adopt(&peers),
            ToGuest::Stranded(is_stranded) => self.membership.on_stranded(is_stranded),
            ToGuest::Introduce { peer, contact, greeting } => {
                self.membership.contacts.on_introduction(
                    cx,
                    net,
                    peer,
                    contact.into_vec(),
                    greeting,
                );
            }
            ToGuest::Welcome(welcome) => self.on_welcome(welcome, None),
            ToGuest::ViewWelcome(welcome, stay) => self.on_welcome(welcome, Some(stay)),
            ToGuest::Effects { effects, follows_loss } => {
                let result = self.views.as_mut().map(|it| it.on_effects(effects, follows_loss));
                result.and_then(Result::err).into_iter().for_each(|error| cx.fail(error));
            }
            ToGuest::Outcome(id, outcome) => self.outbox.resolve(id, outcome),
            ToGuest::Offer(offer) => self.repair.on_offer(cx, &self.timeline, offer),
            ToGuest::Delta { serial, parcel } => self.repair.on_announcement(cx, serial, parcel),
            ToGuest::Lapsed { serial } => self.repair.on_lapsed(serial),
            ToGuest::Final { round, hash } if cx.life.is_in_match() && round == cx.life.round() => {
                self.ending.on_final(cx, hash)
            }
            ToGuest::Final { .. } => {}
        }
    }

    fn on_welcome(&mut self, welcome: Welcome, stay: Option<u8>) {
        if stay.is_some() != self.cx.settings.has_views() {
            return self.cx.fail(Error::Protocol("its state does not suit the setting `views`"));
        }
        self.timeline.unload();
        self.views = stay.map(|stay| Box::new(ViewReceiver::new(stay, welcome.record.tick)));
        self.membership.on_welcome(&mut self.cx, welcome);
    }

    fn on_transfer(&mut self, world: &mut dyn World, from: PeerId, download: Download) {
        let cx = &mut self.cx;
        match download.cargo {
            _ if !cx.life.is_in_match() || !cx.is_host() && cx.host() != Some(from) => {}
            Cargo::State => self.membership.on_state(cx, world, &mut self.timeline, download.bytes),
            Cargo::Delta => self.repair.on_delta(download),
            Cargo::Body(id, player) => {
                let command = LargeCommand { id, player, body: download.bytes.into() };
                match &mut self.host {
                    Some(host) => host.relay_body(cx, command),
                    None => store_body(cx, command),
                }
            }
        }
    }

    fn on_goodbye(&mut self, from: PeerId, goodbye: &Goodbye) {
        if self.cx.host() == Some(from) {
            self.ending.on_hosts_goodbye(&goodbye.note);
        }
        on_goodbye(&mut self.cx, from, goodbye, self.membership.contacts.has_others_than(from));
        self.chores_due = true;
    }
}
