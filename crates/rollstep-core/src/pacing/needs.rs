//! What the links ask of the clock and the input delay. Everything here is in ticks.

use crate::context::{Context, Peer};

pub(super) struct Needs<'a> {
    pub(super) cx: &'a Context,
    /// The usual time between this participant's updates.
    pub(super) frame: f64,
}

impl Needs<'_> {
    pub(super) fn round_trip(&self, peer: &Peer) -> f64 {
        peer.link.meter.round_trip.mean * self.rate()
    }

    /// How far our clock should be ahead of `peer`'s as its datagrams show it.
    ///
    /// Peers of a mesh want equal clocks. A client wants its input frames to reach the server just in time.
    pub(super) fn lead_over(&self, peer: &Peer) -> f64 {
        if self.cx.settings.is_mesh() {
            self.round_trip(peer) / 2.0
        } else {
            self.round_trip(peer) + self.frame.max(1.0) + self.allowance(peer)
        }
    }

    /// The input delay at which records are nearly always here in time.
    pub(super) fn lockstep_delay(&self) -> f64 {
        let cx = self.cx;
        // A fast frame rate runs each tick on the dot, with none of the slack that a slow one has.
        let wait = |peer: &Peer| {
            let burst = (peer.link.meter.arrival_gap * self.rate() - self.frame.max(1.25)).max(0.0);
            self.lead_over(peer) + self.allowance(peer) + burst + (1.0 - self.frame).max(0.0)
        };
        if cx.assembles_records() {
            // The two sides' updates fall at different points of a tick.
            self.partners().map(|peer| wait(peer) + 0.5).fold(0.0, f64::max)
        } else {
            let host_lag =
                |host: &Peer| if cx.settings.is_mesh() { host.clock.head_lag() } else { 0.0 };
            cx.host_peer().map_or(0.0, |host| wait(host) + host_lag(host))
        }
    }

    /// The peers that this participant's clock and delay depend on.
    pub(super) fn partners(&self) -> impl Iterator<Item = &Peer> {
        let (is_mesh, host) = (self.cx.settings.is_mesh(), self.cx.host());
        self.cx
            .peers
            .iter()
            .filter(move |peer| Some(peer.id) == host || is_mesh && peer.input_frames.is_some())
    }

    /// Time for jitter, and for as many repeats as it takes to get through nearly always.
    fn allowance(&self, peer: &Peer) -> f64 {
        let meter = &peer.link.meter;
        2.0 * meter.round_trip.deviation * self.rate() + (4.5 * meter.loss.sqrt()).min(3.0)
    }

    fn rate(&self) -> f64 {
        f64::from(self.cx.settings.tick_rate)
    }
}
