//! Round trip, loss, bandwidth and silence of one link. Plain numbers are seconds.

use std::time::Duration;

use super::Smoothed;
use super::loss::Loss;
use super::queue::Queue;
use crate::wire::datagram::{Feedback, STAMP_RANGE, Timing};

/// A round trip flips by a whole frame as the two sides' updates drift past each other.
const FRAME: f64 = 0.020;
/// Time that this process did not run is not the peer's silence.
const LONGEST_UPDATE: Duration = Duration::from_millis(250);
/// How often feedback is sent while it changes, and while it does not.
const NEWS_INTERVAL: Duration = Duration::from_millis(250);
const REMINDER_INTERVAL: Duration = Duration::from_secs(1);

/// When an update takes place.
#[derive(Clone, Copy)]
pub(crate) struct Update {
    pub(crate) now: Duration,
    pub(crate) elapsed: Duration,
    /// The usual time between updates.
    pub(crate) frame: f64,
    /// The usual time between two goes at sending in bulk.
    pub(crate) burst: f64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub(crate) total: u64,
    pub(crate) last_second: u64,
    /// The usual time between status datagrams in play.
    pub(crate) interval: f64,
    at_last_second: u64,
    /// The sequence number and the stamp of the last status, if it was sent in play.
    last: Option<(u8, u16)>,
}

impl Traffic {
    fn time(&mut self, timing: Timing, is_in_play: bool) {
        let this = is_in_play.then_some((timing.sequence, timing.stamp));
        if let Some((sequence, stamp)) = std::mem::replace(&mut self.last, this)
            && timing.sequence == sequence.wrapping_add(1)
        {
            let gap = f64::from(millis_between(stamp, timing.stamp)) * 1e-3;
            self.interval += (gap.min(self.interval + FRAME) - self.interval) / 8.0;
        }
    }
}

#[derive(Default)]
pub(crate) struct Meter {
    /// From one update to the update that reads the answer, so with each side's wait for its next frame.
    pub(crate) round_trip: Smoothed,
    /// The shortest of this update: the others waited in a buffer.
    pub(crate) sample: Option<f64>,
    pub(crate) queue: Queue,
    /// Of the peer's datagrams.
    pub(crate) loss: Loss,
    /// What the peer last said of itself, and of ours.
    pub(crate) feedback: Feedback,
    /// Since the peer last showed that it hears us, so that a one-way cut is silence on both sides.
    pub(crate) silence: Duration,
    pub(crate) sent: Traffic,
    pub(crate) received: Traffic,
    frame: f64,
    next_second: Duration,
    next_sequence: u8,
    /// The peer's newest stamp, and when it was read.
    heard: Option<(u16, Duration)>,
    owes_echo: bool,
    best_sample: Option<u16>,
    /// The last feedback that went out, and when.
    told: Option<(Feedback, Duration)>,
}

impl Meter {
    /// Whether something has arrived since the last datagram went out.
    pub(crate) fn owes_echo(&self) -> bool {
        self.owes_echo
    }

    /// The round trip of the network alone.
    pub(crate) fn net_round_trip(&self) -> f64 {
        let here = longest_wait(self.frame, self.received.interval);
        (self.round_trip.mean - (here + self.longest_wait_there()) / 2.0).max(0.0)
    }

    /// The longest that our newest datagram lies unread at the peer.
    pub(crate) fn longest_wait_there(&self) -> f64 {
        longest_wait(self.feedback.frame(), self.sent.interval)
    }

    pub(super) fn stamp(&mut self, now: Duration, is_in_play: bool, has_gap: bool) -> Timing {
        self.next_sequence = self.next_sequence.wrapping_add(1);
        // A peer with long frames reads only the last of several datagrams at once, so each needs an echo.
        let owes_echo = std::mem::take(&mut self.owes_echo);
        let held = self.heard.map(|(stamp, arrival)| (stamp, now.saturating_sub(arrival)));
        let echo = held
            .filter(|(_, held)| owes_echo || held.as_secs_f64() < 2.0 * self.feedback.frame())
            .map(|(stamp, held)| (stamp + wrapped_millis(held)) % STAMP_RANGE);
        let feedback = self.due_feedback(now, has_gap);
        let timing =
            Timing { sequence: self.next_sequence, stamp: wrapped_millis(now), echo, feedback };
        self.sent.time(timing, is_in_play);
        timing
    }

    /// Returns false if a later datagram has arrived already.
    pub(super) fn observe(&mut self, now: Duration, timing: Timing, is_in_play: bool) -> bool {
        if let Some(echo) = timing.echo {
            let millis = millis_between(echo, wrapped_millis(now));
            // Rounding can take a round trip of nothing below zero.
            let millis = if millis > STAMP_RANGE - 4 { 0 } else { millis };
            self.best_sample = Some(self.best_sample.map_or(millis, |best| best.min(millis)));
        }
        let is_newest = self.loss.observe(now, timing.sequence);
        if is_newest {
            (self.heard, self.owes_echo) = (Some((timing.stamp, now)), true);
            self.feedback = timing.feedback.unwrap_or(Feedback { has_gap: false, ..self.feedback });
            self.received.time(timing, is_in_play);
        }
        is_newest
    }

    /// Folds in what arrived since the last update.
    pub(super) fn update(&mut self, Update { now, elapsed, frame, .. }: Update) {
        self.silence += elapsed.min(LONGEST_UPDATE);
        self.frame = frame;
        self.sample = self.best_sample.take().map(|millis| f64::from(millis) * 1e-3);
        if let Some(sample) = self.sample {
            self.round_trip.add(now, sample, FRAME);
            self.queue.observe(now, sample, elapsed.as_secs_f64() + self.longest_wait_there());
            self.silence = Duration::ZERO;
        }
        if now >= self.next_second {
            self.next_second = (self.next_second + Duration::from_secs(1)).max(now);
            for traffic in [&mut self.sent, &mut self.received] {
                traffic.last_second = traffic.total - traffic.at_last_second;
                traffic.at_last_second = traffic.total;
            }
        }
    }

    /// A clean link between machines at 60 frames a second needs none.
    fn due_feedback(&mut self, now: Duration, has_gap: bool) -> Option<Feedback> {
        if !has_gap && self.told.is_some_and(|(_, at)| now < at + NEWS_INTERVAL) {
            return None;
        }
        let new = Feedback::new(self.frame, self.loss.share(), self.loss.copies(), has_gap);
        let old = self.told.map_or(Feedback::default(), |(old, _)| old);
        let is_news = new.copies > old.copies
            || (new.frame() - old.frame()).abs() > old.frame() / 8.0 + 0.001
            || (new.loss() - old.loss()).abs() > 0.01;
        let is_due =
            has_gap || is_news || self.told.is_some_and(|(_, at)| now >= at + REMINDER_INTERVAL);
        is_due.then(|| self.told.insert((new, now)).0)
    }
}

/// The newest datagram waits until the next frame, or until there is a newer one.
fn longest_wait(frame: f64, interval: f64) -> f64 {
    if interval > 0.0 { frame.min(interval) } else { frame }
}

fn millis_between(earlier: u16, later: u16) -> u16 {
    (later + STAMP_RANGE - earlier) % STAMP_RANGE
}

fn wrapped_millis(time: Duration) -> u16 {
    let millis = time.as_secs().wrapping_mul(1000).wrapping_add(time.subsec_millis().into());
    (millis % u64::from(STAMP_RANGE)) as u16
}
