//! Calls the parts in order. What to do is theirs to decide.

mod api;
mod dispatch;
mod files;
mod people;
mod transitions;

use std::time::Duration;

pub use self::api::Engine;
use crate::Tick;
use crate::attendance::Attendance;
use crate::authority::{Authority, Controls, InputPredictor};
use crate::commands::{Outbox, upload_body};
use crate::context::{Context, Network};
use crate::election::Election;
use crate::ending::Ending;
use crate::game::world::World;
use crate::guest::{Membership, RepairClient};
use crate::host::Host;
use crate::journal::Journal;
use crate::messenger::Messenger;
use crate::pacing::{Pacer, Stalls};
use crate::replication::{Bulletin, Sender, forget_records};
use crate::roster::{Bans, Departure, Seating, answer_seekers, watch_peers};
use crate::timeline::Timeline;
use crate::view::ViewReceiver;

/// Time-outs and policies are looked at this often, unless something happens.
const CHORES_INTERVAL: Duration = Duration::from_millis(60);

/// The engine, apart from the game's types.
struct Core {
    cx: Context,
    /// Set while this participant is the host.
    host: Option<Host>,
    membership: Membership,
    repair: RepairClient,
    /// Set while this participant follows a match through views.
    views: Option<Box<ViewReceiver>>,
    election: Election,
    seating: Seating,
    bans: Bans,
    attendance: Attendance,
    messenger: Messenger,
    ending: Ending,
    departure: Option<Departure>,
    pacer: Pacer,
    stalls: Stalls,
    controls: Controls,
    authority: Authority,
    timeline: Timeline,
    outbox: Outbox,
    journal: Journal,
    sender: Sender,
    has_updated: bool,
    next_chores: Duration,
    /// Something has happened that the chores should not wait with.
    chores_due: bool,
}

impl Core {
    fn new(cx: Context) -> Self {
        Self {
            host: cx.is_host().then(|| Host::first(&cx)),
            membership: if cx.is_host() { Membership::for_host() } else { Membership::default() },
            pacer: Pacer::new(cx.config.mode.unwrap_or(cx.settings.mode)),
            cx,
            repair: RepairClient::default(),
            views: None,
            election: Election::default(),
            seating: Seating::default(),
            bans: Bans::default(),
            attendance: Attendance::default(),
            messenger: Messenger::default(),
            ending: Ending::default(),
            departure: None,
            stalls: Stalls::default(),
            controls: Controls::default(),
            authority: Authority::default(),
            timeline: Timeline::default(),
            outbox: Outbox::default(),
            journal: Journal::default(),
            sender: Sender::default(),
            has_updated: false,
            next_chores: Duration::ZERO,
            chores_due: true,
        }
    }

    fn update(&mut self, now: Duration, world: &mut dyn World, net: &mut dyn Network) {
        let cx = &mut self.cx;
        let before = if std::mem::replace(&mut self.has_updated, true) { cx.now } else { now };
        (cx.now, cx.elapsed) = (now.max(before), now.saturating_sub(before));
        self.pacer.time_frame(cx);
        self.sender.update(cx, self.pacer.frame());
        self.controls.merge_samples(world);
        self.read_messages(world, net);
        self.follow_departure(true);

        let output = Bulletin::output(&self.cx);
        let is_active = !self.cx.life.has_left() && self.cx.life.failure().is_none();
        if is_active {
            // Otherwise the moment of a notice would tell a viewer that somebody else has been active.
            let are_chores_due = self.chores_due
                || self.cx.makes_views()
                || self.cx.now >= self.next_chores
                || self.seating.is_outdated(&self.cx);
            if are_chores_due {
                self.do_chores(world, net);
            }
            self.messenger.update(&mut self.cx, &self.attendance, self.membership.is_admitted());
            if self.cx.life.is_in_match() {
                self.confirm(world, net, are_chores_due);
            }
        }
        // Input does not wait for a rollback, but a view needs its tick.
        let (has_news, makes_views) = (Bulletin::output(&self.cx) != output, self.cx.makes_views());
        if !makes_views {
            self.send_statuses(world, net, has_news);
        }
        if is_active {
            self.simulate(world);
        }
        if makes_views {
            self.send_statuses(world, net, has_news);
            self.timeline.settled.forget_viewed(&self.cx);
        }
        self.sender.flush(&mut self.cx, net);

        let is_gone = self.departure.as_ref().is_some_and(|it| it.is_complete(&self.cx));
        if is_gone || self.cx.life.failure().is_some() {
            self.hang_up(net);
        }
    }

    fn do_chores(&mut self, world: &mut dyn World, net: &mut dyn Network) {
        (self.chores_due, self.next_chores) = (false, self.cx.now + CHORES_INTERVAL);
        self.follow_roster(net);
        let has_state = self.timeline.is_loaded() && !self.timeline.settled.lacks_body();
        self.election.update(&mut self.cx, net, has_state);
        self.follow_lifecycle();
        let trouble = self.election.trouble();
        self.host.iter_mut().for_each(|host| host.tell_trouble(&mut self.cx, trouble));
        self.membership.on_trouble(&mut self.cx, net, trouble);
        self.follow_lifecycle();
        self.membership.update(&mut self.cx, world, net, &self.timeline, trouble);
        if let Some(host) = &mut self.host {
            host.update(
                &mut self.cx,
                world,
                net,
                &mut self.timeline,
                &mut self.attendance,
                &self.bans,
            );
            self.follow_lifecycle();
        }
        answer_seekers(&mut self.cx, net, self.membership.is_admitted());
        watch_peers(&mut self.cx, net, |peer| {
            self.host.iter_mut().for_each(|host| host.on_connection_ended(peer));
        });
        self.membership.name_relay(&self.cx, net);
        self.follow_roster(net);
        if self.cx.life.is_in_match() {
            self.forget_history();
        } else if self.attendance.room().lobby.is_some() {
            self.controls.release();
        }
    }

    /// Has a host tell everybody what the game has just changed.
    fn publish(&mut self) {
        self.host.iter_mut().for_each(|host| host.publish(&mut self.cx, &mut self.attendance));
    }

    fn follow_roster(&mut self, net: &dyn Network) {
        self.seating.update(&mut self.cx, net, |peer| {
            self.host.iter_mut().for_each(|host| host.on_seat_gone(peer));
        });
        self.controls.follow_seat(&mut self.cx);
        self.outbox.follow_seat(&mut self.cx);
    }

    fn forget_history(&mut self) {
        let Self { cx, timeline, .. } = self;
        let simulated = if timeline.is_loaded() { timeline.settled.tick() } else { Tick::new(0) };
        let needs = [self.repair.oldest_needed(), self.journal.oldest_needed()];
        let own_need = needs.into_iter().flatten().fold(simulated, Tick::min);
        let followers_need = self.host.as_ref().and_then(|host| host.oldest_needed(cx));
        let oldest = forget_records(cx, followers_need, own_need);
        self.controls.forget_before(cx, oldest);
        timeline.settled.hashes.drop_before(cx.log.feed().first());
    }

    /// Makes input frames and confirms ticks, each of which can allow more of the other.
    fn confirm(&mut self, world: &dyn World, net: &dyn Network, reconsider: bool) {
        self.pacer.update(&mut self.cx, self.host.as_mut().map(Host::ops), reconsider);
        loop {
            if self.seating.is_outdated(&self.cx) {
                self.follow_roster(net);
                self.chores_due = true;
            }
            let (due, ops) = (self.pacer.input_due(&self.cx), self.host.as_mut().map(Host::ops));
            let has_emitted = self.controls.emit(&mut self.cx, world, &mut self.outbox, ops, due);
            if !self.authority.confirm(&mut self.cx, world) && !has_emitted {
                break;
            }
        }
        self.authority.tidy(&mut self.cx);
        self.controls.tidy(&self.cx);
        self.pacer.hold_back(&self.cx, self.timeline.settled.tick());
    }

    fn simulate(&mut self, world: &mut dyn World) {
        let (mut has_stepped, mut is_due) = (false, false);
        if self.timeline.is_loaded() {
            (has_stepped, is_due) = self.run_ticks(world);
            self.move_commands();
        }
        let Self { cx, timeline, host, .. } = self;
        self.pacer.draw(cx, timeline.present(), timeline.stride());
        self.stalls.update(cx, has_stepped, is_due);
        let is_settled = self.election.is_settled();
        let views = self.views.as_ref().map(|views| &views.arrivals);
        let is_wrong = self.ending.update(cx, world, (timeline, views), host.as_mut(), is_settled);
        if self.ending.is_finished() {
            self.outbox.conclude(cx, &timeline.settled);
        }
        match (host.as_mut(), &mut self.views) {
            _ if !timeline.is_loaded() => {}
            (Some(host), _) => host.serve_repairs(cx, world, &timeline.settled),
            (None, Some(views)) => {
                timeline.adopt_effects(&mut views.arrivals, self.ending.is_finished())
            }
            (None, None) => {
                // The game has been told the result, which a later host must not change.
                if self.ending.is_finished() {
                    self.repair.drop_claims();
                }
                self.repair.update(cx, world, timeline, is_wrong);
            }
        }
        let is_reference = host.is_some() || self.ending.is_finished();
        let agreed = if is_reference { timeline.settled.tick() } else { self.repair.agreed() };
        timeline.publish_effects(cx, agreed);
        let settled = timeline.is_loaded().then_some(&mut timeline.settled);
        self.journal.update(cx, world, settled, agreed);
    }

    /// Returns whether a new tick ran, and whether one is still due.
    fn run_ticks(&mut self, world: &mut dyn World) -> (bool, bool) {
        let Self { cx, timeline, controls, outbox, .. } = self;
        if std::mem::take(&mut timeline.is_fresh) {
            self.journal.on_load(cx, world, &mut timeline.settled);
        }
        if let Some(repaired) = self.repair.finish(cx, world) {
            self.journal.on_repair(cx, world, &repaired);
            self.repair.apply(cx, timeline, repaired);
        }
        outbox.postpone(cx, timeline.present());
        let reach = self.pacer.reach(cx);
        let views = self.views.as_mut().map(|views| &mut views.arrivals);
        let steps = timeline.advance(cx, world, &InputPredictor { controls, outbox }, reach, views);
        (steps > 0, timeline.present() < reach.due)
    }

    fn move_commands(&mut self) {
        let Self { cx, outbox, timeline: Timeline { settled, .. }, .. } = self;
        let upload = outbox.next_upload(cx);
        if let Some(host) = &mut self.host {
            upload.into_iter().for_each(|command| host.relay_body(cx, command));
            host.name_delivered_bodies(cx);
            host.tell_outcomes(cx, outbox, settled, self.election.is_settled());
        } else if let Some(command) = upload {
            upload_body(cx, command);
        }
        outbox.report(cx, settled.tick());
    }

    fn send_statuses(&mut self, world: &dyn World, net: &mut dyn Network, has_news: bool) {
        let bulletin = Bulletin {
            has_news,
            is_on_time: self.pacer.is_on_time(&self.cx),
            clock: self.pacer.clock(),
            wants_records: self.authority.wants_records(&self.cx),
            settled: self.timeline.is_loaded().then_some(&self.timeline.settled),
        };
        for index in 0..self.cx.peers.len() {
            let id = self.cx.peers[index].id;
            let mut follower = self.host.as_mut().and_then(|host| host.follower(id));
            let viewed = follower.as_mut().zip(bulletin.settled).map(|(follower, settled)| {
                self.sender.send_view(&mut self.cx, net, (world, settled), index, follower)
            });
            let views = self.views.as_deref_mut().filter(|_| self.cx.host() == Some(id));
            self.sender.send_status(&mut self.cx, net, &bulletin, index, (follower, views));
            if let (Some(host), Some(Err(error))) = (&mut self.host, viewed) {
                host.deny(&mut self.cx, id, &error);
            }
        }
    }

    /// Says goodbye if the game has asked to leave, unless `may_wait` and its commands are under way.
    fn follow_departure(&mut self, may_wait: bool) {
        if let Some(departure) = self.departure.as_mut().filter(|_| !self.cx.life.has_left())
            && !(may_wait && departure.awaits_commands(&self.cx, &self.outbox))
        {
            self.messenger.flush(&mut self.cx);
            departure.say_goodbye(&mut self.cx);
            self.outbox.abandon(&mut self.cx);
            self.timeline.unload();
        }
    }

    fn hang_up(&mut self, net: &mut dyn Network) {
        self.departure.get_or_insert_with(|| Departure::sudden(&self.cx));
        self.follow_departure(false);
        self.departure.iter().for_each(|departure| departure.hang_up(&mut self.cx, net));
        self.journal.close(&mut self.cx);
    }
}
