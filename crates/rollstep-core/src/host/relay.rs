//! Passes the bodies of large commands on to the guests, and then names them in a record.

use std::time::Duration;

use super::Host;
use crate::authority::HostOps;
use crate::commands::{LargeCommand, announce_body, expect_body};
use crate::context::Context;
use crate::limits::{COMMANDS_IN_FLIGHT, MAX_HELD_BODY_BYTES};
use crate::link::Cargo;
use crate::link::message::Parcel;
use crate::record::Tenure;
use crate::wire::Op;
use crate::{CommandId, PeerId, Player};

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
pub(super) struct CommandRelay {
    /// At most one for each sender.
    bodies: Vec<BodyTransfer>,
}

impl Host {
    /// Accepts the announcement of a body, if it is its sender's turn.
    pub(crate) fn on_body_announced(
        &mut self,
        cx: &mut Context,
        from: PeerId,
        id: CommandId,
        player: Option<Player>,
        parcel: Parcel,
    ) {
        let budget = self.guests.get_mut(&from).map(|guest| &mut guest.budgets.bodies);
        let budget =
            budget.filter(|it| it.allows(cx.now, BURST) && self.relay.has_room(cx, from, id));
        if expect_body(cx, from, Cargo::Body(id, player), parcel, budget.is_some()) {
            budget.into_iter().for_each(|budget| budget.charge(cx.now, cost(parcel.length)));
        }
    }

    pub(crate) fn relay_body(&mut self, cx: &mut Context, command: LargeCommand) {
        let LargeCommand { id, player, body } = command;
        // Replacing a body whose digest is in an input frame would leave everybody waiting for the old one.
        let is_named = self.relay.bodies.iter().any(|body| body.id == id && body.is_named);
        let seat = cx.roster().seat(id.seat).filter(|seat| id.number >= seat.next_command);
        let Some(&seat) = seat.filter(|_| !is_named) else { return };
        let body = cx.log.bodies.insert(id, player, body);
        let is_receiver =
            |id| self.is_followed_by(id) && id != seat.peer && !cx.settings.has_views();
        let receivers = cx.peers.iter_mut().filter(|peer| is_receiver(peer.id));
        let round = cx.life.round();
        let transfers =
            receivers.map(|peer| (peer.id, announce_body(peer, body, round, cx.now))).collect();
        self.relay.bodies.retain(|body| body.id.seat != id.seat);
        self.relay.bodies.push(BodyTransfer {
            id,
            op: Op::LargeCommand { id, player, digest: body.digest },
            sender: seat.tenure(),
            transfers,
            not_before: cx.now + cost(body.bytes.len() as u64),
            is_named: false,
        });
    }

    pub(crate) fn name_delivered_bodies(&mut self, cx: &Context) {
        let is_player = |peer| self.guests.get(&peer).is_some_and(|guest| guest.is_player(cx));
        self.relay.name_delivered(cx, &mut self.ops, is_player);
    }
}

impl CommandRelay {
    /// Its transfers have ended with its connection. It gets the bodies again with its next state.
    pub(super) fn forget(&mut self, peer: PeerId) {
        self.bodies.iter_mut().for_each(|body| body.transfers.retain(|(to, _)| *to != peer));
    }

    fn has_room(&self, cx: &Context, from: PeerId, id: CommandId) -> bool {
        let Some(seat) = cx.roster().active_seat(from) else { return false };
        let ahead = id.number.wrapping_sub(seat.next_command) as usize;
        let is_busy = |body: &BodyTransfer| body.sender == seat.tenure() && !body.is_named;
        let unspent = cx.log.bodies.unspent(cx.roster());
        seat.id == id.seat
            && ahead < COMMANDS_IN_FLIGHT
            && !self.bodies.iter().any(is_busy)
            && unspent.filter(|it| it.id.seat == id.seat && it.id != id).count() < MOST_WAITING
    }

    /// Names each body that every player has, so that nobody stalls on it.
    fn name_delivered(
        &mut self,
        cx: &Context,
        ops: &mut HostOps,
        is_player: impl Fn(PeerId) -> bool,
    ) {
        self.bodies.retain_mut(|body| {
            let seat = cx.roster().active().find(|seat| seat.tenure() == body.sender);
            let Some(seat) = seat.filter(|seat| seat.next_command <= body.id.number) else {
                return false;
            };
            let lacks_it = |&(peer, transfer): &(PeerId, u64)| {
                is_player(peer)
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
                ops.push(body.op);
            }
            true
        });
    }
}

fn cost(bytes: u64) -> Duration {
    Duration::from_millis(bytes * 1000 / BYTES_PER_SECOND)
}
