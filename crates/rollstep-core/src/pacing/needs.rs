//! What the links ask of the clock and the input delay. Everything here is in ticks.

use crate::context::{Context, Peer};

/// A server merges late input, so this share of it may be late before all of it is sent earlier.
const TOLERATED_LATENESS: f64 = 0.03;
/// Up to this share of views may be lost, and freeze a lockstep client for a moment, before it waits longer for all.
const TOLERATED_VIEW_LOSS: f64 = 0.005;

pub(super) struct Needs<'a> {
    pub(super) cx: &'a Context,
    /// One of the longer times between this participant's updates.
    pub(super) frame: f64,
}

impl Needs<'_> {
    /// By how much of a round trip our clock should be ahead of a partner's as its datagrams show it.
    ///
    /// Peers of a mesh want equal clocks. A client wants its input frames to reach the server just in time.
    pub(super) fn share_of_round_trip(cx: &Context) -> f64 {
        if cx.settings.is_mesh() { 0.5 } else { 1.0 }
    }

    /// The longest round trip to a partner, without the frames around it.
    pub(super) fn round_trip(&self) -> f64 {
        self.partners().map(|peer| peer.link.meter.net_round_trip()).fold(0.0, f64::max)
            * self.rate()
    }

    /// How far our clock should be ahead of `peer`'s as its datagrams show it.
    pub(super) fn lead_over(&self, peer: &Peer) -> f64 {
        let round_trip = peer.link.meter.round_trip.mean * self.rate();
        Self::share_of_round_trip(self.cx) * round_trip + self.margin(peer)
    }

    /// The part of that lead which is not the round trip's.
    pub(super) fn margin(&self, peer: &Peer) -> f64 {
        if self.cx.settings.is_mesh() {
            return 0.0;
        }
        let meter = &peer.link.meter;
        let batch = self.frame.max(1.0).max(self.interval(meter.sent.interval));
        // The round trip holds the wait for the server's next update, which takes the input in time.
        let waited = 0.75 * (meter.longest_wait_there() * self.rate()).min(1.0);
        let loss = (meter.feedback.loss() - TOLERATED_LATENESS).max(0.0);
        batch - waited + self.jitter(peer) + self.repeats(loss, batch)
    }

    /// The input delay at which records are nearly always here in time.
    pub(super) fn lockstep_delay(&self) -> f64 {
        let cx = self.cx;
        let wait = |peer: &Peer| {
            let batch = self.interval(peer.link.meter.received.interval);
            let burst = (batch - self.frame.max(1.25)).max(0.0);
            let repeats = self.repeats(peer.link.meter.loss.share(), batch.max(1.0));
            // A fast frame rate runs each tick on the dot, with none of the slack that a slow one has.
            let slack = self.frame.min(1.0) - 1.0;
            self.lead_over(peer) + self.jitter(peer) + repeats + burst - slack
        };
        if cx.assembles_records() {
            // The two sides' updates fall at different points of a tick.
            self.partners().map(|peer| wait(peer) + 0.5).fold(0.0, f64::max)
        } else {
            let host_lag =
                |host: &Peer| if cx.settings.is_mesh() { host.clock.head_lag() } else { 0.0 };
            cx.host_peer().map_or(0.0, |host| wait(host) + host_lag(host) + self.view_wait(host))
        }
    }

    /// The picture moves towards the next view. No view is repeated, so after a loss it is the one after.
    fn view_wait(&self, host: &Peer) -> f64 {
        let settings = &self.cx.settings;
        let is_lossy = settings.has_views() && host.link.meter.loss.share() > TOLERATED_VIEW_LOSS;
        (settings.view_ticks() * (1 + u64::from(is_lossy)) - 1) as f64
    }

    /// The peers that this participant's clock and delay depend on.
    pub(super) fn partners(&self) -> impl Iterator<Item = &Peer> {
        let (is_mesh, host) = (self.cx.settings.is_mesh(), self.cx.host());
        // The input of a member that is no longer heard comes through the host, and what was last
        // measured of its link would count for ever.
        let is_member = move |peer: &Peer| {
            is_mesh && peer.input_frames.is_some() && peer.silence() < self.cx.settings.timeout
        };
        self.cx.peers.iter().filter(move |peer| Some(peer.id) == host || is_member(peer))
    }

    pub(super) fn rate(&self) -> f64 {
        f64::from(self.cx.settings.tick_rate)
    }

    /// The time between datagrams, of which `measured` seconds may not know yet.
    fn interval(&self, measured: f64) -> f64 {
        measured.max(self.cx.settings.send_interval().as_secs_f64()) * self.rate()
    }

    fn jitter(&self, peer: &Peer) -> f64 {
        // A client allows for each way by itself, and each has half of the round trip's variance.
        let deviations = if self.cx.settings.is_mesh() { 2.0 } else { std::f64::consts::SQRT_2 };
        deviations * peer.link.meter.round_trip.deviation * self.rate()
    }

    /// Time for as many repeats as it takes to get through nearly always.
    fn repeats(&self, loss: f64, interval: f64) -> f64 {
        (4.5 * loss.sqrt()).min(3.0) * interval.min(2.0)
    }
}
