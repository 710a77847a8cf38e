//! The input clock: the tick for which local input is being read.
//!
//! It does not depend on the mode or the input delay, which only say how far the picture lags behind
//! it. That is why neither can lose or repeat an input when it changes.

use super::needs::Needs;
use crate::context::{Context, Peer};

/// Speed changes by this share for each tick of error, up to `MAX_STEERING`. Peers of a mesh each do half.
const GAIN: f64 = 0.06;
const MAX_STEERING: f64 = 0.05;
/// A clock that is this many seconds behind the host's jumps.
const SNAP_BEHIND: f64 = 0.075;
/// One that is this many seconds ahead would freeze the picture by a jump, so it brakes: by this
/// share of its speed for each second beyond that, up to `MAX_BRAKING`.
const BRAKE_AHEAD: f64 = 0.05;
const BRAKING: f64 = 2.5;
const MAX_BRAKING: f64 = 0.5;

#[derive(Default)]
pub(super) struct Clock {
    /// In ticks. `None` before the start, in a pause, and until the host's has been seen.
    pub(super) position: Option<f64>,
}

impl Clock {
    pub(super) fn halt(&mut self, cx: &mut Context) {
        self.position = None;
        cx.peers.iter_mut().for_each(|peer| peer.clock.forget());
    }

    /// `drawn` is where the clock would be if the picture had kept up with it.
    pub(super) fn update(&mut self, cx: &mut Context, frame: f64, drawn: f64) {
        let rate = f64::from(cx.settings.tick_rate);
        // A host that was frozen does not make everybody race through all that it missed.
        let longest = if cx.is_host() { 1.0 } else { cx.settings.timeout.as_secs_f64() };
        let elapsed = cx.elapsed.as_secs_f64().min(longest) * rate;
        let Some(position) =
            self.position.map(|position| position + elapsed).or_else(|| start(cx, frame))
        else {
            return;
        };
        let share = Needs::share_of_round_trip(cx) * rate;
        for Peer { clock, link, .. } in cx.peers.iter_mut() {
            // A reading and a round trip from one datagram have the same delay on the way here.
            clock.compare(cx.now, link.meter.sample.map(|sample| position - share * sample));
        }
        let stalled = (position - elapsed - drawn).max(0.0);
        let adjustment = adjustment(&Needs { cx, frame }, elapsed, stalled, rate);
        cx.peers.iter_mut().for_each(|peer| peer.clock.shift(adjustment));
        self.position = Some(position + adjustment);
    }
}

fn start(cx: &Context, frame: f64) -> Option<f64> {
    let needs = Needs { cx, frame };
    if !cx.is_host() {
        let host = cx.host_peer().filter(|host| host.link.meter.round_trip.is_known())?;
        return Some(host.clock.sample()? + needs.lead_over(host));
    }
    // A countdown, so that everybody's first input is in time.
    let players = cx.peers.iter().filter(|peer| peer.input_frames.is_some());
    let countdown = players.map(|peer| needs.lead_over(peer) + 2.0).fold(0.0, f64::max);
    Some(cx.head().get() as f64 + 0.5 - countdown.min(cx.settings.max_lead() as f64))
}

/// How far to move the clock, besides the `elapsed` ticks. It is `stalled` ticks ahead of the picture.
fn adjustment(needs: &Needs<'_>, elapsed: f64, stalled: f64, rate: f64) -> f64 {
    let doubt = needs.cx.doubt();
    let is_fresh = |peer: &&Peer| peer.clock.lead().is_known() && peer.silence() < doubt;
    let error = |peer: &Peer| peer.clock.lead().mean + needs.margin(peer);
    // Only the host's clock is jumped to, so no other peer can push the match along.
    if let Some(error) = needs.cx.host_peer().filter(is_fresh).map(error) {
        let excess = -error - (BRAKE_AHEAD * rate).max(3.0);
        if error > (SNAP_BEHIND * rate).max(3.0) {
            return error;
        } else if excess > 0.0 {
            let braking = (MAX_STEERING + BRAKING * excess / rate).min(MAX_BRAKING);
            return -(stalled.min(excess) + braking * elapsed).min(-error);
        }
    }
    let gain = GAIN * Needs::share_of_round_trip(needs.cx);
    let steering = |peer| (gain * error(peer)).clamp(-MAX_STEERING, MAX_STEERING);
    let partners = needs.partners().filter(is_fresh);
    let (sum, count) =
        partners.fold((0.0, 0.0), |(sum, count), peer| (sum + steering(peer), count + 1.0));
    sum / f64::max(count, 1.0) * elapsed.min(1.0 / gain)
}
