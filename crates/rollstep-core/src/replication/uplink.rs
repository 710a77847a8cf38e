//! What all of a machine's peers share: its way out, and the game's cap on it.

use crate::context::Context;
use crate::link::{Budget, Congestion, Cost, Reading, Update};

#[derive(Default)]
pub(super) struct Uplink {
    /// It limits transfers only. Play backs off path by path, which spares the paths that are well.
    congestion: Congestion,
    cap: Option<Budget>,
    /// What each peer may spend on repeats under the cap, or `None` if this update's datagrams should wait.
    spare: Option<usize>,
    /// By this update so far.
    spent: Cost,
}

impl Uplink {
    pub(super) fn update(&mut self, cx: &Context, update: Update) {
        let spent = std::mem::take(&mut self.spent);
        self.congestion.charge(spent);
        // A flat delay is taken for a longer path by the paths themselves.
        self.congestion.update(update, common_queue(cx), 1.0);
        self.spare = cx.config.max_bandwidth.map_or(Some(usize::MAX), |rate| {
            let cap = self.cap.get_or_insert_default();
            cap.charge(spent);
            cap.accrue(update, rate.into());
            Some(cap.spare()? / cx.peers.len().max(1))
        });
    }

    pub(super) fn spare(&self) -> Option<usize> {
        self.spare
    }

    /// The bytes that transfers may still have in this update.
    pub(super) fn surplus(&self) -> usize {
        self.congestion.surplus().saturating_sub(self.spent_on_bulk()).min(self.left_of_cap())
    }

    /// The same, as far as the game's cap alone goes.
    pub(super) fn left_of_cap(&self) -> usize {
        self.cap.as_ref().map_or(usize::MAX, Budget::surplus).saturating_sub(self.spent_on_bulk())
    }

    fn spent_on_bulk(&self) -> usize {
        self.spent.all - self.spent.play
    }

    pub(super) fn on_bulk_held(&mut self, cx: &Context) {
        if self.cap.as_ref().is_none_or(|cap| cap.surplus() > self.congestion.surplus()) {
            self.congestion.on_bulk_held(cx.now);
        }
    }

    pub(super) fn charge(&mut self, cost: Cost) {
        self.spent += cost;
    }
}

/// A queue that most paths show is at our own end of them.
fn common_queue(cx: &Context) -> Reading {
    let (mut heard, mut queued, mut delay, mut round_trips) = (0.0, 0.0, f64::INFINITY, 0.0);
    for peer in cx.peers.iter().filter(|peer| peer.silence() < cx.doubt()) {
        let reading = peer.link.meter.queue.reading;
        (heard, round_trips) = (heard + 1.0, round_trips + reading.round_trip);
        if reading.delay > 0.0 {
            (queued, delay) = (queued + 1.0, delay.min(reading.delay));
        }
    }
    let delay = if 2.0 * queued > heard { delay } else { 0.0 };
    Reading { at: cx.now, delay, round_trip: round_trips / f64::max(heard, 1.0) }
}
