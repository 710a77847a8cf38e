//! One guest's way into its seat and out of it, as the host sees it.

use std::time::Duration;

use super::liveness::STRANGERS_STAY;
use crate::commands::announce_body;
use crate::context::{Context, Follower, Network};
use crate::game::world::World;
use crate::limits::MAX_BACKLOG_BYTES;
use crate::link::message::{Message, ToGuest};
use crate::record::{Roster, Seat};
use crate::repair::Captures;
use crate::timeline::Timeline;
use crate::wire::Op;
use crate::{LeaveReason, PeerId, Players, Refusal, Tick};

/// Time for a refusal to get through before the connection is closed.
const LAST_WORD: Duration = Duration::from_secs(2);
/// A joiner gets this long to catch up, and a second for each `SLOWEST_TRANSFER` bytes of state.
const CATCHING_UP: Duration = Duration::from_secs(120);
const SLOWEST_TRANSFER: u64 = 16 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// Needs a state.
    Waiting,
    Loading {
        tick: Tick,
        deadline: Duration,
    },
    /// Has caught up, and needs a seat.
    Ready,
    /// Its seat is ordered, and not confirmed yet.
    Seating,
    /// Plays or watches.
    In,
    /// Its leaving is ordered.
    Leaving,
}

pub(super) struct Guest {
    pub(super) stage: Stage,
    pub(super) players: Players,
    pub(super) last_input: Tick,
    /// By this tick it was out of any seat that it had before.
    pub(super) admitted: Tick,
    /// Whether it had a seat when last looked at.
    pub(super) was_seated: bool,
}

impl Guest {
    /// Returns false once its seat is gone.
    pub(super) fn follow_seat(&mut self, cx: &Context, id: PeerId) -> bool {
        let is_seated = cx.is_in_match && cx.roster().active_seat(id).is_some();
        if is_seated && self.stage == Stage::Seating {
            self.stage = Stage::In;
        }
        is_seated || !std::mem::replace(&mut self.was_seated, is_seated)
    }

    /// Starts to remove it if it has gone or fallen behind. Returns false if that is all there is to do.
    pub(super) fn check_health(&mut self, cx: &mut Context, net: &dyn Network, id: PeerId) -> bool {
        self.was_seated = cx.is_in_match && cx.roster().active_seat(id).is_some();
        let (oldest, now) = (cx.log.feed().first(), cx.now);
        let is_overdue = matches!(self.stage, Stage::Loading { deadline, .. } if now > deadline);
        let is_too_slow = cx.is_in_match
            && cx.peers.get(id).is_some_and(|peer| {
                let is_beyond_reach =
                    peer.head + 1 < oldest || peer.link.uploads.backlog() > MAX_BACKLOG_BYTES;
                peer.follower.is_some() && (is_overdue || is_beyond_reach)
            });
        let Some(reason) = cx.gone(id).or(is_too_slow.then_some(LeaveReason::TimedOut)) else {
            return true;
        };
        if self.was_seated {
            // In a mesh an election does the rest, and silence may yet end before it can.
            let is_sealed =
                !cx.settings.is_mesh() && self.stage != Stage::Leaving && !cx.log.head().is_last();
            if is_sealed {
                self.stage = Stage::Leaving;
                cx.host_ops.push_back(Op::Leave { peer: id, reason });
            }
            if let Some(peer) = cx.peers.get_mut(id).filter(|_| is_sealed || is_too_slow) {
                peer.expel(reason);
            }
        } else if self.stage != Stage::Seating {
            let notice = Message::Dropped { tick: cx.head(), host: cx.host_address(net) };
            if is_too_slow {
                dismiss(cx, id, ToGuest::TooSlow.into());
            } else if let Some(peer) = cx.peers.get_mut(id) {
                peer.follower = None;
                peer.link.uploads.cancel();
                if peer.expelled.is_none() {
                    peer.link.send(notice);
                    peer.forget_at = Some(now + cx.settings.grace.max(STRANGERS_STAY));
                }
            }
            return false;
        }
        true
    }

    pub(super) fn welcome(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        timeline: &Timeline,
        captures: &mut Captures,
        id: PeerId,
    ) {
        if cx.peers.get(id).is_none_or(|peer| cx.now < peer.next_welcome) {
            return;
        }
        // The state must show its seat as it is now, or it would make input frames for one that is gone.
        let seat = cx.roster().active_seat(id);
        if timeline.settled.tick() < seat.map_or(self.admitted, |seat| seat.joined) {
            return;
        }
        let tenure = |roster: &Roster| roster.active_seat(id).map(Seat::tenure);
        // A delayed spectator holds on to a state for minutes, which a player would have to catch up on.
        let may_be_old = self.players.is_empty() || cx.settings.spectator_delay.is_zero();
        let shared = captures.in_use(cx).filter(|capture| {
            capture.record.tick + 1 >= cx.log.feed().first()
                && (may_be_old || capture.record.tick + cx.history() >= cx.head())
                && tenure(&capture.record.roster) == tenure(cx.roster())
        });
        let capture = match shared.map_or_else(
            || captures.since(cx, world, &timeline.settled, timeline.settled.tick()),
            Ok,
        ) {
            Ok(capture) => capture,
            Err(error) if cx.has_started => {
                return dismiss(cx, id, Message::Refused(Refusal::Denied(error.to_string())));
            }
            Err(error) => return cx.fail(error),
        };
        let (tick, now, round, has_started) =
            (capture.record.tick, cx.now, cx.round, cx.has_started);
        let delay =
            if self.players.is_empty() { cx.settings.spectator_delay } else { Duration::ZERO };
        let Some(peer) = cx.peers.get_mut(id) else { return };
        peer.restart(tick);
        peer.follower = Some(Follower::new(tick, cx.settings.ticks(delay)));
        peer.link.uploads.cancel();
        peer.link.uploads.delay = delay;
        let (record, chain, parcel) = (capture.record.clone(), capture.chain, capture.parcel);
        let roster = record.roster.clone();
        peer.link.uploads.push(
            now,
            ToGuest::Welcome { round, record, chain, parcel }.into(),
            capture,
        );
        for body in cx.log.bodies.unspent(&roster) {
            announce_body(peer, body, round, now);
        }
        // Asking again and again costs the host a megabyte a second at most.
        peer.next_welcome = now + Duration::from_millis(500 + parcel.length / 1000);
        let patience = if has_started || !self.was_seated { CATCHING_UP } else { STRANGERS_STAY };
        let deadline = now
            + delay
            + cx.settings.timeout
            + patience
            + Duration::from_secs(parcel.length / SLOWEST_TRANSFER);
        self.stage = Stage::Loading { tick, deadline };
    }

    pub(super) fn offer_seat(&mut self, cx: &mut Context, id: PeerId) {
        let is_running = !cx.roster().paused && !cx.is_frozen;
        let Some(peer) = cx.peers.get_mut(id).filter(|_| is_running) else { return };
        peer.withdrawn = None;
        // The news has to reach the joiner, and its first input frame everybody else.
        let round_trip = peer.link.meter.round_trip;
        let trips = if cx.settings.is_mesh() { 2.0 } else { 1.0 };
        let notice = cx
            .settings
            .ticks(Duration::from_secs_f64(trips * (round_trip.mean + 4.0 * round_trip.deviation)));
        let latest = cx.input_frames.end() + 2 * cx.settings.max_lead();
        let first_input = (cx.input_frames.end() + notice + 4).max(self.last_input + 1).min(latest);
        cx.host_ops.push_back(Op::Join { peer: id, players: self.players, first_input });
        self.stage = Stage::Seating;
    }
}

/// Tells a peer why it has no place here, and closes its connection soon after.
pub(crate) fn dismiss(cx: &mut Context, id: PeerId, last_word: Message) {
    if let Some(peer) = cx.peers.get_mut(id) {
        tracing::debug!(peer = ?id, ?last_word, "dismissed");
        peer.link.uploads.cancel();
        peer.link.send(last_word);
        peer.expel(LeaveReason::TimedOut);
        peer.follower = None;
        peer.forget_at = Some(peer.forget_at.unwrap_or(Duration::MAX).min(cx.now + LAST_WORD));
    }
}
