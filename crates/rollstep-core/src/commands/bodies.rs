//! Sending and receiving the bodies of large commands.

use std::sync::Arc;
use std::time::Duration;

use crate::context::{Context, Peer};
use crate::limits::{MAX_COMMAND_BYTES, MAX_HELD_BODY_BYTES};
use crate::link::message::{Message, Parcel};
use crate::link::{Cargo, Download};
use crate::record::StoredBody;
use crate::{CommandId, Error, PeerId, Player};

pub(crate) struct LargeCommand {
    pub(crate) id: CommandId,
    pub(crate) player: Option<Player>,
    pub(crate) body: Arc<[u8]>,
}

/// Queues a body for `peer`, and returns the transfer's number.
pub(crate) fn announce_body(peer: &mut Peer, body: &StoredBody, round: u8, now: Duration) -> u64 {
    let parcel = Parcel { length: body.bytes.len() as u64, digest: body.digest };
    let announcement = Message::Body { round, id: body.id, player: body.player, parcel };
    peer.link.uploads.push(now, announcement, Arc::new(body.bytes.clone()))
}

/// Accepts the announcement of a body, if it is within the limit and `from` may send it.
pub(crate) fn expect_body(
    cx: &mut Context,
    from: PeerId,
    cargo: Cargo,
    parcel: Parcel,
    may_send: bool,
) -> bool {
    let is_accepted = may_send && parcel.length <= MAX_COMMAND_BYTES as u64;
    match cx.peers.get_mut(from).filter(|_| is_accepted) {
        Some(peer) => peer.link.download = Some(Download::new(cargo, parcel)),
        None => cx.stats.refused += 1,
    }
    is_accepted
}

/// A guest keeps what the host has passed on, for the record that will name it.
pub(crate) fn store_body(cx: &mut Context, LargeCommand { id, player, body }: LargeCommand) {
    if cx.log.bodies.size() >= MAX_HELD_BODY_BYTES {
        return cx.fail(Error::Protocol("it sent more large commands than can be held"));
    }
    cx.log.bodies.insert(id, player, body);
}

/// A guest hands its own to the host.
pub(crate) fn upload_body(cx: &mut Context, command: LargeCommand) {
    let body = cx.log.bodies.insert(command.id, command.player, command.body);
    if let Some(host) = cx.life.host().and_then(|host| cx.peers.get_mut(host)) {
        announce_body(host, body, cx.life.round(), cx.now);
    }
}
