//! What each peer may receive, and the datagrams that carry it both ways.

mod receiver;
mod sender;
mod uplink;
mod views;

use std::time::Duration;

pub(crate) use self::receiver::{accept_records, receive};
pub(crate) use self::sender::{Bulletin, Sender};
use crate::Tick;
use crate::context::{Context, Peer};
use crate::link::Repeater;
use crate::view::Viewer;

/// A peer that the host has given a state, and now owes the records after it.
pub(crate) struct Follower {
    /// The tick of that state.
    floor: Tick,
    /// For a spectator, by how many ticks its records are held back.
    spectator_delay: Option<u64>,
    records_out: Repeater,
    /// Set in a match with views. All that the peer is told of the world then comes from this.
    viewer: Option<Box<Viewer>>,
    /// When a view has to go even if the path is congested.
    view_overdue: Duration,
}

impl Follower {
    pub(crate) fn new(floor: Tick, spectator_delay: Option<u64>) -> Self {
        let (records_out, view_overdue) = Default::default();
        Self { floor, spectator_delay, records_out, viewer: None, view_overdue }
    }

    pub(crate) fn with_view(floor: Tick, viewer: Viewer) -> Self {
        Self { viewer: Some(Box::new(viewer)), ..Self::new(floor, None) }
    }
}

/// What a peer may be told of the match.
struct Allowance {
    /// The last confirmed tick that it may hear of.
    through: Tick,
    /// By how many ticks the clock that it is shown runs late.
    delay: u64,
    input_frames: bool,
    records: bool,
    hashes: bool,
}

/// `None` for a peer that may know nothing. Only a host has followers.
fn allowance(cx: &Context, peer: &Peer, follower: Option<&Follower>) -> Option<Allowance> {
    // One who is voted out may have won another election, and would take our head for one of its own.
    if !cx.life.is_in_match() || cx.is_voted_out(peer.id) && !cx.life.is_decided() {
        return None;
    }
    let (head, is_mesh) = (cx.head(), cx.settings.is_mesh());
    let is_fellow_member = is_mesh && peer.input_frames.is_some();
    if !cx.is_host() {
        return (is_fellow_member || cx.host() == Some(peer.id)).then(|| Allowance {
            through: head,
            delay: 0,
            input_frames: (is_fellow_member || !is_mesh) && cx.seat().is_some(),
            records: false,
            hashes: false,
        });
    }
    let &Follower { floor, spectator_delay, .. } = follower?;
    // A spectator can't tell which ticks an election may void. Once the match is over, a delay has nothing left to hide.
    let through = match spectator_delay {
        None => head,
        Some(_) if cx.log.head().is_last() => cx.stable_tick(),
        Some(delay) => cx.stable_tick().min(head - delay),
    };
    let assembles_records = is_mesh
        && !peer.report.wants_records()
        && peer.input_frames.as_ref().is_some_and(|it| peer.report.head() + 1 >= it.tenure.1);
    Some(Allowance {
        through: through.max(floor),
        delay: spectator_delay.unwrap_or(0),
        input_frames: is_fellow_member && cx.seat().is_some(),
        records: !assembles_records,
        hashes: !cx.settings.has_views(),
    })
}

/// Forgets the records that nobody can ask for any more, and returns the oldest that is kept.
/// `followers_need` and `own_need` are the oldest that others and this participant still lack.
pub(crate) fn forget_records(
    cx: &mut Context,
    followers_need: Option<Tick>,
    own_need: Tick,
) -> Tick {
    let recent = cx.head() - cx.history();
    let wanted = followers_need.map_or(recent, |need| need.min(recent));
    let oldest = wanted.max(cx.log.backlog_floor()).min(own_need);
    cx.log.drop_before(oldest);
    oldest
}
