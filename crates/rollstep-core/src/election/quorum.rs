//! Which part of a mesh may carry on. No two disjoint parts ever both may.

use crate::context::{Context, Resignation};
use crate::limits::MAX_MESH_PLAYERS;
use crate::link::message::Voter;
use crate::record::Seat;
use crate::wire::Ballot;
use crate::{PeerId, Tick};

/// A host may have no player.
pub(super) const MAX_VOTERS: usize = MAX_MESH_PLAYERS + 1;

/// The members as this participant's records and last election have them, oldest first.
pub(super) fn voters(cx: &Context) -> Vec<Voter> {
    // Nobody confirms further ahead of another member than this, so older news is known to all.
    let old_news = (cx.head() - 2 * cx.settings.max_lead()).max(cx.settings.first_tick);
    let known_to = |seat: &Seat| {
        let stated = cx.peers.get(seat.peer).and_then(|peer| peer.report.stated_head());
        // One that does not know of its own seat leads no election.
        stated.unwrap_or_default().max(old_news).max(seat.joined)
    };
    let others = cx.roster().active().filter(|seat| seat.peer != cx.me);
    let common_knowledge = others.map(known_to).fold(cx.head(), Tick::min);
    let members = cx.roster().active().filter(|seat| !cx.is_voted_out(seat.peer));
    members
        .map(|seat| Voter {
            peer: seat.peer,
            players: seat.players.len() as u8,
            newcomer_since: Some(seat.joined).filter(|&joined| joined > common_knowledge),
        })
        .collect()
}

/// Whether the voters for whom `stays` holds have more than half of the players, or half and the host.
///
/// The other side may not know of recent joins, so it must hold before each of those as well.
/// Those who have `resigned` can't be on the other side, and don't count.
pub(super) fn is_quorum(
    voters: &[Voter],
    host: PeerId,
    stays: impl Fn(PeerId) -> bool,
    resigned: impl Fn(PeerId) -> bool,
) -> bool {
    let holds_as_of = |known: Option<Tick>| {
        let counted =
            voters.iter().filter(|voter| voter.newcomer_since <= known && !resigned(voter.peer));
        let margin: i32 = counted
            .map(|voter| i32::from(voter.players) * if stays(voter.peer) { 1 } else { -1 })
            .sum();
        margin > 0 || margin == 0 && stays(host)
    };
    voters.iter().map(|voter| voter.newcomer_since).all(holds_as_of)
}

/// Whether this host and the members who have confirmed its last tick are enough that no election
/// can be won without one of them.
pub(crate) fn is_head_backed(cx: &Context) -> bool {
    let has_confirmed = |id| {
        id == cx.me
            || cx.peers.get(id).is_some_and(|peer| peer.report.stated_head() == Some(cx.head()))
    };
    let (voters, ballot) = (voters(cx), cx.life.ballot().unwrap_or_default());
    is_quorum(&voters, cx.me, has_confirmed, |id| has_resigned(cx, id, ballot))
        || lacks_only_restarted(cx, &voters, ballot, has_confirmed)
}

/// Whether every voter stays, has resigned, or was restarted.
///
/// A restarted member may have voted anywhere before it forgot, so it can't be counted out like one
/// that has resigned. But if nobody else is missing, no other side is left that it could have helped.
pub(super) fn lacks_only_restarted(
    cx: &Context,
    voters: &[Voter],
    ballot: Ballot,
    stays: impl Fn(PeerId) -> bool,
) -> bool {
    let was_restarted = |id| matches!(resignation(cx, id), Some(Resignation::Restart(_)));
    let missing = || voters.iter().map(|voter| voter.peer).filter(|&id| !stays(id));
    missing().any(was_restarted)
        && missing().all(|id| was_restarted(id) || has_resigned(cx, id, ballot))
}

/// Whether `peer` gave up its seat without having followed any election after `ballot`.
pub(super) fn has_resigned(cx: &Context, peer: PeerId, ballot: Ballot) -> bool {
    match resignation(cx, peer) {
        Some(Resignation::Goodbye(followed) | Resignation::Withdrawal(_, followed)) => {
            followed <= ballot
        }
        _ => false,
    }
}

/// It lapses with the peer's next seat.
fn resignation(cx: &Context, peer: PeerId) -> Option<Resignation> {
    cx.peers.get(peer)?.resignation().filter(|resignation| match resignation {
        Resignation::Goodbye(_) => true,
        Resignation::Withdrawal(tenure, _) | Resignation::Restart(tenure) => {
            let seat = cx.roster().seats.iter().find(|seat| seat.peer == peer);
            seat.is_none_or(|seat| seat.tenure() == *tenure)
        }
    })
}
