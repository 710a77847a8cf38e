//! Which moment of the confirmed past is drawn. Plain numbers are ticks.
//!
//! It is a jitter buffer. It sees only which states have arrived by each frame, so the link's jitter
//! and loss, a low send rate and uneven frames all count alike.

use std::time::Duration;

use crate::{Moment, Tick};

/// Arrivals are judged in spans of this many seconds, of which so many are remembered.
const SPAN: f64 = 0.25;
const SPANS: usize = 12;
/// Of so many spans, the worst may run out of states. So one outage adds no delay.
const TOLERATED: usize = 4;
/// The seconds in which to catch up, and to fall back, which is urgent because states are running out.
const CATCHING_UP: f64 = 0.4;
const FALLING_BACK: f64 = 0.1;
/// As shares of the true speed.
const SLOWEST: f64 = 0.6;
const FASTEST: f64 = 2.0;
/// The most seconds of delay, and how much further behind the clock may fall before it jumps.
const LONGEST_DELAY: f64 = 0.5;
const JUMP: f64 = 0.5;
/// After this many seconds without a prediction, none is expected.
const LOCKSTEP: f64 = 1.0;

/// The lowest and highest lead in a span of time.
#[derive(Clone, Copy)]
struct Span {
    low: f64,
    high: f64,
    length: f64,
}

const EMPTY: Span = Span { low: f64::INFINITY, high: f64::NEG_INFINITY, length: 0.0 };

pub(super) struct Clock {
    rate: f64,
    newest: Tick,
    /// No state is due: the match has not begun, or is paused or over.
    is_halted: bool,
    /// The first span after a halt, in which the match may well stand still again for a round trip.
    is_starting: bool,
    has_news: bool,
    /// How far the drawn moment is behind the newest state. Below 0, it extrapolates.
    behind: f64,
    /// How far the newest state is ahead of a clock that is never steered.
    lead: f64,
    span: Span,
    /// The highest lead of the last span, unless the states broke off in it.
    last_high: f64,
    /// How far the lead ranged in recent spans, newest first, and how many there have been.
    ranges: [f64; SPANS],
    spans: usize,
    /// The range that is allowed for.
    delay: f64,
    /// For how long the live world has been the newest state.
    unpredicted: f64,
}

impl Clock {
    pub(super) fn new(newest: Tick, tick_rate: u32) -> Self {
        Self {
            rate: tick_rate.into(),
            newest,
            is_halted: true,
            is_starting: true,
            has_news: false,
            behind: 0.0,
            lead: 0.0,
            span: EMPTY,
            last_high: EMPTY.high,
            ranges: [0.0; SPANS],
            spans: 0,
            delay: 0.0,
            unpredicted: 0.0,
        }
    }

    pub(super) fn on_state(&mut self, tick: Tick, is_halted: bool) {
        let gain = tick.since(self.newest) as f64 - self.newest.since(tick) as f64;
        (self.behind, self.lead) = (self.behind + gain, self.lead + gain);
        if gain == 0.0 {
            return;
        }
        // The wait for the match says nothing about the link.
        if self.is_halted {
            (self.span, self.last_high, self.is_starting) = (EMPTY, EMPTY.high, true);
        }
        (self.newest, self.is_halted, self.has_news) = (tick, is_halted, true);
    }

    pub(super) fn moment(&self) -> Moment {
        let whole = self.behind.floor();
        let tick = self.newest + (-whole) as u64 - whole as u64;
        Moment::new(tick, (1.0 - (self.behind - whole)) as f32)
    }

    /// No moment before this tick will be drawn.
    pub(super) fn horizon(&self) -> Tick {
        self.newest - ((LONGEST_DELAY + JUMP) * self.rate).ceil() as u64
    }

    pub(super) fn ticks(&self, time: Duration) -> f64 {
        time.as_secs_f64() * self.rate
    }

    /// How far to go on without states, if `limit` is allowed while more are to come.
    pub(super) fn reach(&self, limit: Duration) -> f64 {
        if self.is_halted || self.is_starting { 0.0 } else { self.ticks(limit) }
    }

    /// Moves on, never back and never past the picture of the live world, which is `blend` of the
    /// way to `present`. Returns whether it jumped.
    pub(super) fn advance(
        &mut self,
        elapsed: Duration,
        (present, blend): (Tick, f32),
        extrapolation: Duration,
    ) -> bool {
        let elapsed = self.ticks(elapsed.min(Duration::from_secs(60)));
        let mut target = self.measure(elapsed);
        let mut least = -self.reach(extrapolation);
        if present >= self.newest {
            least = least.max(1.0 - f64::from(blend) - present.since(self.newest) as f64);
        }
        // Where nothing is predicted, the live world's own delay covers the jitter.
        self.unpredicted = if present == self.newest { self.unpredicted + elapsed } else { 0.0 };
        if self.unpredicted > LOCKSTEP * self.rate {
            target = target.min(least - 1.0);
        }
        let error = (self.behind - elapsed - target) / self.rate;
        let speed = (1.0 + (error / CATCHING_UP).min(error / FALLING_BACK)).clamp(SLOWEST, FASTEST);
        let is_jump = self.behind - elapsed - target.max(least) > JUMP * self.rate;
        let behind = if is_jump { target } else { self.behind - elapsed * speed };
        self.behind = behind.max(least).min(self.behind);
        is_jump
    }

    /// Takes in this frame's lead. Returns how far behind the newest state to be.
    fn measure(&mut self, elapsed: f64) -> f64 {
        self.lead -= elapsed;
        // A span ends only with an arrival, so an outage or a pause of any length is one span.
        if std::mem::take(&mut self.has_news) && self.span.length >= SPAN * self.rate {
            let Span { low, high, .. } = std::mem::replace(&mut self.span, EMPTY);
            self.is_starting = false;
            self.ranges.rotate_right(1);
            self.ranges[0] = (high.max(self.last_high) - low).min(LONGEST_DELAY * self.rate);
            self.spans = (self.spans + 1).min(SPANS);
            let mut sorted = self.ranges;
            sorted[..self.spans].sort_unstable_by(|a, b| b.total_cmp(a));
            self.delay = sorted[self.spans.div_ceil(TOLERATED)];
            self.last_high = if high - low <= 2.0 * self.delay + 1.0 { high } else { EMPTY.high };
        }
        let Span { low, high, length } = self.span;
        self.span =
            Span { low: low.min(self.lead), high: high.max(self.lead), length: length + elapsed };
        self.lead - self.span.high.max(self.last_high) + self.delay
    }
}
