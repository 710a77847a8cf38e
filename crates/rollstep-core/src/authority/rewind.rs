//! How far back a server lets a client's shots be judged.

use std::time::Duration;

use crate::context::{Context, Peer};

/// Between a record's arrival and the answer to it, a client buffers the record, draws it, reads
/// input and waits to send. That takes this many of the intervals between datagrams,
const INTERVALS: u32 = 3;
/// and this much for its frames and for repeats.
const ALLOWANCE: Duration = Duration::from_millis(50);
/// A limit falls by one tick in this many, which is as fast as a client's clock follows.
const FALL_INTERVAL: u64 = 20;

/// The limit, in ticks, that follows `old` for a player at `peer`. The first follows 0.
pub(super) fn next_limit(cx: &Context, peer: &Peer, old: u16) -> u16 {
    let (settings, round_trip) = (&cx.settings, &peer.link.meter.round_trip);
    let link = Duration::from_secs_f64(round_trip.upper_bound());
    let interval = settings.send_interval().max(settings.tick_length());
    // A delay that the match imposes holds the picture back, however short the link is.
    let imposed = settings.fixed_delay.map_or(0, |delay| u64::from(delay + INTERVALS));
    let needed = settings.ticks(link + INTERVALS * interval + ALLOWANCE).max(imposed);
    // A client draws between two views, and stays behind by one more in case that is lost.
    let needed = needed + 2 * (settings.view_ticks() - 1);
    let needed = needed.min(cx.roster().max_rewind.into()) as u16;
    // Every change costs the clients a rollback, so it does not follow a flicker of one tick.
    let may_fall = needed + 1 < old && cx.head().get().is_multiple_of(FALL_INTERVAL);
    needed.max(old - u16::from(may_fall))
}
