//! Estimates how many bytes a path, or a machine's uplink, takes: a queue cuts the rate, and
//! demand raises it. Rates are in bytes a second, and other plain numbers in seconds.

use std::time::Duration;

use super::queue::Reading;
use super::{Budget, Cost, Update};

/// What a transfer starts with, on top of what play takes.
const FIRST_SURPLUS: f64 = 16e3;
const MIN_RATE: f64 = 500.0;
const MAX_RATE: f64 = 1e9;
/// The time over which the rate of sending is averaged.
const MEMORY: f64 = 0.15;
/// The same for the rate before a probe overshot, and for the rate that play asks for.
const LONG_MEMORY: f64 = 0.6;
const DEMAND_MEMORY: f64 = 20.0;
/// Play speeds up so as to have all that it asks for this long after a queue.
const RECOVERY: f64 = 1.7;
/// How long a queue is watched to see which way it goes.
const WATCH: Duration = Duration::from_millis(200);
/// A delay that moves less than this through two cuts is not of our making.
const STEADY: f64 = 0.025;
/// Unless more than this share is lost: then the queue is full.
const OVERFLOW: f64 = 0.1;
/// After this long without holding anything back, the estimate no longer limits play.
const RELIEF: Duration = Duration::from_secs(3);
/// A transfer probes slowly, because each probe disturbs play: by this share a second, and by this
/// much more for each second without a queue.
const BULK_GROWTH: f64 = 0.04;
const BULK_ACCELERATION: f64 = 0.05;
const BULK_CUT: f64 = 0.7;
/// A queue takes this long to show, however short the round trip.
const QUICKEST_ANSWER: f64 = 0.1;
/// After this long without a queue, a transfer speeds up as it does at first.
const FORGET: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Clear,
    /// The rate was cut, and the readings don't show the result before this time.
    Cut {
        until: Duration,
        is_first: bool,
    },
    Watching(Reading),
}

#[derive(Default)]
pub(crate) struct Congestion {
    rate: f64,
    budget: Budget,
    /// The recent rates of all that was sent, and of the status datagrams.
    sending: f64,
    playing: f64,
    /// The first of those over a longer time, and the peak of the second while nothing held it back.
    sent_lately: f64,
    demand: f64,
    /// The logarithm of the factor by which the last cut fell short of that demand.
    shortfall: f64,
    /// Whether a queue has shown that the estimate is a real limit.
    is_binding: bool,
    phase: Phase,
    last_queue: Option<Duration>,
    /// A delay, and how many checks in a row have found it the same.
    steady: (f64, u32),
    play_held_at: Option<Duration>,
    bulk_held_at: Option<Duration>,
}

impl Congestion {
    /// Whether play has had to give something up of late.
    pub(crate) fn is_congested(&self, now: Duration) -> bool {
        is_recent(self.play_held_at, now, RELIEF)
    }

    pub(crate) fn is_binding(&self) -> bool {
        self.is_binding
    }

    /// Whether play has had to give something up of late, but no longer does.
    pub(crate) fn has_recovered(&self, now: Duration) -> bool {
        self.is_congested(now) && !is_recent(self.play_held_at, now, WATCH)
    }

    /// `loss` is that of our datagrams. Returns whether the delay has turned out not to be ours.
    pub(crate) fn update(&mut self, update: Update, reading: Reading, loss: f64) -> bool {
        let (now, elapsed) = (update.now, update.elapsed.as_secs_f64());
        let kept = MEMORY / (MEMORY + elapsed);
        // Without the floor, an idle link would decay into slow subnormal arithmetic.
        (self.sending, self.playing) = (self.sending * kept + 1e-6, self.playing * kept + 1e-6);
        self.sent_lately += (self.sending - self.sent_lately) * elapsed / (LONG_MEMORY + elapsed);
        if !self.is_binding {
            self.demand = self.playing.max(self.demand * DEMAND_MEMORY / (DEMAND_MEMORY + elapsed));
        }
        let mut is_foreign = false;
        if reading.delay > 0.0 {
            self.last_queue = Some(now);
            is_foreign = self.back_off(now, reading, loss);
        }
        if is_foreign {
            (self.is_binding, self.play_held_at) = (false, None);
        }
        if reading.delay == 0.0 || is_foreign {
            // A queue that is gone before the cut can show came from a hiccup.
            if matches!(self.phase, Phase::Cut { until, is_first: true } if reading.at < until) {
                self.is_binding = false;
            }
            self.phase = Phase::Clear;
            self.probe(now, elapsed.min(0.1), reading.round_trip);
        }
        self.budget.accrue(update, self.rate);
        is_foreign
    }

    /// The bytes that a status datagram may spend on repeats, or `None` if it should wait.
    pub(crate) fn spare(&self) -> Option<usize> {
        if self.is_binding { self.budget.spare() } else { Some(usize::MAX) }
    }

    /// The bytes that a transfer may have now.
    pub(crate) fn surplus(&self) -> usize {
        self.budget.surplus()
    }

    pub(crate) fn on_play_held(&mut self, now: Duration) {
        self.play_held_at = Some(now);
    }

    pub(crate) fn on_bulk_held(&mut self, now: Duration) {
        self.bulk_held_at = Some(now);
    }

    pub(crate) fn charge(&mut self, cost: Cost) {
        self.budget.charge(cost);
        self.sending += cost.all as f64 / MEMORY;
        self.playing += cost.play as f64 / MEMORY;
    }

    /// Cuts the rate until the queue drains. Returns whether cutting makes no difference to it.
    fn back_off(&mut self, now: Duration, reading: Reading, loss: f64) -> bool {
        let delay = reading.delay;
        let mut sending = self.sending;
        let share = match self.phase {
            Phase::Clear => {
                self.steady = (delay, 0);
                // A probe has overshot by now. A silence has thinned what was sent without a cut.
                sending = if self.is_binding {
                    sending.min(self.sent_lately)
                } else {
                    sending.max(self.demand)
                };
                0.9 - delay
            }
            Phase::Cut { until, .. } if reading.at >= until => {
                self.phase = Phase::Watching(reading);
                return false;
            }
            Phase::Watching(before) if reading.at >= before.at + WATCH => {
                let (first, count) = self.steady;
                let is_steady = (delay - first).abs().max((delay - before.delay).abs()) < STEADY;
                self.steady = if is_steady { (first, count + 1) } else { (delay, 0) };
                if self.steady.1 >= 2 && loss < OVERFLOW {
                    return true;
                }
                if delay < 0.8 * before.delay {
                    self.phase = Phase::Watching(reading);
                    return false;
                }
                // The queue grows by the share of our traffic that the path does not carry.
                let growth = (delay - before.delay) / (reading.at - before.at).as_secs_f64();
                (1.0 - growth).max(0.0) * (0.75 - delay)
            }
            _ => return false,
        };
        // A transfer takes the cut in place of play, and a deeper one, since it only loses time.
        let (bulk, share) = (self.sending - self.playing, share.clamp(0.4, 0.9));
        self.rate = if bulk > self.playing / 2.0 {
            (self.playing.max(self.demand) + bulk * share * BULK_CUT).min(self.sending * share)
        } else {
            (sending * share).max(MIN_RATE)
        };
        self.shortfall = (self.demand / self.rate).ln().max(0.2);
        self.budget.settle();
        let is_first = !std::mem::replace(&mut self.is_binding, true);
        self.phase =
            Phase::Cut { until: now + Duration::from_secs_f64(reading.round_trip), is_first };
        false
    }

    /// Raises the rate while something waits for it: gently just after a queue, and then ever faster.
    fn probe(&mut self, now: Duration, elapsed: f64, round_trip: f64) {
        let calm = self.last_queue.map_or(FORGET, |last| now - last);
        let is_held = |since| is_recent(since, now, WATCH);
        if is_held(self.play_held_at) {
            let progress = calm.min(RELIEF).as_secs_f64() / RECOVERY;
            self.rate *= 1.0 + elapsed * self.shortfall * 2.0 * progress / RECOVERY;
        } else if is_held(self.bulk_held_at) && calm < FORGET {
            self.rate *= 1.0 + elapsed * (BULK_GROWTH + BULK_ACCELERATION * calm.as_secs_f64());
        } else if is_held(self.bulk_held_at) {
            let surplus = (self.rate - self.playing).max(0.0);
            self.rate += surplus * 0.5 * (elapsed / round_trip.max(QUICKEST_ANSWER)).min(1.0);
        } else if calm >= RELIEF && !self.is_congested(now) {
            self.is_binding = false;
            // What an old transfer found says ever less about the path.
            self.rate *= 1.0 - elapsed / RELIEF.as_secs_f64();
        }
        let least = if self.is_binding { MIN_RATE } else { self.playing + FIRST_SURPLUS };
        self.rate = self.rate.max(least).min(MAX_RATE);
    }
}

fn is_recent(time: Option<Duration>, now: Duration, span: Duration) -> bool {
    time.is_some_and(|time| now < time + span)
}
