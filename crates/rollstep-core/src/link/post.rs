//! The game's messages on one link. They get what play leaves of it.

use std::collections::VecDeque;
use std::time::Duration;

use super::message::{GameMessage, Message, ToGuest};
use super::quota::Quota;
use super::stream::Stream;
use super::{FairQueue, Update};
use crate::PeerId;
use crate::limits::{LEAST_MAX_DATAGRAM, MAX_QUEUED_MESSAGES};
use crate::rate_limit::RateLimit;
use crate::wire::datagram::Datagram;

/// An unreliable message that has waited this long is dropped.
pub(crate) const STALE: Duration = Duration::from_millis(200);
/// What a message's route and length take at most.
const HEADER: usize = 32;
/// A larger message goes once there is this much room, since a narrow path never has more.
const ENOUGH_ROOM: usize = 256;
/// Reliable messages get this many bytes a second even if play takes all that the path has.
const TRICKLE: u32 = 1000;

impl GameMessage {
    fn size(&self) -> usize {
        self.body.len() + HEADER
    }

    /// The time that it takes at this many bytes a second.
    pub(crate) fn cost(&self, rate: u32) -> Duration {
        Duration::from_secs(self.size() as u64) / rate.max(1)
    }

    fn fits(&self, room: usize) -> bool {
        self.size().min(ENOUGH_ROOM) <= room
    }
}

#[derive(Default)]
pub(crate) struct Post {
    reliable: FairQueue<GameMessage>,
    /// Each with the time at which it was queued.
    unreliable: FairQueue<(Duration, GameMessage)>,
    /// Reliable ones that found no room, and that the peer has not been told of.
    lost: u32,
    quota: Quota,
    trickle: RateLimit,
    /// The two kinds take turns at the quota.
    was_last_reliable: bool,
    /// Unreliable ones from the peer.
    arrived: VecDeque<GameMessage>,
    /// What the peer has used of its rate. Written by `messenger.rs`.
    pub(crate) intake: RateLimit,
}

impl Post {
    pub(crate) fn is_idle(&self) -> bool {
        self.reliable.is_empty() && self.unreliable.is_empty()
    }

    pub(crate) fn is_full_for(&self, sender: PeerId, is_reliable: bool) -> bool {
        if is_reliable {
            self.reliable.is_full_for(sender)
        } else {
            self.unreliable.is_full_for(sender)
        }
    }

    pub(crate) fn push(
        &mut self,
        now: Duration,
        sender: PeerId,
        message: GameMessage,
        is_reliable: bool,
    ) {
        if !is_reliable {
            self.unreliable.push(sender, (now, message));
        } else if !self.reliable.push(sender, message) {
            self.lost = self.lost.saturating_add(1);
        }
    }

    /// Takes in a datagram's messages. Returns false if they are malformed or too many.
    pub(crate) fn receive(&mut self, mut bytes: &[u8]) -> bool {
        while self.arrived.len() < MAX_QUEUED_MESSAGES
            && let Ok((message, rest)) = postcard::take_from_bytes(bytes)
        {
            self.arrived.push_back(message);
            bytes = rest;
        }
        bytes.is_empty()
    }

    pub(crate) fn next_unreliable(&mut self) -> Option<GameMessage> {
        self.arrived.pop_front()
    }

    pub(super) fn update(&mut self, update: Update, message_budget: u32, has_queue: bool) {
        if message_budget > 0 {
            self.quota.update(update, message_budget, has_queue);
            self.unreliable.drop_oldest_while(|(queued, _)| update.now > *queued + STALE);
        }
    }

    /// Feeds reliable messages to the stream.
    pub(super) fn pump(&mut self, now: Duration, stream: &mut Stream, mut room: usize) {
        while !self.reliable.is_empty()
            && stream.appetite() > 0
            && (!self.was_last_reliable || self.unreliable.is_empty())
            && self.quota.allows(now)
        {
            let may_trickle = self.trickle.allows(now, Duration::ZERO);
            let Some(message) = self.reliable.pop_in_turn(|it| may_trickle || it.fits(room)) else {
                return;
            };
            self.trickle = RateLimit::default();
            self.trickle.charge(now, message.cost(TRICKLE));
            self.quota.charge(now, message.size());
            room = room.saturating_sub(message.size());
            self.was_last_reliable = true;
            self.send(stream, message);
        }
    }

    /// Puts all reliable messages into the stream, ahead of a goodbye.
    pub(crate) fn flush(&mut self, stream: &mut Stream) {
        while let Some(message) = self.reliable.pop_oldest() {
            self.send(stream, message);
        }
    }

    /// Begins a datagram of unreliable messages, if there is `room` for one.
    pub(super) fn begin_datagram(
        &mut self,
        now: Duration,
        room: usize,
        datagram: &mut Vec<u8>,
    ) -> bool {
        let mut bytes = Vec::new();
        while !self.unreliable.is_empty() && self.quota.allows(now) {
            let (used, room) = (bytes.len() + HEADER, room.saturating_sub(bytes.len()));
            let fits = |(_, it): &(_, GameMessage)| {
                it.fits(room) && used + it.size() <= LEAST_MAX_DATAGRAM
            };
            // Even one that finds no room has had its turn.
            self.was_last_reliable = false;
            let Some((_, message)) = self.unreliable.pop_in_turn(fits) else { break };
            self.quota.charge(now, message.size());
            crate::wire::append(&message, &mut bytes);
        }
        if !bytes.is_empty() {
            Datagram::write_messages(&bytes, datagram);
        }
        !bytes.is_empty()
    }

    fn send(&mut self, stream: &mut Stream, message: GameMessage) {
        super::push(stream, &Message::Game(message));
        if self.lost > 0 {
            super::push(stream, &ToGuest::MessagesLost(std::mem::take(&mut self.lost)).into());
        }
    }
}
