//! Ties the parts together, in the order in which an update runs them.

mod api;
mod dispatch;
mod exchange;
mod files;
#[cfg(any(test, fuzzing))]
pub(crate) mod hostile;

use std::time::Duration;

pub use self::api::Engine;
use self::exchange::{Bulletin, Exchange, forget_history};
use crate::authority::{Authority, Controls, InputPredictor};
use crate::commands::{CommandRelay, Outbox};
use crate::context::{Context, Network};
use crate::game::world::World;
use crate::journal::Journal;
use crate::link::message::Goodbye;
use crate::pacing::{Pacer, Stalls};
use crate::repair::{Captures, RepairClient, RepairServer};
use crate::roster::{
    Admission, Departure, Election, Ending, Membership, Seating, answer_seekers, watch_peers,
};
use crate::timeline::Timeline;
use crate::wire::Ballot;
use crate::{PeerId, Tick};

/// Time-outs and policies are looked at this often, unless something happens.
const CHORES_INTERVAL: Duration = Duration::from_millis(60);

/// The engine, apart from the game's types.
struct Core {
    cx: Context,
    admission: Admission,
    membership: Membership,
    seating: Seating,
    election: Election,
    ending: Ending,
    departure: Option<Departure>,
    pacer: Pacer,
    stalls: Stalls,
    controls: Controls,
    authority: Authority,
    timeline: Timeline,
    outbox: Outbox,
    command_relay: CommandRelay,
    repair_client: RepairClient,
    repair_server: RepairServer,
    captures: Captures,
    journal: Journal,
    exchange: Exchange,
    relay: Option<PeerId>,
    has_updated: bool,
    next_chores: Duration,
    /// Something has happened that the chores should not wait with.
    chores_due: bool,
    is_closed: bool,
}

impl Core {
    fn new(cx: Context, membership: Membership) -> Self {
        Self {
            pacer: Pacer::new(cx.config.mode.unwrap_or(cx.settings.mode)),
            cx,
            membership,
            admission: Admission::default(),
            seating: Seating::default(),
            election: Election::default(),
            ending: Ending::default(),
            departure: None,
            stalls: Stalls::default(),
            controls: Controls::default(),
            authority: Authority::default(),
            timeline: Timeline::default(),
            outbox: Outbox::default(),
            command_relay: CommandRelay::default(),
            repair_client: RepairClient::default(),
            repair_server: RepairServer::default(),
            captures: Captures::default(),
            journal: Journal::default(),
            exchange: Exchange::default(),
            relay: None,
            has_updated: false,
            next_chores: Duration::ZERO,
            chores_due: true,
            is_closed: false,
        }
    }

    fn update(&mut self, now: Duration, world: &mut dyn World, net: &mut dyn Network) {
        let cx = &mut self.cx;
        let before = if std::mem::replace(&mut self.has_updated, true) { cx.now } else { now };
        (cx.now, cx.elapsed) = (now.max(before), now.saturating_sub(before));
        cx.peers.iter_mut().for_each(|peer| peer.link.update(cx.now, cx.elapsed));
        self.controls.merge_samples(world);
        self.read_messages(world, net);

        let (input_frames, head) = (self.cx.input_frames.end(), self.cx.head());
        if self.departure.is_none() && self.cx.failure.is_none() {
            let are_chores_due = self.chores_due
                || self.cx.now >= self.next_chores
                || self.seating.is_outdated(&self.cx);
            if are_chores_due {
                self.do_chores(world, net);
            }
            if self.cx.is_in_match {
                self.confirm(world, net, are_chores_due);
            }
            self.simulate(world);
        }

        let cx = &mut self.cx;
        let is_server = cx.is_host() && !cx.settings.is_mesh();
        let bulletin = Bulletin {
            has_news: if is_server {
                cx.head() != head
            } else {
                cx.input_frames.end() != input_frames
            },
            is_on_time: self.pacer.is_on_time(cx),
            clock: self.pacer.clock(),
            wants_records: self.authority.wants_records(cx),
            settled: self.timeline.is_loaded().then_some(&self.timeline.settled),
        };
        self.exchange.send(cx, net, &bulletin);
        if cx.failure.is_some()
            || self.departure.as_ref().is_some_and(|departure| departure.is_complete(cx))
        {
            self.hang_up(net);
        }
    }

    fn do_chores(&mut self, world: &mut dyn World, net: &mut dyn Network) {
        (self.chores_due, self.next_chores) = (false, self.cx.now + CHORES_INTERVAL);
        self.follow_roster(net);
        let cx = &mut self.cx;
        self.election.update(cx, net, self.timeline.is_loaded());
        self.membership.update(cx, world, net, &self.timeline, self.election.trouble());
        if !cx.is_in_match {
            self.timeline.unload();
            self.pacer.restart(cx);
        }
        self.admission.update(cx, world, net, &mut self.timeline, &mut self.captures);
        answer_seekers(cx, net);
        watch_peers(cx, net);
        if let Some(host) = cx.host().filter(|&host| {
            cx.settings.is_mesh() && self.membership.is_admitted() && self.relay != Some(host)
        }) {
            self.relay = Some(host);
            net.set_relay(host);
        }
        self.follow_roster(net);
        if self.cx.is_in_match {
            let simulated =
                if self.timeline.is_loaded() { self.timeline.settled.tick() } else { Tick::new(0) };
            let needs = [self.repair_client.oldest_needed(), self.journal.oldest_needed()];
            forget_history(&mut self.cx, needs.into_iter().flatten().fold(simulated, Tick::min));
            self.timeline.settled.hashes.drop_before(self.cx.log.feed().first());
        }
    }

    fn follow_roster(&mut self, net: &dyn Network) {
        self.seating.update(&mut self.cx, net);
        self.controls.follow_seat(&mut self.cx);
        self.outbox.follow_seat(&mut self.cx);
    }

    /// Makes input frames and confirms ticks, each of which can allow more of the other.
    fn confirm(&mut self, world: &dyn World, net: &dyn Network, reconsider: bool) {
        let may_run = !self.cx.roster().paused && (self.cx.has_started || !self.cx.is_host());
        self.pacer.update(&mut self.cx, may_run, reconsider);
        loop {
            if self.seating.is_outdated(&self.cx) {
                self.follow_roster(net);
                self.chores_due = true;
            }
            let due = self.pacer.input_due(&self.cx);
            let has_emitted = self.controls.emit(&mut self.cx, world, &mut self.outbox, due);
            if !self.authority.confirm(&mut self.cx, world) && !has_emitted {
                break;
            }
        }
        self.authority.tidy(&mut self.cx);
        self.controls.tidy(&self.cx);
    }

    fn simulate(&mut self, world: &mut dyn World) {
        let (cx, timeline) = (&mut self.cx, &mut self.timeline);
        let (mut steps, mut is_due) = (0, false);
        if timeline.is_loaded() {
            if std::mem::take(&mut timeline.is_fresh) {
                self.journal.on_load(cx, world, &mut timeline.settled);
            }
            if let Some(repaired) = self.repair_client.finish(cx, world) {
                self.journal.on_repair(cx, world, &repaired);
                self.repair_client.apply(cx, timeline, repaired);
            }
            let reach = self.pacer.reach(cx);
            steps = timeline.advance(
                cx,
                world,
                &InputPredictor { controls: &self.controls, outbox: &self.outbox },
                reach,
            );
            is_due = timeline.present() < reach.due;
            self.command_relay.update(
                cx,
                &mut self.outbox,
                &timeline.settled,
                self.election.is_settled(),
            );
            self.outbox.report(cx, timeline.settled.tick());
        }
        if cx.is_in_match {
            self.pacer.hold_back(cx, timeline.settled.tick());
        }
        self.stalls.update(cx, steps > 0, is_due);
        let is_wrong = self.ending.update(cx, world, timeline, self.election.is_settled());
        if self.ending.is_finished() {
            self.outbox.conclude(cx, &timeline.settled);
        }
        if timeline.is_loaded() && cx.is_host() {
            self.repair_server.update(cx, world, &timeline.settled, &mut self.captures);
        } else if timeline.is_loaded() {
            self.repair_client.update(cx, world, timeline, is_wrong);
        }
        let is_reference = cx.is_host() || self.ending.is_finished();
        let agreed =
            if is_reference { timeline.settled.tick() } else { self.repair_client.agreed() };
        self.journal.update(
            cx,
            world,
            timeline.is_loaded().then_some(&mut timeline.settled),
            agreed,
        );
    }

    fn depart(&mut self, closes_match: bool, note: String) {
        let cx = &self.cx;
        let has_heirs = cx.settings.is_mesh()
            && cx.is_in_match
            && cx.roster().active().any(|seat| seat.peer != cx.me);
        let closes_match = cx.is_host() && (closes_match || !has_heirs);
        let followed = if cx.is_decided { Ballot::last() } else { cx.followed.unwrap_or_default() };
        let goodbye = Goodbye { followed, closes_match, note };

        self.outbox.abandon(&mut self.cx);
        self.timeline.unload();
        self.departure.get_or_insert_with(|| Departure::begin(&mut self.cx, goodbye));
    }

    fn hang_up(&mut self, net: &mut dyn Network) {
        let note = self
            .cx
            .failure
            .as_ref()
            .map_or_else(|| "it left".to_owned(), |error| crate::limits::tidy(&error.to_string()));
        self.depart(false, note);
        self.departure.iter().for_each(|departure| departure.hang_up(&mut self.cx, net));
        self.journal.close(&mut self.cx);
        self.is_closed = true;
    }
}
