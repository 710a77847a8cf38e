//! The host's part in commands: passing large bodies on, and telling senders their outcomes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::Outbox;
use crate::context::{Context, Peer};
use crate::limits::{
    COMMANDS_IN_FLIGHT, MAX_COMMAND_BYTES, MAX_HELD_BODY_BYTES, MAX_QUEUED_COMMANDS,
};
use crate::link::message::{Message, Parcel, ToGuest};
use crate::link::{Cargo, Download};
use crate::record::{StoredBody, Tenure};
use crate::timeline::Settled;
use crate::wire::Op;
use crate::{CommandId, Error, Outcome, PeerId, Player, Tick};

/// The rate at which one machine's large commands are let through.
const BYTES_PER_SECOND: u64 = 1 << 20;
/// How far a machine may be ahead of that rate. An honest one is only after sending a body again.
const BURST: Duration = Duration::from_secs(4);
/// Bodies of one seat that wait for their turn. An honest one has more than one only after a restart.
const MOST_WAITING: usize = 4;
/// A server names a body after this long even if a slow client lacks it.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// A body that is on its way to the others.
struct BodyTransfer {
    id: CommandId,
    op: Op<'static>,
    sender: Tenure,
    transfers: Vec<(PeerId, u64)>,
    not_before: Duration,
    is_named: bool,
}

#[derive(Default)]
pub(crate) struct CommandRelay {
    /// At most one for each sender.
    bodies: Vec<BodyTransfer>,
    /// The next outcome that each sender is owed.
    awaited: BTreeMap<PeerId, CommandId>,
    epoch: u32,
}

impl CommandRelay {
    /// Accepts the announcement of a body, if it comes from the host or is its sender's turn.
    pub(crate) fn on_announcement(
        &mut self,
        cx: &mut Context,
        from: PeerId,
        id: CommandId,
        player: Option<Player>,
        parcel: Parcel,
    ) {
        let is_its_turn = cx.is_host()
            && cx.roster().active_seat(from).is_some_and(|seat| {
                let ahead = id.number.wrapping_sub(seat.next_command) as usize;
                let is_busy = |body: &BodyTransfer| body.sender == seat.tenure() && !body.is_named;
                let waiting = cx
                    .log
                    .bodies
                    .unspent(cx.roster())
                    .filter(|it| it.id.seat == id.seat && it.id != id);
                seat.id == id.seat
                    && ahead < COMMANDS_IN_FLIGHT
                    && !self.bodies.iter().any(is_busy)
                    && cx.peers.get(from).is_some_and(|it| it.bodies_paid_until <= cx.now + BURST)
                    && waiting.count() < MOST_WAITING
            });
        let is_accepted =
            parcel.length <= MAX_COMMAND_BYTES as u64 && (is_its_turn || cx.host() == Some(from));
        match cx.peers.get_mut(from).filter(|_| is_accepted) {
            Some(peer) => {
                peer.bodies_paid_until = peer.bodies_paid_until.max(cx.now) + cost(parcel.length);
                peer.link.download = Some(Download::new(Cargo::Body(id, player), parcel));
            }
            None => cx.stats.refused += 1,
        }
    }

    pub(crate) fn on_body(
        &mut self,
        cx: &mut Context,
        id: CommandId,
        player: Option<Player>,
        bytes: Arc<[u8]>,
    ) {
        self.follow_epoch(cx);
        let seat = cx.roster().seat(id.seat).copied();
        let is_host = cx.is_host();
        // Replacing a body whose digest is in an input frame would leave everybody waiting for the old one.
        let is_named = self.bodies.iter().any(|body| body.id == id && body.is_named);
        if is_host && (is_named || seat.is_none_or(|seat| id.number < seat.next_command)) {
            return;
        }
        if !is_host && cx.log.bodies.size() >= MAX_HELD_BODY_BYTES {
            return cx.fail(Error::Protocol("it sent more large commands than can be held"));
        }
        let body = cx.log.bodies.insert(id, player, bytes);
        let Some(seat) = seat.filter(|_| is_host) else { return };
        let receivers =
            cx.peers.iter_mut().filter(|peer| peer.follower.is_some() && peer.id != seat.peer);
        let transfers =
            receivers.map(|peer| (peer.id, announce_body(peer, body, cx.round, cx.now))).collect();
        let pause = cost(body.bytes.len() as u64);
        self.bodies.retain(|body| body.id.seat != id.seat);
        self.bodies.push(BodyTransfer {
            id,
            op: Op::LargeCommand { id, player, digest: body.digest },
            sender: seat.tenure(),
            transfers,
            not_before: cx.now + pause,
            is_named: false,
        });
    }

    pub(crate) fn on_await(&mut self, cx: &Context, from: PeerId, id: CommandId) {
        self.follow_epoch(cx);
        if let Some(seat) = cx.roster().active_seat(from).filter(|seat| seat.id == id.seat) {
            let number =
                id.number.max(seat.next_command.saturating_sub(MAX_QUEUED_COMMANDS as u32));
            self.awaited.insert(from, CommandId { number, ..id });
        }
    }

    /// `is_secure` says that no other host can have been elected unnoticed.
    pub(crate) fn update(
        &mut self,
        cx: &mut Context,
        outbox: &mut Outbox,
        settled: &Settled,
        is_secure: bool,
    ) {
        self.follow_epoch(cx);
        if let Some(pending) = outbox.next_upload(cx) {
            let (id, player, bytes) = (pending.id, pending.player, pending.body.clone());
            if let Some(host) = cx.host().and_then(|host| cx.peers.get_mut(host)) {
                announce_body(host, cx.log.bodies.insert(id, player, bytes), cx.round, cx.now);
            } else {
                self.on_body(cx, id, player, bytes);
            }
        }
        if cx.is_host() && !(self.bodies.is_empty() && self.awaited.is_empty() && outbox.is_empty())
        {
            self.name_delivered(cx);
            if is_secure || cx.is_decided {
                self.tell_outcomes(cx, outbox, settled);
            }
        }
    }

    fn follow_epoch(&mut self, cx: &Context) {
        if std::mem::replace(&mut self.epoch, cx.epoch) != cx.epoch {
            self.bodies.clear();
            self.awaited.clear();
        }
    }

    /// Names each body that every player has, so that nobody stalls on it.
    fn name_delivered(&mut self, cx: &mut Context) {
        self.bodies.retain_mut(|body| {
            let seat = cx.roster().active().find(|seat| seat.tenure() == body.sender);
            let Some(seat) = seat.filter(|seat| seat.next_command <= body.id.number) else {
                return false;
            };
            let lacks_it = |&(peer, transfer): &(PeerId, u64)| {
                cx.roster().active_seat(peer).is_some()
                    && cx
                        .peers
                        .get(peer)
                        .is_some_and(|peer| !peer.link.uploads.is_delivered(transfer))
            };
            let has_waited_enough =
                !cx.settings.is_mesh() && cx.now > body.not_before + LONGEST_WAIT;
            if !body.is_named
                && seat.next_command == body.id.number
                && cx.now >= body.not_before
                && !cx.roster().paused
                && (has_waited_enough || !body.transfers.iter().any(lacks_it))
                // Guests keep them too, and must not run out of room.
                && cx.log.bodies.spent_size() < MAX_HELD_BODY_BYTES / 2
            {
                body.is_named = true;
                cx.host_ops.push_back(body.op);
            }
            true
        });
    }

    /// Outcomes come from the host's state, and only for ticks that no election can take back.
    fn tell_outcomes(&mut self, cx: &mut Context, outbox: &mut Outbox, settled: &Settled) {
        let members =
            cx.roster().active().filter(|seat| cx.settings.is_mesh() && seat.peer != cx.me);
        let slowest = members
            .map(|seat| cx.peers.get(seat.peer).map_or(Tick::new(0), |peer| peer.head))
            .min();
        let stable = match slowest.filter(|_| !cx.is_decided) {
            Some(slowest) => slowest.max(cx.head() - cx.settings.max_lead()),
            None => cx.head(),
        };
        let outcome = |id: CommandId| -> Option<Outcome> {
            settled.record.roster.seat(id.seat).filter(|seat| id.number < seat.next_command)?;
            Some(settled.outcomes.get(id)).filter(|outcome| outcome.tick() <= Some(stable))
        };
        while let Some((id, outcome)) = outbox.first_open().and_then(|id| Some((id, outcome(id)?)))
        {
            outbox.resolve(id, outcome);
        }
        self.awaited.retain(|&peer, id| {
            let Some(peer) = cx.peers.get_mut(peer).filter(|peer| peer.follower.is_some()) else {
                return false;
            };
            while !peer.link.is_clogged()
                && let Some(outcome) = outcome(*id)
            {
                peer.link.send(ToGuest::Outcome(*id, outcome));
                id.number += 1;
            }
            true
        });
    }
}

fn cost(bytes: u64) -> Duration {
    Duration::from_millis(bytes * 1000 / BYTES_PER_SECOND)
}

/// Queues a body for `peer`, and returns the transfer's number.
pub(crate) fn announce_body(peer: &mut Peer, body: &StoredBody, round: u8, now: Duration) -> u64 {
    let parcel = Parcel { length: body.bytes.len() as u64, digest: body.digest };
    let announcement = Message::Body { round, id: body.id, player: body.player, parcel };
    peer.link.uploads.push(now, announcement, Arc::new(body.bytes.clone()))
}
