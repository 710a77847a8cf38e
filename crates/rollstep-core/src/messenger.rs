//! The game's messages. All go through the host, which names their senders and holds them to their rate.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::attendance::Attendance;
use crate::context::Context;
use crate::limits::{MAX_MESSAGE_BYTES, MAX_QUEUED_MESSAGES};
use crate::link::message::{GameMessage, Route};
use crate::link::{FairQueue, STALE};
use crate::rate_limit::RateLimit;
use crate::{Error, Event, PeerId, Players, Who};

/// How far a guest runs ahead of its rate, and how far with its last words.
const BURST: Duration = Duration::from_secs(1);
const LAST_BURST: Duration = Duration::from_secs(4);
/// How far a host lets it. The network bunches up what was sent evenly.
const TOLERATED_BURST: Duration = Duration::from_secs(10);
/// A host that has been silent for this long may be lost, and all that it is sent with it.
const SUSPECT: Duration = Duration::from_millis(500);

/// A message, as its receiver gets it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Message<M> {
    /// The machine that sent it. No guest can forge that.
    pub from: PeerId,
    /// The players at that machine; none for a spectator or a dedicated server.
    pub players: Players,
    /// Whether it was for this machine alone.
    pub is_private: bool,
    /// What was sent. It may hold anything, so check it.
    pub value: M,
}

struct Outgoing {
    message: GameMessage,
    is_reliable: bool,
    queued: Duration,
}

#[derive(Default)]
pub(crate) struct Messenger {
    /// A guest's own, until the host can take them. They outlast a connection.
    outbox: VecDeque<Outgoing>,
    pace: RateLimit,
    inbox: FairQueue<GameMessage>,
    /// Those that the game has yet to hear that it missed.
    lost: u64,
}

impl Messenger {
    /// Sends a message to one machine, or for `None` to all others.
    pub(crate) fn send(
        &mut self,
        cx: &mut Context,
        attendance: &Attendance,
        to: Option<Who>,
        body: Arc<[u8]>,
        is_reliable: bool,
    ) -> Result<(), Error> {
        // A slot may change hands while the message is on its way.
        let to = match to {
            None | Some(Who::Host) => to,
            Some(who) => Some(receiver(cx, attendance, who).ok_or(Error::NotHere(who))?.into()),
        };
        let message = GameMessage { route: Route::To(to), body };
        let is_full = if cx.is_host() {
            let posts = || receivers(cx, attendance, cx.me, to).filter_map(|it| cx.peers.get(it));
            posts().next().is_some()
                && posts().all(|it| it.link.post.is_full_for(cx.me, is_reliable))
        } else {
            self.outbox.len() >= MAX_QUEUED_MESSAGES
        };
        if is_full {
            return Err(Error::QueueFull("messages"));
        }
        self.outbox.push_back(Outgoing { message, is_reliable, queued: cx.now });
        if cx.is_host() {
            self.update(cx, attendance, true);
        }
        Ok(())
    }

    /// Hands the outbox on, as far as the rate and the link to the host allow.
    pub(crate) fn update(&mut self, cx: &mut Context, attendance: &Attendance, is_admitted: bool) {
        if self.outbox.is_empty() {
            return;
        }
        self.outbox.retain(|it| it.is_reliable || cx.now <= it.queued + STALE);
        if cx.is_host() {
            while let Some(Outgoing { message, is_reliable, .. }) = self.outbox.pop_front() {
                self.pass_on(cx, attendance, cx.me, message, is_reliable);
            }
        } else if let Some(host) = cx.host_peer().filter(|_| is_admitted && !cx.has_lost_host()) {
            let patience = SUSPECT + Duration::from_secs_f64(host.link.meter.round_trip.mean);
            if host.silence() < patience && host.link.post.is_idle() {
                self.hand_to_host(cx, BURST);
            }
        }
    }

    /// Sends what it can ahead of a goodbye.
    pub(crate) fn flush(&mut self, cx: &mut Context) {
        self.hand_to_host(cx, LAST_BURST);
        self.outbox.clear();
    }

    pub(crate) fn on_message(
        &mut self,
        cx: &mut Context,
        attendance: &Attendance,
        from: PeerId,
        message: GameMessage,
        is_reliable: bool,
    ) {
        let (rate, is_host, now) = (cx.settings.message_budget, cx.is_host(), cx.now);
        let is_sound = rate > 0 && message.body.len() <= MAX_MESSAGE_BYTES;
        let is_from_host = cx.host() == Some(from);
        let Some(intake) = cx.peers.get_mut(from).map(|it| &mut it.link.post.intake) else {
            return;
        };
        match message.route {
            Route::From { peer, .. } if is_sound && is_from_host => {
                self.deliver(peer, message, is_reliable);
            }
            Route::To(_) if is_sound && is_host && intake.allows(now, TOLERATED_BURST) => {
                // Its clock may be faster than ours.
                intake.charge(now, message.cost(rate + rate / 8));
                self.pass_on(cx, attendance, from, message, is_reliable);
            }
            _ => cx.stats.refused += 1,
        }
    }

    pub(crate) fn on_lost(&mut self, count: u32) {
        self.lost = self.lost.saturating_add(count.into());
    }

    /// The oldest unread message. Only a game that reads them hears of those that it missed.
    pub(crate) fn next<M: DeserializeOwned>(&mut self, cx: &mut Context) -> Option<Message<M>> {
        if self.lost > 0 {
            cx.events.push(Event::MessagesLost { count: std::mem::take(&mut self.lost) });
        }
        loop {
            let GameMessage { route, body } = self.inbox.pop_oldest()?;
            match (route, rollstep_determinism::decode(&body)) {
                (Route::From { peer, players, is_private }, Ok(value)) => {
                    return Some(Message { from: peer, players, is_private, value });
                }
                _ => cx.stats.refused += 1,
            }
        }
    }

    fn hand_to_host(&mut self, cx: &mut Context, burst: Duration) {
        let (me, now, rate) = (cx.me, cx.now, cx.settings.message_budget);
        let Some(host) = cx.host_peer_mut().filter(|_| rate > 0) else { return };
        while let Some(next) = self.outbox.pop_front_if(|next| {
            self.pace.allows(now, burst) && !host.link.post.is_full_for(me, next.is_reliable)
        }) {
            self.pace.charge(now, next.message.cost(rate));
            host.link.post.push(now, me, next.message, next.is_reliable);
        }
    }

    fn pass_on(
        &mut self,
        cx: &mut Context,
        attendance: &Attendance,
        from: PeerId,
        mut message: GameMessage,
        is_reliable: bool,
    ) {
        let (Route::To(to), Some(card)) = (message.route, attendance.card(from)) else { return };
        message.route = Route::From { peer: from, players: card.players, is_private: to.is_some() };
        for id in receivers(cx, attendance, from, to) {
            if id == cx.me {
                self.deliver(from, message.clone(), is_reliable);
            } else if let Some(peer) = cx.peers.get_mut(id) {
                peer.link.post.push(cx.now, from, message.clone(), is_reliable);
            }
        }
    }

    fn deliver(&mut self, from: PeerId, message: GameMessage, is_reliable: bool) {
        // An unreliable one must not take a reliable one's place.
        if (is_reliable || !self.inbox.is_full()) && !self.inbox.push(from, message) {
            self.on_lost(1);
        }
    }
}

fn receiver(cx: &Context, attendance: &Attendance, who: Who) -> Option<PeerId> {
    attendance.find(cx, who).map(|(peer, _)| peer).filter(|&peer| attendance.card(peer).is_some())
}

fn receivers<'a>(
    cx: &Context,
    attendance: &'a Attendance,
    from: PeerId,
    to: Option<Who>,
) -> impl Iterator<Item = PeerId> + use<'a> {
    let all = to.is_none().then(|| attendance.ids().filter(move |&id| id != from));
    all.into_iter().flatten().chain(to.and_then(|who| receiver(cx, attendance, who)))
}
