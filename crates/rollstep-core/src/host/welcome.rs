//! Sends a guest the state that it starts from.

use std::sync::Arc;
use std::time::Duration;

use super::captures::{Capture, Captures, Purpose};
use super::guest::{Following, Guest, Stage};
use crate::commands::announce_body;
use crate::context::Context;
use crate::game::world::World;
use crate::link::message::{ToGuest, Welcome};
use crate::record::{Roster, Seat};
use crate::replication::Follower;
use crate::roster::STRANGERS_STAY;
use crate::timeline::Settled;
use crate::view::Viewer;
use crate::{Error, Tick};

/// A joiner gets this long to catch up, and a second for each `SLOWEST_TRANSFER` bytes of state.
const CATCHING_UP: Duration = Duration::from_secs(120);
const SLOWEST_TRANSFER: u64 = 16 << 10;

impl Guest {
    pub(super) fn welcome(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        settled: &Settled,
        captures: &mut Captures,
        has_started: bool,
    ) {
        let id = self.id;
        if cx.peers.get(id).is_none() || !self.budgets.states.allows(cx.now, Duration::ZERO) {
            return;
        }
        // The state must show its seat as it is now, or it would make input frames for one that is gone.
        let seat = cx.roster().active_seat(id);
        if settled.tick() < seat.map_or(self.admitted, |seat| seat.joined.max(self.admitted)) {
            return;
        }
        let made = if cx.settings.has_views() {
            self.stay = self.stay.wrapping_add(1);
            let made = Viewer::new(world, &settled.record, (id, self.players), self.stay);
            made.map(|(viewer, record, part)| (Capture::new(record, 0, part), Some(viewer)))
        } else {
            self.capture(cx, world, settled, captures).map(|capture| (capture, None))
        };
        let (capture, viewer) = match made {
            Ok(made) => made,
            Err(error) if has_started => return self.deny(cx, &error),
            Err(error) => return cx.fail(error),
        };
        let (tick, now, round) = (capture.record.tick, cx.now, cx.life.round());
        let delay =
            if self.players.is_empty() { cx.settings.spectator_delay } else { Duration::ZERO };
        let Some(peer) = cx.peers.get_mut(id) else { return };
        peer.restart(tick);
        peer.link.uploads.cancel();
        peer.link.uploads.delay = delay;
        let (record, chain, parcel) = (capture.record.clone(), capture.chain, capture.parcel);
        let roster = record.roster.clone();
        let outcomes = settled.outcomes.for_guest(&cx.settings, Tick::new(0), tick);
        let welcome = Welcome { round, record, chain, parcel, outcomes };
        let follower = if let Some(viewer) = viewer {
            peer.link.uploads.push(now, ToGuest::ViewWelcome(welcome, self.stay).into(), capture);
            Follower::with_view(tick, viewer)
        } else {
            peer.link.uploads.push(now, ToGuest::Welcome(welcome).into(), capture);
            for body in cx.log.bodies.unspent(&roster) {
                announce_body(peer, body, round, now);
            }
            Follower::new(tick, self.players.is_empty().then(|| cx.settings.ticks(delay)))
        };
        self.following = Some(Following::new(follower));
        // Asking again and again costs the host a megabyte a second at most.
        self.budgets.states.charge(now, Duration::from_millis(500 + parcel.length / 1000));
        let patience = if has_started || !self.was_seated { CATCHING_UP } else { STRANGERS_STAY };
        let deadline = now
            + delay
            + cx.settings.timeout
            + patience
            + Duration::from_secs(parcel.length / SLOWEST_TRANSFER);
        self.stage = Stage::Loading { tick, deadline };
    }

    /// The whole state: one that others are being sent, if that will do.
    fn capture(
        &self,
        cx: &Context,
        world: &dyn World,
        settled: &Settled,
        captures: &mut Captures,
    ) -> Result<Arc<Capture>, Error> {
        let tenure = |roster: &Roster| roster.active_seat(self.id).map(Seat::tenure);
        // A delayed spectator holds on to a state for minutes, which a player would have to catch up on.
        let may_be_old = self.players.is_empty() || cx.settings.spectator_delay.is_zero();
        let shared = captures.in_use(Purpose::Welcome).filter(|capture| {
            capture.record.tick + 1 >= cx.log.feed().first()
                && (may_be_old || capture.record.tick + cx.history() >= cx.head())
                && tenure(&capture.record.roster) == tenure(cx.roster())
                // One who comes back after the end still has its seat, but not the input that it gave.
                && (tenure(cx.roster()).is_none() || capture.record.tick >= self.admitted)
        });
        shared.map_or_else(
            || captures.since(cx, world, settled, settled.tick(), Purpose::Welcome),
            Ok,
        )
    }
}
