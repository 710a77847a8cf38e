//! Chooses the mode and the input delay, and changes its mind rarely.

use std::time::Duration;

use super::load::Load;
use super::needs::Needs;
use super::spikes::Spikes;
use crate::{InputDelay, Mode};

/// A worse link is answered soon, and a better one only once it has lasted.
const RISE_AFTER: Duration = Duration::from_millis(500);
const FALL_AFTER: Duration = Duration::from_secs(4);
/// A delay that is this many ticks too long is left from trouble that has passed.
const FAR_TOO_LONG: u32 = 3;
const DROP_AFTER: Duration = Duration::from_millis(500);
const PREDICT_AFTER: Duration = Duration::from_secs(2);
/// The band around the threshold in which `Mode::Auto` keeps what it has.
const AUTO_BAND: f64 = 0.2;
/// The seconds of recent freezes above which it predicts, and below which it may stop.
const SPIKY: f64 = 0.12;
const SMOOTH: f64 = 0.03;
/// The lateness, in ticks, that another member is taken to hide behind its own delay.
const OTHERS_MARGIN: f64 = 3.0;

/// Says when a condition has held for long enough.
#[derive(Default)]
struct Lasting(Option<Duration>);

impl Lasting {
    fn check(&mut self, now: Duration, holds: bool, length: Duration) -> bool {
        self.0 = holds.then(|| self.0.unwrap_or(now));
        self.0.take_if(|since| now >= *since + length).is_some()
    }
}

#[derive(Default)]
pub(super) struct Policy {
    pub(super) load: Load,
    spikes: Spikes,
    is_spiky: bool,
    auto_mode: Option<Mode>,
    mode_is_wrong: Lasting,
    link_delay: Option<u32>,
    delay_is_short: Lasting,
    delay_is_long: Lasting,
    delay_is_far_too_long: Lasting,
}

impl Policy {
    /// Makes the next delay follow the link at once, because the link's role has changed.
    pub(super) fn forget_link(&mut self) {
        (self.link_delay, self.spikes) = Default::default();
    }

    /// Takes in the delay at which lockstep would just have run this update's tick, and by how many
    /// ticks the records of those whom this participant chooses for are later than usual.
    pub(super) fn observe(&mut self, needs: &Needs<'_>, needed: f64, others: f64) {
        if let Some(usual) = self.link_delay.map(f64::from) {
            let needed = needed.max(usual + others - OTHERS_MARGIN);
            self.spikes.observe(needs.cx.now, needed, usual, needs.rate());
        }
    }

    /// Lockstep or prediction, for somebody who asked for `wish`.
    pub(super) fn mode(&mut self, needs: &Needs<'_>, wish: Mode) -> Mode {
        if wish != Mode::Auto {
            self.auto_mode = None;
            return wish;
        }
        let cover = self.spikes.cover().saturating_sub(self.link_delay.unwrap_or(0));
        let round_trip = needs.round_trip() + f64::from(cover);
        let threshold = needs.cx.settings.auto_threshold.as_secs_f64() * needs.rate();
        let frozen = self.spikes.frozen(needs.cx.now);
        let best = if round_trip > threshold { Mode::Predict } else { Mode::Lockstep };
        let mode = self.auto_mode.get_or_insert(best);
        self.is_spiky = frozen > if self.is_spiky { SMOOTH } else { SPIKY };
        if self.is_spiky {
            (*mode, self.mode_is_wrong) = (Mode::Predict, Lasting::default());
            return *mode;
        }
        let is_wrong = best != *mode && (round_trip - threshold).abs() > AUTO_BAND * threshold;
        let patience = if best == Mode::Predict { PREDICT_AFTER } else { FALL_AFTER };
        if self.mode_is_wrong.check(needs.cx.now, is_wrong, patience) {
            *mode = best;
        }
        *mode
    }

    pub(super) fn delay(&mut self, needs: &Needs<'_>, mode: Mode) -> u32 {
        let cx = needs.cx;
        let usual = self.link_delay(needs);
        let link = usual.max(self.spikes.cover());
        let is_automatic = cx.config.mode.unwrap_or(cx.settings.mode) == Mode::Auto;
        let affordable = self.load.deepest().filter(|_| is_automatic);
        let is_lockstep = mode == Mode::Lockstep;
        let chosen = match cx.settings.fixed_delay.map_or(cx.config.input_delay, InputDelay::Fixed)
        {
            // Views would be as late as their server's picture.
            _ if cx.config.players == 0 || cx.makes_views() => 0,
            InputDelay::ByMode if is_lockstep => link,
            InputDelay::ByMode => affordable.map_or(0, |depth| usual.saturating_sub(depth)),
            InputDelay::Fixed(ticks) => ticks,
            InputDelay::Auto { min, .. } if is_lockstep => link.max(min),
            InputDelay::Auto { min, max } => link.clamp(min, max),
        };
        // A mesh slows down to suit a short delay. Nobody waits for those who take the host's records.
        let delay = if is_lockstep && !cx.assembles_records() { chosen.max(link) } else { chosen };
        delay.min(cx.settings.max_delay())
    }

    fn link_delay(&mut self, needs: &Needs<'_>) -> u32 {
        let (needed, now) = (needs.lockstep_delay() - 0.25, needs.cx.now);
        let delay = self.link_delay.get_or_insert(needed.ceil() as u32);
        if self.delay_is_short.check(now, needed > f64::from(*delay), RISE_AFTER) {
            *delay = needed.ceil() as u32;
        }
        // The extra margin keeps a link at the edge from going back and forth.
        let enough = if needed > 0.0 { (needed + 0.5).ceil() as u32 } else { 0 };
        let has_recovered = needs.partners().any(|peer| peer.link.congestion.has_recovered(now));
        let is_far_too_long = enough + if has_recovered { 1 } else { FAR_TOO_LONG } <= *delay;
        if self.delay_is_long.check(now, enough < *delay, FALL_AFTER)
            | self.delay_is_far_too_long.check(now, is_far_too_long, DROP_AFTER)
        {
            *delay = enough;
        }
        *delay
    }
}
