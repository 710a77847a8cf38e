//! The end of a match: nobody is done before it holds the host's final state.

use std::time::Duration;

use crate::context::{Context, Peer};
use crate::election::is_head_backed;
use crate::game::world::World;
use crate::host::Host;
use crate::limits::tidy;
use crate::link::message::ToHost;
use crate::timeline::Timeline;
use crate::view::Arrivals;
use crate::{Error, Event};

/// How long the last acknowledgement, or a spectator, is waited for.
const LINGER: Duration = Duration::from_millis(600);

#[derive(Default)]
pub(crate) struct Ending {
    /// When the last tick was first simulated here.
    reached: Option<Duration>,
    final_hash: Option<u64>,
    /// When this participant found that it holds the final state.
    finished: Option<Duration>,
    is_done: bool,
    hosts_note: Option<String>,
    has_told_of_host: bool,
}

impl Ending {
    pub(crate) fn on_final(&mut self, cx: &mut Context, hash: u64) {
        self.final_hash = Some(hash);
        cx.life.decide();
    }

    /// Only a decided end outlasts a change of host or of state.
    pub(crate) fn on_new_epoch(&mut self, cx: &Context) {
        if !cx.life.is_decided() {
            *self = Self::default();
        }
    }

    pub(crate) fn on_hosts_goodbye(&mut self, note: &str) {
        self.hosts_note = Some(tidy(note));
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.finished.is_some()
    }

    pub(crate) fn is_done(&self, cx: &Context) -> bool {
        self.is_done && cx.life.is_decided() && cx.life.is_in_match()
    }

    /// Whether the host has gone after the end, which no election makes up for.
    pub(crate) fn is_hostless(&self, cx: &Context) -> bool {
        self.is_done(cx) && cx.has_lost_host()
    }

    /// Returns true if the final state is wrong and needs a repair.
    pub(crate) fn update(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        (timeline, views): (&Timeline, Option<&Arrivals>),
        mut host: Option<&mut Host>,
        may_decide: bool,
    ) -> bool {
        let is_host_lost = cx.has_lost_host();
        if !cx.life.is_in_match() || !timeline.is_loaded() || !timeline.settled.record.is_last() {
            let has_all = timeline.is_loaded()
                && cx.log.head().is_last()
                && !timeline.settled.lacks_body()
                && views.is_none_or(|views| views.has_view(cx.head()));
            if cx.life.is_decided() && is_host_lost && !has_all {
                cx.fail(Error::HostLost);
            }
            return false;
        }
        let (tick, hash) = (timeline.settled.tick(), timeline.settled.hash(world));
        let reached = *self.reached.get_or_insert(cx.now);
        let is_overdue = cx.now > reached + 2 * cx.settings.timeout;
        if let Some(host) = host.as_deref_mut().filter(|_| may_decide && !cx.life.is_frozen()) {
            self.decide(cx, host, hash, is_overdue);
        }
        // A view is the server's word as it stands.
        let is_right = self.final_hash.is_some_and(|it| it == hash || cx.is_viewer());
        if self.finished.is_none() && is_right {
            self.finished = Some(cx.now);
            cx.events.push(Event::Ended { tick, hash });
            cx.tell_host(ToHost::Finished { round: cx.life.round() });
        }
        let Some(finished) = self.finished else {
            if cx.life.is_decided() && is_host_lost {
                cx.fail(Error::HostLost);
            }
            return self.final_hash.is_some();
        };
        let has_lingered = cx.now > finished + LINGER;
        let is_served = |peer: &Peer| {
            let has_all = host.as_ref().is_none_or(|host| !host.owes_final_state(peer.id));
            let is_waited_for =
                if peer.input_frames.is_some() { !is_overdue } else { !has_lingered };
            has_all || !is_waited_for || cx.is_gone(peer.id)
        };
        let is_heard = has_lingered
            || is_host_lost
            || cx.host_peer().is_none_or(|host| host.link.stream.unacked() == 0);
        self.is_done |= is_heard && cx.peers.iter().all(is_served);
        if self.is_done && is_host_lost && !std::mem::replace(&mut self.has_told_of_host, true) {
            cx.events.push(Event::HostGone { note: self.hosts_note.take() });
        }
        false
    }

    /// A mesh's last tick stands once its members have confirmed it. Before that, an election that
    /// this host does not hear of could still replace it.
    fn decide(&mut self, cx: &mut Context, host: &mut Host, hash: u64, is_overdue: bool) {
        let has_confirmed = |peer: &Peer| {
            peer.input_frames.is_none() || peer.report.head() == cx.head() || cx.is_gone(peer.id)
        };
        if cx.life.is_decided()
            || !cx.settings.is_mesh()
            || (is_overdue || cx.peers.iter().all(has_confirmed)) && is_head_backed(cx)
        {
            // Outcomes go out first, which takes an update after the decision.
            if !cx.life.is_decided() {
                return cx.life.decide();
            }
            self.final_hash = Some(hash);
            // Even its hash would tell something of a world that is hidden.
            host.send_final(cx, if cx.settings.has_views() { 0 } else { hash });
        }
    }
}
