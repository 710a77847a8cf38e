//! The moments at which records come too late for the link's usual delay, in whichever mode.
//!
//! One such spike says nothing. Those that recur raise the input delay, if they are short, and
//! speak for prediction. Plain numbers are ticks.

use std::time::Duration;

/// So many within `MEMORY` have recurred.
const RECURRING: usize = 3;
const MEMORY: Duration = Duration::from_secs(20);
/// No delay is added for one that is longer than this many seconds.
const LONGEST: f64 = 0.1;
/// Those within this time have one cause, such as a new path, and together count for no more than that.
const EPISODE: Duration = Duration::from_millis(1500);
/// They are over after a calm of this many times their spacing. That doubles each time it proves wrong.
const PATIENCE: u32 = 3;
const MIN_CALM: Duration = Duration::from_millis(1500);
/// The seconds over which the time that they freeze is summed.
const FROZEN_MEMORY: f64 = 30.0;

#[derive(Clone, Copy, Default)]
struct Spike {
    at: Duration,
    /// The delay that would have hidden it.
    height: f64,
}

#[derive(Default)]
pub(super) struct Spikes {
    /// Newest first. Those that are not there have no height.
    recent: [Spike; 8],
    /// The height of the one under way, and the delay that was usual before it.
    current: Option<(f64, f64)>,
    /// The delay that hides those that recur, and when that lapses.
    cover: u32,
    covered_until: Duration,
    relapses: u32,
    /// In seconds, and as of `frozen_at`.
    frozen: f64,
    frozen_at: Duration,
    episode_end: Duration,
    episode_room: f64,
}

impl Spikes {
    pub(super) fn cover(&self) -> u32 {
        self.cover
    }

    /// For how many seconds lockstep has been frozen of late, or would have been.
    pub(super) fn frozen(&self, now: Duration) -> f64 {
        self.frozen / (1.0 + (now - self.frozen_at).as_secs_f64() / FROZEN_MEMORY).powi(2)
    }

    /// Takes in the delay that this update needed, and the one that the link usually needs.
    pub(super) fn observe(&mut self, now: Duration, needed: f64, usual: f64, rate: f64) {
        // Those from a time of longer delays say nothing about the link as it is now.
        let is_outdated = |height: f64| height > usual + LONGEST * rate + 1.0;
        if is_outdated(self.cover.into()) || is_outdated(self.recent[0].height) {
            (self.cover, self.recent) = Default::default();
        }
        if needed >= usual {
            let (height, _) = self.current.get_or_insert((needed, usual));
            *height = height.max(needed);
        } else if let Some((height, usual)) = self.current.take() {
            let uncovered = (height - usual.max(self.cover.into())).max(0.0) / rate;
            if now >= self.episode_end {
                (self.episode_end, self.episode_room) = (now + EPISODE, LONGEST);
            }
            let counted = uncovered.min(self.episode_room);
            self.episode_room -= counted;
            (self.frozen, self.frozen_at) = (self.frozen(now) + counted, now);
            if height - usual <= LONGEST * rate {
                self.remember(Spike { at: now, height });
            }
        } else if self.cover > 0 && now >= self.covered_until {
            (self.cover, self.recent) = Default::default();
        }
    }

    fn remember(&mut self, spike: Spike) {
        self.recent.rotate_right(1);
        self.recent[0] = spike;
        let is_recent = |old: &&Spike| old.height > 0.0 && spike.at < old.at + MEMORY;
        let count = self.recent.iter().take_while(is_recent).count();
        if count < RECURRING {
            return;
        }
        let mut heights = self.recent.map(|spike| spike.height as u32 + 1);
        heights[..count].sort_unstable();
        if self.cover == 0 {
            let is_relapse =
                self.covered_until > Duration::ZERO && spike.at < self.covered_until + MEMORY;
            self.relapses = if is_relapse { (self.relapses + 1).min(3) } else { 0 };
        }
        // It only comes down once none is as high, so that it does not follow each of them.
        self.cover = self.cover.clamp(heights[count - RECURRING], heights[count - 1]);
        let spacing = (spike.at - self.recent[count - 1].at) / (count as u32 - 1);
        self.covered_until = spike.at + (spacing * PATIENCE).max(MIN_CALM) * (1 << self.relapses);
    }
}
