//! What is known of one connected machine.

use std::time::Duration;

use super::{PeerClock, Report};
use crate::link::message::HostAddress;
use crate::link::{Link, Repeater};
use crate::record::{Feed, Reorder, Tenure};
use crate::wire::Ballot;
use crate::{LeaveReason, PeerId, Tick};

/// The input frames of a peer that has a seat.
#[derive(Default)]
pub(crate) struct InputFrames {
    pub(crate) tenure: Tenure,
    pub(crate) feed: Feed,
    pub(crate) reorder: Reorder,
    /// For how long it has been heard while the match waited for its input frame.
    pub(crate) blocking: Duration,
}

impl InputFrames {
    /// The first that the peer should not count on, when `head` is the last confirmed tick.
    ///
    /// Late ones count only once a record holds them, so that their sender knows which does.
    pub(crate) fn ack(&self, head: Tick) -> Tick {
        if self.feed.first() <= head { self.feed.first() } else { self.feed.end() }
    }
}

/// Why a peer must be taken out of the match, even if it is still heard.
#[derive(Clone, Copy)]
enum Expulsion {
    /// It has a second connection, so it has probably lost all that it knew.
    Reconnected,
    For(LeaveReason),
}

/// How a peer gave up its seat.
#[derive(Clone, Copy)]
pub(crate) enum Resignation {
    /// With the last election that it had followed.
    Goodbye(Ballot),
    /// Likewise. It has fallen out of this tenure, and wants another.
    Withdrawal(Tenure, Ballot),
    /// It has applied with no memory of this tenure, so nobody knows whom it followed last.
    Restart(Tenure),
}

/// Each open field names the one part that writes it. The others change through the methods here.
#[derive(Default)]
pub(crate) struct Peer {
    pub(crate) id: PeerId,
    pub(crate) link: Link,
    /// Set while this participant takes its input frames. Filled by `authority/`.
    pub(crate) input_frames: Option<InputFrames>,
    /// Written by `replication/`.
    pub(crate) report: Report,
    /// Sends it this participant's input frames. Written by `replication/`.
    pub(crate) inputs_out: Repeater,
    /// Steered by `pacing/`.
    pub(crate) clock: PeerClock,
    /// The game has been told that it is quiet. Written by `roster/liveness.rs`.
    pub(crate) is_interrupted: bool,
    /// Likewise, that the path to it is congested.
    pub(crate) is_congested: bool,
    /// It waits to be told who the host is. Written by `roster/host_lookup.rs`.
    pub(crate) seeks_host: bool,

    expelled: Option<Expulsion>,
    resignation: Option<Resignation>,
    /// It says that the match has gone on without us, under this host.
    denounced: Option<HostAddress>,
    /// When its connection is closed, unless it has become part of the match by then.
    forget_at: Option<Duration>,
}

impl Peer {
    pub(crate) fn new(id: PeerId, head: Tick) -> Self {
        Self { id, report: Report::assumed(head), ..Self::default() }
    }

    pub(crate) fn silence(&self) -> Duration {
        self.link.meter.silence
    }

    /// Why it can't stay in the match, if it can't.
    pub(crate) fn gone(&self, timeout: Duration) -> Option<LeaveReason> {
        let is_blocking = self.input_frames.as_ref().is_some_and(|it| it.blocking >= timeout);
        let has_failed = self.silence() >= timeout || is_blocking || self.link.is_broken();
        match self.expelled {
            Some(Expulsion::For(reason)) => Some(reason),
            expelled => (has_failed || expelled.is_some()).then_some(LeaveReason::TimedOut),
        }
    }

    pub(crate) fn is_expelled(&self) -> bool {
        self.expelled.is_some()
    }

    pub(crate) fn has_said_goodbye(&self) -> bool {
        matches!(self.resignation, Some(Resignation::Goodbye(_)))
    }

    pub(crate) fn resignation(&self) -> Option<Resignation> {
        self.resignation
    }

    pub(crate) fn denounced(&self) -> Option<&HostAddress> {
        self.denounced.as_ref()
    }

    pub(crate) fn has_overstayed(&self, now: Duration) -> bool {
        self.forget_at.is_some_and(|time| now >= time)
    }

    /// Forgets its progress, for a match that goes on from `head`.
    pub(crate) fn restart(&mut self, head: Tick) {
        self.report.restart(head);
        self.inputs_out = Repeater::default();
        self.clock.forget();
        self.input_frames.iter_mut().for_each(|frames| frames.blocking = Duration::ZERO);
    }

    /// Takes its input frames from `first` on.
    pub(crate) fn seat(&mut self, tenure: Tenure, first: Tick, players: usize) {
        let frames = self.input_frames.insert(InputFrames { tenure, ..InputFrames::default() });
        frames.feed.restart(first);
        frames.feed.reserve(64, 4 * players);
        self.keep();
    }

    pub(crate) fn unseat(&mut self) {
        (self.input_frames, self.denounced) = (None, None);
    }

    /// The first reason counts.
    pub(crate) fn expel(&mut self, reason: LeaveReason) {
        if !matches!(self.expelled, Some(Expulsion::For(_))) {
            self.expelled = Some(Expulsion::For(reason));
        }
    }

    /// Counts it as gone until it shows that it is still in the match. What it had confirmed over its
    /// `old` connection still counts: it can't vote against that, whether it remembers or not.
    pub(crate) fn suspect_restart(&mut self, old: &Self) {
        self.report = old.report;
        self.expelled = Some(Expulsion::Reconnected);
    }

    pub(crate) fn end_suspicion(&mut self) {
        self.expelled.take_if(|expulsion| matches!(expulsion, Expulsion::Reconnected));
    }

    /// Lets it back in over this connection.
    pub(crate) fn pardon(&mut self) {
        self.expelled = None;
    }

    pub(crate) fn denounce(&mut self, host: HostAddress) {
        self.denounced = Some(host);
    }

    pub(crate) fn say_goodbye(&mut self, followed: Ballot) {
        // One that was restarted can't vouch for what it followed before.
        let was_restarted = matches!(self.resignation, Some(Resignation::Restart(_)))
            || matches!(self.expelled, Some(Expulsion::Reconnected));
        let has_forgotten = was_restarted && followed == Ballot::default();
        self.expel(LeaveReason::Goodbye);
        if !self.has_said_goodbye() {
            self.resignation =
                Some(Resignation::Goodbye(if has_forgotten { Ballot::last() } else { followed }));
        }
    }

    /// It has given up this tenure, having last followed this election, if it remembers.
    pub(crate) fn withdraw(&mut self, tenure: Tenure, followed: Option<Ballot>) {
        if !self.has_said_goodbye() {
            let withdrawal = followed.map(|followed| Resignation::Withdrawal(tenure, followed));
            self.resignation = Some(withdrawal.unwrap_or(Resignation::Restart(tenure)));
        }
    }

    /// Keeps its connection open for as long as it is heard.
    pub(crate) fn keep(&mut self) {
        self.forget_at = None;
    }

    pub(crate) fn keep_until(&mut self, time: Duration) {
        self.forget_at = Some(time);
    }

    pub(crate) fn keep_at_least_until(&mut self, time: Duration) {
        self.forget_at = self.forget_at.map(|old| old.max(time));
    }

    pub(crate) fn keep_at_most_until(&mut self, time: Duration) {
        self.forget_at = Some(self.forget_at.map_or(time, |old| old.min(time)));
    }
}
